//go:build !minimal

package setup

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/worktree"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// This file keeps out of what a team commits this machine's paths, and secrets.

// fromTop writes a path as --config takes it anywhere in the work tree.
func fromTop(path string) (string, error) {
	top := worktree.Top(filepath.Dir(path))
	if top == "" {
		return "", text.Errorf("--portable needs a git work tree, and %s is in none", path).
			WithHint("write into the project's repository")
	}
	relative, err := filepath.Rel(top, path)
	return worktree.Prefix + filepath.ToSlash(relative), err
}

// makeRelative writes the child's paths in the work tree as relative ones. Save does
// that for the paths that it knows to be such.
func (p *plan) makeRelative() error {
	if p.flags.portable {
		if err := p.Config.AnchorRules(filepath.Dir(p.path)); err != nil {
			return err
		}
	}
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
	p.givenEnv = maps.Clone(u.Env)
	if rewritePaths(u.Args, u.Env, worktree.Top(filepath.Dir(p.path)), dir) || p.flags.portable {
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
	if paths := machinePaths(bytes.TrimSpace(file), ownFolders(f.out)...); paths != nil {
		return text.Errorf("%s would hold a path of this machine in %s", name, strings.Join(paths, ", ")).
			WithHint("write ${VAR} in its place, or a relative path, or a command that is on the PATH")
	}
	return nil
}

// checkKept is checkPortable for what stays of a client's file, with these whole entries.
func (f *initFlags) checkKept(name string, file []byte, entries []*clientfile.Entry) error {
	var literals []string
	for _, place := range namedSecrets(bytes.TrimSpace(file)) {
		if !slices.Contains(f.plain, place[strings.LastIndexByte(place, '.')+1:]) {
			literals = append(literals, place)
		}
	}
	for _, e := range entries {
		u := config.Upstream{URL: e.URL, Command: e.Command, Args: e.Args, Env: e.Env, Headers: map[string]config.Source{}}
		for name, header := range e.Headers {
			u.Headers[name] = config.Source{Text: header.Text}
		}
		refs, _ := (&config.Config{Upstream: u}).References() // a client's own placeholder is no literal
		for _, place := range f.withoutPlain(refs.Literals) {
			literals = append(literals, fmt.Sprintf("%s of %q", place, e.Name))
		}
	}
	return f.checkPortable(name, file, literals)
}

// checkPins refuses pins in which the server has echoed this checkout or the home
// folder. They would match on no other machine. Other paths there are its own examples.
func (p *plan) checkPins() error {
	if !p.flags.portable {
		return nil
	}
	for _, folder := range ownFolders(p.path) {
		quoted := strings.ReplaceAll(folder, `\`, `\\`)
		// A folder as short as /root, or of one step and with nothing after it, may be a mere example.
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

// place is where a string stands in a file.
type place struct {
	path string // such as upstream.args[1]
	key  string // the last key of the path
}

// find returns the paths of the strings in v that picks.
func find(v jsonrpc.Value, at place, picks func(place, string) bool) (paths []string) {
	if said, ok := v.Text(); ok && picks(at, said) {
		return []string{strings.TrimPrefix(at.path, ".")}
	}
	for i, element := range slices.Collect(v.Elements()) {
		paths = append(paths, find(element, place{fmt.Sprintf("%s[%d]", at.path, i), at.key}, picks)...)
	}
	for key, value := range v.Members() {
		name, _ := key.Text()
		paths = append(paths, find(value, place{at.path + "." + name, name}, picks)...)
	}
	return paths
}

// pathKeys hold nothing but paths, and textKeys patterns or prose.
var (
	pathKeys = []string{"command", "cwd", "caFile", "file", "envFile", "pins", "auditLog", "$schema"}
	textKeys = []string{"includeRegex", "excludeRegex", "mayMatchNothing"}
)

// machinePaths returns the places in a JSON file that hold a path of this machine. Its
// own folders count after a colon too, where any other path may be a container's.
func machinePaths(file jsonrpc.Value, ownFolders ...string) []string {
	// A path may follow a separator, a one-letter flag, or a scheme with no host.
	const before = `(?:^|[\s=,;"'(]|:-|[^\w:]:|(?:^|\s)-[A-Za-z]|\w:///?)`
	absolute := regexp.MustCompile(before + `(?:(/[^/\s:,;"'}]+)|[A-Za-z]:(?:\\|/(?:[^/]|$))|\\\\\w)`)
	return find(file, place{}, func(at place, said string) bool {
		if slices.Contains(textKeys, at.key) || strings.HasPrefix(at.path, ".filter.descriptions.") ||
			strings.HasPrefix(at.path, ".tests[") {
			return false
		}
		for _, folder := range ownFolders {
			if len(folder) > 1 && (strings.Contains(said+"/", ":"+folder+"/") || strings.Contains(said, ":"+folder+":")) {
				return true
			}
		}
		isPath := slices.Contains(pathKeys, at.key) && strings.HasPrefix(said, "/")
		return slices.ContainsFunc(absolute.FindAllStringSubmatch(said, -1), func(found []string) bool {
			// A database's URL, such as sqlite:///./app.db, has a relative path after three slashes.
			isRelative := strings.HasSuffix(found[0], ":///.") || strings.HasSuffix(found[0], ":///..")
			return !isRelative && isMachines(found[1], isPath)
		})
	})
}

// isMachines judges a path by its first folder, which is "" for one of Windows. An
// argument such as /api/v1 is a path only if that folder is there.
func isMachines(first string, isPath bool) bool {
	if first == "/dev" {
		return false // /dev/stderr is everywhere
	}
	_, missing := os.Stat(first)
	isUsual := slices.Contains([]string{"/home", "/Users", "/Volumes", "/mnt", "/opt", "/tmp"}, first)
	return first == "" || isPath || missing == nil || isUsual
}

// namedSecrets returns the places in a client's file where a key such as clientSecret
// has a literal value. Env and headers are left to the check of each entry.
func namedSecrets(file jsonrpc.Value) []string {
	inEntry := regexp.MustCompile(`.\.(env|headers)\.[^.]+$`)
	paths := find(file, place{}, func(at place, said string) bool {
		return secret.NamesKey(at.key) && secret.IsKey(at.key, said) && !inEntry.MatchString(at.path)
	})
	for i, input := range slices.Collect(file.Get("inputs").Elements()) { // VS Code's prompts
		if said, _ := input.Get("default").Text(); said != "" && string(input.Get("password")) == "true" {
			paths = append(paths, fmt.Sprintf("inputs[%d].default", i))
		}
	}
	return paths
}

// After these flags, the rest of a command line is read in another folder: one that
// a launcher moves to, or a container's.
var (
	movingFlags    = []string{"-C", "--directory", "--chdir", "--cwd", "--dir", "--prefix"}
	containerFlags = []string{"-w", "--workdir"}
)

// rewritePaths rewrites the paths in the work tree at top as a command that starts in
// dir sees them, and reports whether there were any. In doubt a path stays as it is.
func rewritePaths(args []string, env map[string]string, top, dir string) (changed bool) {
	rewrite := func(value string) string {
		after := relative(value, top, dir)
		changed = changed || after != value
		return after
	}
	for i, arg := range args {
		flag, value, isJoined := strings.Cut(arg, "=")
		if !isJoined {
			value = arg
		}
		if slices.Contains(containerFlags, flag) || isList(value) && strings.Contains(value, top) {
			return changed
		}
		args[i] = rewrite(arg)
		moves := isJoined && slices.Contains(movingFlags, flag) || i > 0 && slices.Contains(movingFlags, args[i-1])
		if moves && args[i] != "." && args[i] != flag+"=." {
			return changed
		}
	}
	for name, value := range env {
		if !strings.EqualFold(name, "PATH") { // its relative entries are not searched
			env[name] = rewrite(value)
		}
	}
	return changed
}

// isList reports whether a value may be several paths, as in PATH or a container's volume.
func isList(value string) bool {
	return strings.ContainsAny(value[len(filepath.VolumeName(value)):], ":;")
}

// relative rewrites a value that is one path in the work tree, alone or after --flag=.
func relative(value, top, dir string) string {
	flag, path := "", value
	if before, after, ok := strings.Cut(value, "="); ok && !filepath.IsAbs(value) {
		flag, path = before+"=", after
	}
	fromDir, err := filepath.Rel(dir, path)
	if !filepath.IsAbs(path) || isList(path) || !worktree.Holds(top, path) || !worktree.Holds(top, dir) || err != nil {
		return value
	}
	if filepath.IsLocal(fromDir) && fromDir != "." {
		fromDir = "./" + fromDir // or it could be taken for a package's name
	}
	return flag + filepath.ToSlash(fromDir)
}
