package proc

import (
	"errors"
	"strings"
)

// launcherLine returns the command line that has cmd.exe run a .cmd or .bat
// file, such as npx.cmd, with each argument whole and none of it interpreted.
// It is for Windows, but is built everywhere so that it is tested.
func launcherLine(script string, args []string) (string, error) {
	var line quoter
	for i, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", errors.New("an argument of a .cmd or .bat file cannot hold a line break")
		}
		if i > 0 {
			line.toggleIf(line.programQuoted)
			line.write(" ")
		}
		line.word(word)
	}
	// After an odd number of quotes only one reader's can be closed. A program takes
	// the end of the line for its own; cmd.exe would misread the rest of the script's.
	line.toggleIf(line.cmdQuoted)
	return `cmd.exe /d /e:on /v:off /s /c "` + line.text.String() + `"`, nil
}

// quoter writes for two readers. Programs disagree on "", so a quote is written
// as \", which cmd.exe takes for the start or end of quoted text. From there to the
// next, one reader is inside quotes when the other is not. So each character gets
// the quotes that it needs: a blank the program's, and all else those of cmd.exe.
type quoter struct {
	text                     strings.Builder
	cmdQuoted, programQuoted bool
	backslashes              int // at the end of text
}

func (q *quoter) word(word string) {
	if word == "" {
		q.toggleIf(true)
	}
	for i := range len(word) {
		c := word[i : i+1]
		if c == " " || c == "\t" {
			q.toggleIf(!q.programQuoted)
		} else {
			q.toggleIf(!q.cmdQuoted)
		}
		switch c {
		case `"`:
			q.quote(`\"`)
		case "%":
			// %cd:~,% expands to nothing, and keeps the % before it from opening a name.
			q.write("%%cd:~,%")
		default:
			q.write(c)
		}
	}
}

// toggleIf writes a quote that both readers heed.
func (q *quoter) toggleIf(needed bool) {
	if needed {
		q.quote(`"`)
		q.programQuoted = !q.programQuoted
	}
}

// quote doubles the backslashes before a quote, where a program halves them.
func (q *quoter) quote(written string) {
	q.write(strings.Repeat(`\`, q.backslashes) + written)
	q.cmdQuoted = !q.cmdQuoted
}

func (q *quoter) write(s string) {
	q.text.WriteString(s)
	if s == `\` {
		q.backslashes++
	} else {
		q.backslashes = 0
	}
}
