package proc

import "testing"

func TestLauncherLine(t *testing.T) {
	const npx = `C:\Program Files\nodejs\npx.cmd`
	for arg, want := range map[string]string{
		`my notes`:    `"my notes"`,
		``:            `""`,
		`a" & calc "`: `"a"" & calc """`,
		`C:\dir\`:     `"C:\dir\\"`,
		`a\"b`:        `"a\\""b"`,
		`%PATH%`:      `"%%cd:~,%PATH%%cd:~,%"`,
	} {
		want = `cmd.exe /d /e:on /v:off /s /c ""` + npx + `" ` + want + `"`
		if got, err := launcherLine(npx, []string{arg}); got != want || err != nil {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
	if _, err := launcherLine(npx, []string{"a\nb"}); err == nil {
		t.Error("a line break was accepted")
	}
}
