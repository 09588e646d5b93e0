package launcher

import (
	"slices"
	"strings"
	"testing"
)

func TestLauncherLine(t *testing.T) {
	const npx = `C:\Program Files\nodejs\npx.cmd`
	for arg, want := range map[string]string{
		`my notes`:    `"my notes"`,
		``:            `""`,
		`a" & calc "`: `"a\" "&" "calc" "\"`,
		`C:\dir\`:     `"C:\dir\\"`,
		`a\"b`:        `"a\\\""b"`,
		`%PATH%`:      `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		want = `cmd.exe /d /e:on /v:off /s /c ""` + npx + `" ` + want + `"`
		if got, err := Line(npx, []string{arg}); got != want || err != nil {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
	if _, err := Line(npx, []string{"a\nb"}); err == nil {
		t.Error("a line break was accepted")
	}
}

// programArgs splits a line as a program does. Inside quotes "" is a quote, after
// which Go and the old C runtime are outside them, and the new C runtime is not.
func programArgs(line string, staysQuoted bool) (args []string) {
	var word string
	var quoted, started bool
	for line != "" {
		rest := strings.TrimLeft(line, `\`)
		slashes := len(line) - len(rest)
		switch {
		case !quoted && (line[0] == ' ' || line[0] == '\t'):
			if started {
				args = append(args, word)
			}
			word, started, line = "", false, line[1:]
			continue
		case !strings.HasPrefix(rest, `"`):
			word, line = word+line[:1], line[1:]
		case slashes%2 == 1:
			word, line = word+line[:slashes/2]+`"`, rest[1:]
		case quoted && strings.HasPrefix(rest, `""`):
			word, line, quoted = word+line[:slashes/2]+`"`, rest[2:], staysQuoted
		default:
			word, line, quoted = word+line[:slashes/2], rest[1:], !quoted
		}
		started = true
	}
	if started {
		args = append(args, word)
	}
	return args
}

// cmdIsInert reports whether cmd.exe finds only blanks outside quotes, and no
// quote left open.
func cmdIsInert(line string) bool {
	parts := strings.Split(line, `"`)
	for i := 0; i < len(parts); i += 2 {
		if strings.Trim(parts[i], " \t") != "" {
			return false
		}
	}
	return len(parts)%2 == 1
}

func checkLauncher(t *testing.T, args ...string) {
	const script = `C:\a & b\x.cmd`
	line, err := Line(script, args)
	if err != nil {
		t.Fatal(err)
	}
	_, line, _ = strings.Cut(line[:len(line)-1], `/c "`)
	if strings.Contains(strings.ReplaceAll(line, "%%cd:~,%", ""), "%") {
		t.Fatalf("%q: cmd.exe could expand a variable in %s", args, line)
	}
	line = strings.ReplaceAll(line, "%%cd:~,%", "%")
	if !cmdIsInert(line) {
		t.Fatalf("%q: cmd.exe could interpret %s", args, line)
	}
	for _, staysQuoted := range []bool{false, true} {
		if got := programArgs(line, staysQuoted); !slices.Equal(got, append([]string{script}, args...)) {
			t.Fatalf("%q arrives as %q through %s", args, got, line)
		}
	}
}

func TestEveryShortArgumentArrivesWholeAndInert(t *testing.T) {
	checkLauncher(t, `{"a":"b c"}`, "é\t|<>^()!,;=", `" & calc & "`)
	words := []string{""}
	for i := 0; len(words[i]) < 5; i++ {
		for _, c := range `a "\&%` {
			words = append(words, words[i]+string(c))
		}
	}
	for _, word := range words {
		checkLauncher(t, word)
		checkLauncher(t, word, "", word, "& b")
		checkLauncher(t, `"`, word)
	}
}
