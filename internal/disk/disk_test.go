package disk

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// linkedFolder has the folder a/b, the file a/file, and these links.
func linkedFolder(t *testing.T, links map[string]string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("a symlink needs a privilege there")
	}
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(err)
	must(os.MkdirAll(dir+"/a/b", 0o700))
	must(os.WriteFile(dir+"/a/file", nil, 0o600))
	for name, target := range links {
		must(os.Symlink(strings.Replace(target, "DIR", dir, 1), dir+"/"+name))
	}
	return dir
}

func TestLinksAreFollowedAsFarAsThePathExists(t *testing.T) {
	dir := linkedFolder(t, map[string]string{
		"folder": "a/b", "file": "DIR/a/file", "dangling": "a/new", "absolute": "DIR/new/x",
		"chain": "dangling", "up": "folder/../new", "a/b/back": "../../dangling",
	})
	for path, want := range map[string]string{
		"a/file":       "a/file",
		"a//b/":        "a/b",
		"new/er/":      "new/er",
		"file":         "a/file",
		"folder/new/x": "a/b/new/x",
		"dangling":     "a/new",
		"dangling/":    "a/new",
		"dangling/x":   "a/new/x",
		"absolute":     "new/x",
		"chain":        "a/new",
		"up":           "a/new",
		"folder/back":  "a/new",
	} {
		if got, err := Resolve(dir + "/" + path); got != dir+"/"+want || err != nil {
			t.Errorf("%s: got %q, %v; want %s", path, got, err, want)
		}
	}
}

func TestWhatCannotBeResolvedIsAnError(t *testing.T) {
	dir := linkedFolder(t, map[string]string{
		"self": "self", "ping": "pong", "pong": "ping", "hidden": "new/../hidden", "file": "a/file",
	})
	t.Chdir(dir)
	for name, path := range map[string]string{
		"no path":                       "",
		"a relative path":               "a/file",
		"a home folder's sign":          "~/a",
		"a link to itself":              dir + "/self",
		"a loop on the way":             dir + "/ping/x",
		"a loop behind a missing step":  dir + "/hidden",
		"a file as a folder":            dir + "/a/file/x",
		"a link to a file, as a folder": dir + "/file/x/y",
		"a NUL":                         dir + "/a\x00/x",
		"a path that is too long":       dir + strings.Repeat("/new", maxPath/4),
	} {
		if got, err := Resolve(path); err == nil {
			t.Errorf("%s gave %.100q", name, got)
		}
	}
}

func TestAMissingNameThatMayBeALinksTwinIsAnError(t *testing.T) {
	dir := linkedFolder(t, map[string]string{"a/caf\u00e9": "b", "a/K": "b"})
	if err := os.Mkdir(dir+"/\u00fcber", 0o700); err != nil {
		t.Fatal(err)
	}
	for path, isRefused := range map[string]bool{
		"a/cafe\u0301": true, "a/cafe\u0301/x": true, "a/\u212a": true, "u\u0308ber/link": true,
		"a/new": false, "a/b/\u00e9": false, "\u00e9.md": false, "\u00fcber/\u00e9": false,
	} {
		// A file system that folds these forms itself finds the link, and follows it.
		if _, missing := os.Stat(dir + "/a/cafe\u0301"); missing == nil {
			t.Skip("this file system folds Unicode forms")
		}
		if _, err := Resolve(dir + "/" + path); (err != nil) != isRefused {
			t.Errorf("%+q: got %v", path, err)
		}
	}
}
