package oauth

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
)

// openBrowser hands a URL to the opener as one argument, without a shell. The
// channel gets an error if that fails.
func openBrowser(target string) <-chan error {
	failed, argv := make(chan error, 1), opener()
	go func() {
		process, err := proc.Start(exec.Command(argv[0], append(argv[1:], target)...))
		if err == nil {
			err = process.Err()
		}
		if err != nil {
			failed <- fmt.Errorf("%s: %w", argv[0], err)
		}
	}()
	return failed
}

// opener reads $BROWSER, which by custom is a list of commands that may mark the
// URL's place with %s. Here the URL always comes last.
func opener() []string {
	for _, choice := range filepath.SplitList(os.Getenv("BROWSER")) {
		words := slices.DeleteFunc(strings.Fields(choice), func(word string) bool { return strings.Contains(word, "%s") })
		for _, argv := range [][]string{{choice}, words} {
			if len(argv) > 0 {
				if _, err := exec.LookPath(argv[0]); err == nil {
					return argv
				}
			}
		}
	}
	switch chosen := os.Getenv("BROWSER"); {
	case chosen != "":
		return []string{chosen} // to fail by name
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return []string{"xdg-open"}
}
