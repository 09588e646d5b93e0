//go:build !minimal

package terminal

import "testing"

func TestACommandLineParsesInItsShell(t *testing.T) {
	for _, test := range []struct{ system, program, want string }{
		{"windows", `C:\Ann's tools\relay.exe`, `& 'C:\Ann''s tools\relay.exe' pin 'a b'`},
		{"windows", "relay", `relay pin 'a b'`},
		{"windows", "a##[b", `& ('a##'+'[b') pin 'a b'`},
		{"linux", "a##[b", `'a##''[b' pin 'a b'`},
		{"linux", "/Ann's tools/relay", `'/Ann'\''s tools/relay' pin 'a b'`},
	} {
		isWindows = test.system == "windows"
		if got := CommandLine([]string{test.program, "pin", "a b"}); got != test.want {
			t.Errorf("on %s: got %s, want %s", test.system, got, test.want)
		}
	}
}
