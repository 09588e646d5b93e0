package proc

import (
	"errors"
	"regexp"
	"strings"
)

// launcherLine returns the command line that has cmd.exe run a .cmd or .bat
// file, such as npx.cmd, with each argument whole and none of it interpreted.
// It is for Windows, but is built everywhere so that it is tested.
func launcherLine(script string, args []string) (string, error) {
	// Inside quotes, only a quote and % are special. %cd:~,% expands to nothing,
	// and keeps the % before it from opening a variable's name.
	special := strings.NewReplacer(`"`, `""`, `%`, `%%cd:~,%`)
	backslashes := regexp.MustCompile(`(\\+)("|$)`)
	var words []string
	for _, word := range append([]string{script}, args...) {
		if strings.ContainsAny(word, "\r\n\x00") {
			return "", errors.New("an argument of a .cmd or .bat file cannot hold a line break")
		}
		words = append(words, `"`+special.Replace(backslashes.ReplaceAllString(word, "$1$1$2"))+`"`)
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}
