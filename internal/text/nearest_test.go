package text

import (
	"strings"
	"testing"
)

func TestNearestSuggestsOnlyWhatIsNear(t *testing.T) {
	known := strings.Fields("ca-file max-message-bytes exclude exclude-glob read-only timeout list pin depth docs_delete auth0_get_log")
	for word, want := range map[string]string{
		"exlude":                       "exclude",
		"lst":                          "list",
		"pni":                          "pin",
		"exclude-golb":                 "exclude-glob",
		"READ_ONLY":                    "read-only",
		"excludeGlob":                  "exclude-glob",
		"timeout-ms":                   "timeout",
		"delete":                       "docs_delete",
		"docs_del*":                    "docs_delete",
		"mcp__my_handbook__docs_delet": "docs_delete",
		"max-tokens":                   "",
		"path":                         "",
		"run":                          "",
		"auth0_delete_user":            "",
		"x":                            "",
		"":                             "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestEditsAreCountedUpToTheLimit(t *testing.T) {
	for word, want := range map[string]int{
		"abcdef": 0, "bacdef": 1, "abcdfe": 1, "bcdef": 1, "abxcdef": 1, "abcdex": 1, "bacdfe": 2, "abc": 3, "xbdcefg": 3, "wxyzef": 4, "": 4,
	} {
		for _, got := range []int{edits("abcdef", word, maxEdits), edits(word, "abcdef", maxEdits)} {
			if min(got, maxEdits+1) != want {
				t.Errorf("%q takes %d edits, want %d", word, got, want)
			}
		}
	}
}
