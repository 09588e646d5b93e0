//go:build !minimal

package setup

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/portable"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/worktree"
)

// fromTop writes a path as --config takes it anywhere in the work tree.
func fromTop(path string) (string, error) {
	top := worktree.Top(filepath.Dir(path))
	if top == "" {
		return "", text.Errorf("--portable needs a git work tree, and %s is in none", path).WithHint("write into the project's repository")
	}
	relative, err := filepath.Rel(top, path)
	return worktree.Prefix + filepath.ToSlash(relative), err
}

// makeRelative writes the child's paths in the work tree as relative ones. Save does
// that for the paths that it knows to be such.
func (p *plan) makeRelative() error {
	u := &p.Config.Upstream
	if u.Command == "" || u.InheritCwd || strings.Contains(u.Cwd, "${") {
		return nil
	}
	dir, err := os.Getwd()
	if p.Entry != nil {
		dir = p.Entry.Dir
	} else if p.configFile != "" {
		dir, err = filepath.Abs(filepath.Dir(p.configFile))
	}
	dir = cmp.Or(u.Cwd, dir)
	if portable.MakeRelative(u.Args, u.Env, worktree.Top(filepath.Dir(p.path)), dir) || p.flags.portable {
		u.Cwd = dir // which the paths now depend on
	}
	return err
}

// withoutPlain drops the places that --plain names from a config's literals.
func (f *initFlags) withoutPlain(literals []string) []string {
	return slices.DeleteFunc(literals, func(place string) bool {
		name := place[strings.LastIndexByte(place, ' ')+1:]
		if place == "an argument" {
			name = "args"
		}
		return slices.ContainsFunc(f.plain, func(plain string) bool {
			return plain == name || !strings.HasPrefix(place, "env ") && strings.EqualFold(plain, name)
		})
	})
}

// checkPortable refuses, under --portable, a file with a path of this machine or with
// literals that may be secrets.
func (f *initFlags) checkPortable(name string, file []byte, literals []string) error {
	if !f.portable {
		return nil
	}
	if len(literals) > 0 {
		return text.Errorf("%s would hold a literal value for %s", name, strings.Join(literals, ", ")).
			WithHint("write ${VAR} in its place, or pass --plain NAME,… if it is no secret (url and args are names too)")
	}
	if paths := portable.MachinePaths(bytes.TrimSpace(file), ownFolders(f.out)...); paths != nil {
		return text.Errorf("%s would hold a path of this machine in %s", name, strings.Join(paths, ", ")).
			WithHint("write ${VAR} in its place, or a relative path, or a command that is on the PATH")
	}
	return nil
}

// checkKept is checkPortable for what stays of a client's file, with these whole entries.
func (f *initFlags) checkKept(name string, file []byte, entries []*clientfile.Entry) error {
	var literals []string
	for _, place := range portable.NamedSecrets(bytes.TrimSpace(file)) {
		if !slices.Contains(f.plain, place[strings.LastIndexByte(place, '.')+1:]) {
			literals = append(literals, place)
		}
	}
	for _, e := range entries {
		u := config.Upstream{URL: e.URL, Command: e.Command, Args: e.Args, Env: e.Env, Headers: map[string]config.Source{}}
		for name, header := range e.Headers {
			u.Headers[name] = config.Source{Text: header.Text}
		}
		for _, held := range []config.Upstream{u, inRelayFlags(e)} {
			refs, _ := (&config.Config{Upstream: held}).References() // a client's own placeholder is no literal
			for _, place := range f.withoutPlain(refs.Literals) {
				literals = append(literals, fmt.Sprintf("%s of %q", place, e.Name))
			}
		}
	}
	return f.checkPortable(name, file, literals)
}

// inRelayFlags returns the values that an entry gives the relay on its command line.
// config.Parse would add those of other files, which are not being written.
func inRelayFlags(e *clientfile.Entry) config.Upstream {
	u := config.Upstream{Headers: map[string]config.Source{}, Env: map[string]string{}}
	args, runsRelay := e.RelayArgs()
	if !runsRelay {
		return u
	}
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	for flag, value := range clientfile.Flags(args) {
		switch flag {
		case "url":
			u.URL = value
		case "header":
			name, said, _ := strings.Cut(value, ":")
			u.Headers[name] = config.Source{Text: strings.TrimSpace(said)}
		case "stdio-env":
			name, said, _ := strings.Cut(value, "=")
			u.Env[name] = said
		}
	}
	return u
}

// checkPins refuses pins in which the server has echoed this checkout or the home
// folder. They would match on no other machine. Other paths there are its own examples.
func (p *plan) checkPins() error {
	if !p.flags.portable {
		return nil
	}
	for _, folder := range ownFolders(p.path) {
		quoted := strings.ReplaceAll(folder, `\`, `\\`)
		isEchoed := bytes.Contains(p.pins, []byte(quoted+"/")) || bytes.Contains(p.pins, []byte(quoted+`\\`)) ||
			strings.Count(filepath.ToSlash(folder), "/") > 1 && bytes.Contains(p.pins, []byte(quoted))
		if len(folder) > len("/root") && isEchoed {
			return text.Errorf("%s would hold a path of this machine: a tool's definition names %s", p.Config.Pins, folder).
				WithHint("exclude that tool, or leave out --pin for this server")
		}
	}
	return nil
}

// ownFolders are the work tree that a file is written to, and the home folder.
func ownFolders(path string) []string {
	home, _ := os.UserHomeDir()
	return []string{worktree.Top(path), home}
}
