package files

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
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

func from(dir string) Origins { return Origins{Folders: []Folder{FindFolder(dir)}} }

// wantLeads takes the leads of each path with a space between them, or "unknown". DIR stands for dir.
func wantLeads(t *testing.T, origins Origins, isStrict bool, dir string, wants map[string]string) {
	t.Helper()
	for path, want := range wants {
		leads, err := origins.Open()(strings.Replace(path, "DIR", dir, 1), isStrict)
		got := strings.ReplaceAll(strings.Join(slices.Compact(leads), " "), dir, "DIR")
		if err != nil {
			got = "unknown"
		}
		if got != want {
			t.Errorf("%+.80q leads to %+.80q; want %+q", path, got, want)
		}
	}
}

func TestLinksAreFollowedAsFarAsThePathExists(t *testing.T) {
	dir := linkedFolder(t, map[string]string{
		"folder": "a/b", "file": "DIR/a/file", "dangling": "a/new", "absolute": "DIR/new/x",
		"chain": "dangling", "up": "folder/../new", "a/b/back": "../../dangling",
	})
	for path, want := range map[string]string{
		"file":         "a/file",
		"folder/new/x": "a/b/new/x",
		"dangling":     "a/new",
		"dangling/":    "a/new",
		"dangling/x":   "a/new/x",
		"absolute":     "new/x",
		"chain":        "a/new",
		"up":           "a/new",
		"folder/back":  "a/new",
		"./a/..//file": "a/file",

		"nope/../file":                                         "a/file",
		"a/file/x/../../../file":                               "a/file",
		strings.Repeat("./", maxPath) + "file":                 "a/file",
		"nope/" + strings.Repeat("x/../", maxPath) + "../file": "a/file",
	} {
		wantLeads(t, from(dir), false, dir, map[string]string{path: want, "DIR/" + path: "DIR/" + want})
	}
	// The step up is taken after the link, and before it.
	wantLeads(t, from(dir), false, dir, map[string]string{"folder/../chain": "a/chain a/new"})
}

func TestAPathThatMeetsNoLinkLeadsNowhere(t *testing.T) {
	dir := linkedFolder(t, map[string]string{"link": "a"})
	if err := os.Mkdir(dir+"/closed", 0); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"", "a/file", "a//b/", "new/er", "a/file/x", "a\x00/x", "closed/x", "a/link", "see link",
		strings.Repeat("x", 300), strings.Repeat("new/", maxPath),
	} {
		wantLeads(t, from(dir), false, dir, map[string]string{path: "", "DIR/" + path: ""})
		wantLeads(t, from(dir), true, dir, map[string]string{path: "unknown", "DIR/" + path: ""})
	}
}

func TestALoopIsAnError(t *testing.T) {
	dir := linkedFolder(t, map[string]string{"self": "self", "ping": "pong", "pong": "ping", "hidden": "new/../hidden"})
	wantLeads(t, from(dir), false, dir, map[string]string{"self": "unknown", "DIR/ping/x": "unknown", "hidden": "unknown"})
}

func TestOnlyAStrictLookupFailsOnAFaultBehindALink(t *testing.T) {
	dir := linkedFolder(t, map[string]string{"file": "a/file"})
	wantLeads(t, from(dir), false, dir, map[string]string{"DIR/file/x": "DIR/a/file/x"})
	wantLeads(t, from(dir), true, dir, map[string]string{"DIR/file/x": "unknown", "DIR/file": "DIR/a/file"})
}

func TestARelativePathStartsAtEachOrigin(t *testing.T) {
	dir := linkedFolder(t, map[string]string{"x": "one", "a/x": "two", "a/out": "../store", "a/b/x": "three", "via": "a/b"})
	origins := Origins{Folders: []Folder{FindFolder(dir), FindFolder(dir + "/a")}, Home: FindFolder(dir + "/via")}
	wantLeads(t, origins, false, dir, map[string]string{"x": "one two", "out/y": "DIR/store/y", "~/x": "~/three", "~/y": ""})
	wantLeads(t, Origins{}, false, dir, map[string]string{"x": "", "~/x": "", "DIR/x": "DIR/one"})
}

func TestAStepUpLeavesALinkedOriginByEitherOfItsPaths(t *testing.T) {
	dir := linkedFolder(t, map[string]string{"via": "a/b", "a/b/x": "key"})
	origins := from(dir + "/via")
	origins.Home = origins.Folders[0]
	wantLeads(t, origins, false, dir, map[string]string{"x": "key", "../b/x": "key", "../via/x": "key", "~/../via/x": "~/key"})
}

func TestAMissingNameThatMayBeALinksTwinIsAnError(t *testing.T) {
	dir := linkedFolder(t, map[string]string{"a/caf\u00e9": "b", "a/K": "b", "a/b/\u00e4": "\u00f6"})
	if _, missing := os.Stat(dir + "/a/cafe\u0301"); missing == nil {
		t.Skip("this file system folds Unicode forms, so it finds the link itself")
	}
	for _, err := range []error{
		os.Mkdir(dir+"/\u00fcber", 0o700), os.Symlink("../a", dir+"/\u00fcber/link"), os.Symlink("../\u00f6/back", dir+"/\u00fcber/back"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	wantLeads(t, from(dir), false, dir, map[string]string{
		"a/cafe\u0301": "unknown", "a/cafe\u0301/x": "unknown", "a/\u212a": "unknown", "u\u0308ber/link": "unknown",
		"a/new": "", "\u00e9.md": "", "\u00fcber/\u00e9": "", "u\u0308ber/no-link": "",
		// The target of each of these is missing, and may be a twin of the way to it.
		"a/b/\u00e4": "unknown", "\u00fcber/back": "unknown",
	})
}
