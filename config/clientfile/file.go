//go:build !minimal

// Package clientfile reads the files in which MCP clients keep their servers, and
// writes the entries that take a server's place.
package clientfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const codexHint = "pipe in one server at a time: codex mcp get NAME --json | filter-mcp-tools init --from - --out FILE"

// File is a client's file.
type File struct {
	Path      string
	Entries   []*Entry // in the file's order
	IsAccount bool     // ~/.claude.json, which also holds an account's keys

	text, plain []byte // as it was read, and with blanks for its comments
	json        jsonrpc.Value
	edits       []edit
	inputs      map[string]string
	source      files.Source // of the settings that turn servers off
}

// ErrNoServers is for a file that is sound, and has no entry.
var ErrNoServers = errors.New(`it has no servers under "mcpServers" or "servers"`)

// Read reads the file at path, or Stdin.
func Read(path string) (*File, error) { return ReadIn(files.ReadFile, path) }

// ReadIn is Read for files that need not be on disk.
func ReadIn(source files.Source, path string) (*File, error) {
	f := &File{Path: path, inputs: map[string]string{}, source: source}
	var data []byte
	var err error
	if path == Stdin {
		f.Path = "stdin"
		data, err = files.ReadAll(os.Stdin, f.Path, files.MaxBytes)
	} else {
		data, err = source(path, files.MaxBytes)
	}
	if err != nil {
		return nil, text.WithHint(err, cmp.Or(text.Hint(err), files.PathHint))
	}
	if err := f.parse(data, path); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Path, err)
	}
	return f, nil
}

func (f *File) parse(data []byte, path string) error {
	plain, err := files.PlainJSON(data)
	if err != nil {
		hasCodexTable, _ := regexp.Match(`(?m)^\s*\[+mcp_servers\b`, data)
		if hasCodexTable || strings.EqualFold(filepath.Ext(path), ".toml") {
			return text.Error("it is TOML, which is not read", codexHint)
		}
		return err
	}
	f.text, f.plain, f.json = data, plain, bytes.TrimSpace(plain)
	isClaudes := filepath.Base(path) == ".claude.json"
	f.IsAccount = isClaudes || f.json.Get("projects").IsObject()
	at := locate(path)
	switch {
	case at.isUnread:
		return text.Error("it is in OpenCode's format, which is not read",
			"give init the server by --url or after --, and write the entry that docs/clients.md shows")
	case f.json.IsArray():
		return text.Error("it is a list, as from `codex mcp list`, which leaves out the tools that Codex hides",
			codexHint)
	case f.json.Get("name") != nil && f.json.Get("transport").IsObject():
		f.Entries = []*Entry{readCodex(f.json)}
	case isClaudes || f.hasLocalScope():
		f.readAccount()
	default:
		f.readSections(at)
	}
	if len(f.Entries) == 0 {
		return text.WithHint(ErrNoServers,
			"for ~/.claude.json, run this in the project's folder; a file of the relay's own goes after --config")
	}
	return nil
}

// hasLocalScope knows a copy of ~/.claude.json from another file that has "projects".
func (f *File) hasLocalScope() bool {
	for _, project := range f.json.Get("projects").Members() {
		if project.Get("mcpServers") != nil {
			return true
		}
	}
	return false
}

// readAccount reads the current project's own servers, and then the user's that they
// do not shadow.
func (f *File) readAccount() {
	here, _ := os.Getwd()
	f.addLocal(here)
	f.add(place{client: client{scope: "user"}}, "mcpServers")
	f.Entries = slices.DeleteFunc(f.Entries, func(e *Entry) bool {
		return e.Scope == "user" && valuesAt(f.json, "projects", projectKey(here), "mcpServers", e.Name) != nil
	})
	f.turnOff(place{dir: here})
}

// addLocal reads the servers that ~/.claude.json has for the project of a folder.
func (f *File) addLocal(dir string) {
	f.add(place{dir: dir, client: client{scope: "local"}}, "projects", projectKey(dir), "mcpServers")
}

func (f *File) readSections(at place) {
	at.isPlugin = bytes.Contains(f.json, []byte("${CLAUDE_PLUGIN_ROOT}"))
	f.add(at, "mcpServers")
	f.add(at, "servers")
	f.add(at, "mcp", "servers") // in VS Code's settings
	f.add(at, "mcp", "mcpServers")
	// A plugin's file has its servers at the top level. The relay's own is no such file.
	if f.Entries == nil && f.json.Get("upstream") == nil {
		at.isPlugin, at.client = at.isPlugin || at.scope != "", client{}
		f.add(at)
		f.Entries = slices.DeleteFunc(f.Entries, func(e *Entry) bool {
			return e.Command == "" && e.URL == "" && e.JSON.Get("command") == nil && e.JSON.Get("url") == nil
		})
	}
	f.turnOff(at)
	if at.scope == "project" {
		f.markOverridden(at.dir)
	}
}

