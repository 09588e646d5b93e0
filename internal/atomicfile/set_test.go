package atomicfile

import (
	"errors"
	"os"
	"testing"
)

func TestAFailedRenamePutsBackWhatWasThere(t *testing.T) {
	dir := t.TempDir()
	files := new(Set)
	err := errors.Join(
		os.WriteFile(dir+"/old", []byte("old"), 0o600),
		files.Write(dir+"/old", []byte("new"), 0o644),
		files.Write(dir+"/folder/new", nil, 0o644),
		files.Write(dir+"/last", nil, 0o644),
	)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(files.drafts[2].path); err != nil {
		t.Fatal(err)
	}
	if files.Commit() == nil {
		t.Fatal("a draft that is gone was committed")
	}
	old, _ := os.ReadFile(dir + "/old")
	if left, _ := os.ReadDir(dir); len(left) != 1 || string(old) != "old" {
		t.Errorf("the folder has %v, and the old file %q", left, old)
	}
}
