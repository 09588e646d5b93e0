//go:build unix && !minimal

package files

import (
	"io/fs"
	"os"
	"sync"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReplacedFileKeepsItsMode(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	for _, test := range []struct{ old, asked, want fs.FileMode }{
		{0o600, 0o644, 0o600}, {0o666, 0o644, 0o666}, {0o664, Private, 0o600}, {0o444, Private, 0o400},
	} {
		path := t.TempDir() + "/a"
		must(t, os.WriteFile(path, nil, 0o600))
		must(t, os.Chmod(path, test.old))
		must(t, Replace(Observe(path).With([]byte("new"), test.asked)))
		if info, _ := os.Stat(path); info.Mode() != test.want {
			t.Errorf("%v: got %v", test, info.Mode())
		}
	}
}

func TestOfWritersAtOnceEachThatSucceedsIsKept(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	saved := make(chan byte, 16)
	for id := range byte(cap(saved)) {
		writers.Go(func() {
			file := Observe(dir + "/a")
			old, _ := os.ReadFile(dir + "/a")
			if Replace(file.With(append(old, id), 0o644)) == nil {
				saved <- id
			}
		})
	}
	writers.Wait()
	got, _ := os.ReadFile(dir + "/a")
	if left, _ := os.ReadDir(dir); len(got) != len(saved) || len(left) != 1 {
		t.Errorf("%d succeeded, the file has %v, and the folder %v", len(saved), got, left)
	}
}

func TestOneChangedFileStopsAll(t *testing.T) {
	dir := t.TempDir()
	first, second := Observe(dir+"/a").With(nil, 0o644), Observe(dir+"/b").With(nil, 0o644)
	must(t, os.WriteFile(dir+"/b", []byte("another's"), 0o600))
	err := Replace(first, second)
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("got %v, and the folder has %v", err, left)
	}
}

func TestAFolderWithTwoNamesIsLockedOnce(t *testing.T) {
	dir, link := t.TempDir(), t.TempDir()+"/link"
	must(t, os.Symlink(dir, link))
	must(t, Replace(Observe(dir+"/a").With(nil, 0o644), Observe(link+"/b").With(nil, 0o644)))
}

func TestTheSameChangeMayBeMadeTwice(t *testing.T) {
	path := t.TempDir() + "/a"
	must(t, os.WriteFile(path, nil, 0o600))
	file := Observe(path).With([]byte("new"), 0o644)
	must(t, Replace(file))
	must(t, Replace(file))
}