// markOverridden finds the unfiltered entries of ~/.claude.json that Claude Code runs in place of the project's.
func (f *File) markOverridden(dir string) {
	path := claudePath("~/.claude.json", dir)
	account := &File{json: f.readSettings(path)}
	account.addLocal(dir)
	for _, local := range account.Entries {
		for _, e := range f.Entries {
			if e.Name == local.Name && !local.runsRelay {
				e.OverriddenIn = path
			}
		}
	}
}

// readSettings returns nil for a file that cannot be read.
func (f *File) readSettings(path string) jsonrpc.Value {
	data, _ := f.source.Read(path, files.MaxBytes)
	return bytes.TrimSpace(data)
}

// turnOff marks the entries that a list turns off. A file that cannot be read turns none
// off, so that check leaves out no server that may run.
func (f *File) turnOff(at place) {
	lists := at.offLists
	if lists == nil {
		lists = ownOffLists
	}
	for _, list := range lists {
		settings, keys := f.json, strings.Split(list.keys, ".")
		where := " by " + keys[len(keys)-1]
		if path := claudePath(list.file, at.dir); list.file != "" {
			settings, where = f.readSettings(path), where+" in "+path
		}
		if i := slices.Index(keys, "<project>"); i >= 0 {
			keys[i] = projectKey(at.dir)
		}
		for _, names := range valuesAt(settings, keys...) {
			listed, isAllowlist := mcp.Texts(names), list.keys == "mcp.allowed"
			isInForce := names.IsArray() && listed != nil // an empty allowlist allows all
			for _, e := range f.Entries {
				e.turnOffIf(isInForce && slices.Contains(listed, e.Name) != isAllowlist, where)
			}
		}
	}
}

// add reads the servers of the section at a path of keys.
func (f *File) add(at place, section ...string) {
	for _, object := range valuesAt(f.json, section...) {
		for key, raw := range object.Members() {
			name, _ := key.Text()
			e := &Entry{Name: name, JSON: raw, at: at, inputs: f.inputs}
			e.read()
			f.Entries = append(f.Entries, e)
		}
	}
}

// valuesAt follows exact keys, and each of a key that stands twice. A folder is followed under any spelling.
func valuesAt(object jsonrpc.Value, path ...string) (found []jsonrpc.Value) {
	if len(path) == 0 {
		return []jsonrpc.Value{object}
	}
	for key, value := range object.Members() {
		said, _ := key.Text()
		isSameFolder := filepath.IsAbs(path[0]) && IsSameFile(said, path[0])
		if said == path[0] || isSameFolder {
			found = append(found, valuesAt(value, path[1:]...)...)
		}
	}
	return found
}

// Around returns what the rest of VS Code's file says of how an entry starts: the sandbox,
// and each input that the entry uses, which can have a default or run a command.
func (f *File) Around(e *Entry) (parts []any) {
	decoded := func(raw jsonrpc.Value) (value any) {
		_ = json.Unmarshal(raw, &value) // it is valid
		return value
	}
	for _, sandbox := range valuesAt(f.json, "sandbox") {
		parts = append(parts, decoded(sandbox))
	}
	said := fmt.Sprint(decoded(e.JSON)) // so that no escape hides a use
	for _, inputs := range append(valuesAt(f.json, "inputs"), valuesAt(f.json, "mcp", "inputs")...) {
		for input := range inputs.Elements() {
			if id, _ := input.Get("id").Text(); strings.Contains(said, "${input:"+id) {
				parts = append(parts, decoded(input))
			}
		}
	}
	return parts
}

// Has reports whether an entry has this name.
func (f *File) Has(name string) bool {
	return slices.ContainsFunc(f.Entries, func(e *Entry) bool { return e.Name == name })
}

// Entry returns the server of this name. Codex prints only one, so there the name may be "".
func (f *File) Entry(name string) (_ *Entry, err error) {
	var names []string
	var found []*Entry
	for _, e := range f.Entries {
		names = append(names, e.Name)
		if isImplied := name == "" && e.FromCodex; isImplied || e.Name == name {
			found = append(found, e)
		}
	}
	if len(found) == 1 && found[0].err == nil {
		return found[0], nil
	}
	choices := "pass --server with one of: " + strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
	switch {
	case len(found) == 0 && name == "":
		err = text.Error("no server is chosen", choices)
	case len(found) == 0:
		err = text.Errorf("it has no server %q", name).WithHint(choices)
	case len(found) > 1:
		err = text.Errorf("it has the server %q twice", name).WithHint("remove one")
	default:
		err = text.Errorf("the server %q: %w", found[0].Name, found[0].err).
			WithHint("mend the entry, or give the server by flags")
	}
	return nil, fmt.Errorf("%s: %w", f.Path, err)
}
