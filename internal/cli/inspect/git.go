//go:build !minimal

package inspect

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// history reads the files of a work tree, as they are and as one commit has them.
type history struct {
	top, commit string

	mu       sync.Mutex
	requests io.Writer // git ends when this program does
	answers  *bufio.Reader
}

// openHistory starts git. A revision or path goes only to its stdin, where it cannot be an option.
func openHistory(top, revision string) (*history, error) {
	git := exec.Command("git", "cat-file", "--batch", "--follow-symlinks")
	git.Dir = top
	requests, inErr := git.StdinPipe()
	answers, outErr := git.StdoutPipe()
	_, err := proc.Start(git)
	if err = cmp.Or(inErr, outErr, err); err != nil {
		return nil, text.Errorf("git cannot be run: %w", err).WithHint("install git, and put it on the PATH")
	}
	h := &history{top: top, requests: requests, answers: bufio.NewReader(answers)}
	h.commit, _, err = h.ask(revision+"^{commit}", "commit", files.MaxBytes)
	if err != nil {
		return nil, text.Errorf("git finds no commit for %q", revision).
			WithHint("see what `git log` says here; in a shallow clone, fetch it first, as in `git fetch origin main`")
	}
	return h, nil
}

// ask returns an object of one kind. It fails with fs.ErrNotExist only if git says that there is none.
func (h *history) ask(name, wanted string, limit int) (id string, data []byte, err error) {
	if strings.ContainsAny(name, "\n\r\x00") { // git would read another request
		return "", nil, errors.New("its name has a control character")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	fmt.Fprintln(h.requests, name) // if git has ended, no answer comes
	header, _ := h.answers.ReadString('\n')
	if header == name+" missing\n" {
		return "", nil, fs.ErrNotExist
	}
	id, rest, _ := strings.Cut(header, " ")
	size, err := strconv.Atoi(strings.TrimSpace(header[strings.LastIndex(header, " ")+1:]))
	if !strings.HasPrefix(rest, wanted) || size > limit || err != nil {
		if err == nil { // a folder, or a link that leads out, must not pass for the next answer
			_, _ = h.answers.Discard(size + len("\n"))
		}
		return "", nil, fmt.Errorf("git's answer is %q", header)
	}
	data = make([]byte, size+len("\n"))
	_, err = io.ReadFull(h.answers, data)
	return id, bytes.TrimPrefix(data[:size], []byte("\uFEFF")), err
}

func outside(path string) error {
	return text.Errorf("%s lies outside the work tree", path).WithHint("keep configs and pins in the repository")
}

// then is the files.Source of the commit.
func (h *history) then(path string, limit int) ([]byte, error) {
	if !files.Holds(h.top, path) {
		return nil, outside(path)
	}
	relative, _ := filepath.Rel(h.top, path)
	_, data, err := h.ask(h.commit+":"+filepath.ToSlash(relative), "blob", limit)
	if err != nil {
		return nil, text.Errorf("git lacks %s: %w", relative, err).WithHint("commit it, and compare with that commit")
	}
	return data, nil
}

// now is the files.Source of the work tree.
func (h *history) now(path string, limit int) ([]byte, error) {
	if target := files.RealPath(path); target != "" && !files.Holds(files.RealPath(h.top), target) {
		return nil, outside(path)
	}
	return files.ReadFile(path, limit)
}
