// Package launcher writes command lines for cmd.exe. Only Windows links it, but it is
// tested everywhere.
package launcher

import (
	"errors"
	"strings"
)

// Line returns the command line that has cmd.exe run a .cmd or .bat
// file, such as npx.cmd, with each argument whole and none of it interpreted.
func Line(script string, args []string) (string, error) {
	var line quoter
	for i, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", errors.New("an argument of a .cmd or .bat file cannot hold a line break")
		}
		if i > 0 {
			line.toggleIf(line.programQuoted)
			line.WriteString(" ")
		}
		line.word(word)
	}
	// After an odd number of quotes only one reader's can be closed. A program takes
	// the end of the line for its own; cmd.exe would misread the rest of the script's.
	line.toggleIf(line.cmdQuoted)
	return `cmd.exe /d /e:on /v:off /s /c "` + line.String() + `"`, nil
}

// quoter writes for two readers. Programs disagree on "", so a quote is written
// as \", which cmd.exe takes for the start or end of quoted text. From there to the
// next, one reader is inside quotes when the other is not. So each character gets
// the quotes that it needs: a blank the program's, and all else those of cmd.exe.
type quoter struct {
	strings.Builder
	cmdQuoted, programQuoted bool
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
			q.WriteString("%%cd:~,%")
		default:
			q.WriteString(c)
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
	before := q.String()
	backslashes := before[len(strings.TrimRight(before, `\`)):]
	q.WriteString(backslashes + written)
	q.cmdQuoted = !q.cmdQuoted
}
