package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// clientEntry is a server as Claude Code, Claude Desktop, Cursor or VS Code saves it.
type clientEntry struct {
	Type, Transport string
	URL, ServerURL  string
	Headers         map[string]string
	Command, Cwd    string
	Args            []string
	Env             map[string]json.RawMessage // VS Code allows numbers and null

	// These carry credentials in ways that the relay does not follow.
	EnvFile, HeadersHelper, OAuth json.RawMessage
}

func (e clientEntry) warnings() (warnings []string) {
	for _, unread := range []struct {
		value        json.RawMessage
		key, instead string
	}{
		{e.EnvFile, "envFile", "--stdio-env"}, {e.HeadersHelper, "headersHelper", `a header with {"command": […]}`}, {e.OAuth, "oauth", "--oauth"},
	} {
		if unread.value != nil {
			warnings = append(warnings, fmt.Sprintf("the entry's %s is not read; use %s", unread.key, unread.instead))
		}
	}
	return warnings
}

// fromClient reads the upstream from a client's own file.
func fromClient(path, name string) (Upstream, error) {
	data, err := readJSON(path, maxFileBytes)
	if err != nil {
		return Upstream{}, err
	}
	file := jsonrpc.Value(bytes.TrimSpace(data))
	raw, err := findServer(file, name)
	dir, _ := filepath.Abs(filepath.Dir(path))
	// ~/.claude.json keeps a folder's own servers apart, and they come first.
	if here, _ := os.Getwd(); file.Get("projects", filepath.ToSlash(here), "mcpServers").IsObject() {
		if local, failed := findServer(file.Get("projects", filepath.ToSlash(here)), name); failed == nil {
			raw, dir, err = local, here, nil
		} else if err != nil {
			err = fmt.Errorf("%w; for this folder, %s", err, text.Sentence(failed))
		}
	}
	if err != nil {
		return Upstream{}, fmt.Errorf("%s: %w", path, err)
	}
	var entry clientEntry
	if _, err = raw.Fields("type", "url", "headers", "command", "cwd", "args", "env"); err == nil {
		err = json.Unmarshal(raw, &entry)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a %s", cmp.Or(strings.ToLower(wrong.Field), "it"), wrong.Value)
	}
	if err != nil {
		return Upstream{}, text.Errorf("%s: the server %q: %w", path, name, err).
			WithHint("mend the entry, or give the server by flags")
	}
	u := entry.upstream(dir)
	u.warnings = entry.warnings()
	return u, nil
}

func findServer(file jsonrpc.Value, name string) (jsonrpc.Value, error) {
	servers := map[string][]jsonrpc.Value{}
	var collect func(jsonrpc.Value)
	collect = func(object jsonrpc.Value) {
		for key, section := range object.Members() {
			switch said, _ := key.Text(); said {
			case "mcp": // in VS Code's settings
				collect(section)
			case "mcpServers", "servers":
				for key, entry := range section.Members() {
					said, _ := key.Text()
					servers[said] = append(servers[said], entry)
				}
			}
		}
	}
	collect(file)
	choices := "pass --server with one of: " + strings.Join(slices.Sorted(maps.Keys(servers)), ", ")
	switch {
	case len(servers) == 0:
		return nil, text.Errorf(`it has no servers under "mcpServers" or "servers"`).
			WithHint("for ~/.claude.json, run this in the project's folder; a file of the relay's own goes after --config")
	case name == "":
		return nil, text.Errorf("no server is chosen").WithHint(choices)
	case servers[name] == nil:
		return nil, text.Errorf("it has no server %q", name).WithHint(choices)
	case len(servers[name]) > 1:
		return nil, text.Errorf("it has the server %q twice", name).WithHint("remove one")
	}
	return servers[name][0], nil
}

// upstream turns the client's placeholders into the relay's, and leaves those it
// does not know to fail by name.
func (e clientEntry) upstream(dir string) Upstream {
	known := []string{"${pathSeparator}", string(filepath.Separator), "${/}", string(filepath.Separator)}
	if home, err := os.UserHomeDir(); err == nil {
		known = append(known, "${userHome}", home)
	}
	if folder := filepath.Base(dir); folder == ".vscode" || folder == ".cursor" {
		dir = filepath.Dir(dir)
		known = append(known, "${workspaceFolder}", dir, "${workspaceFolderBasename}", filepath.Base(dir))
	}
	convert := strings.NewReplacer(append(known, "${env:", "${")...).Replace

	u := Upstream{URL: convert(cmp.Or(e.URL, e.ServerURL)), Command: convert(e.Command), Cwd: convert(e.Cwd)}
	if u.Transport = cmp.Or(e.Type, e.Transport); regexp.MustCompile(`(?i)^(stdio|(streamable.?)?http)$`).MatchString(u.Transport) {
		u.Transport = ""
	}
	for _, arg := range e.Args {
		u.Args = append(u.Args, convert(arg))
	}
	u.Expand = strings.Contains(u.Command+u.Cwd+strings.Join(u.Args, ""), "${")
	if u.Command == "" { // clients ignore what does not go with the transport
		u.Args, u.Cwd, u.Expand, u.Headers = nil, "", false, map[string]Source{}
		for name, value := range e.Headers {
			u.Headers[name] = Source{Text: convert(value)}
		}
		return u
	}
	u.Env = map[string]string{}
	for name, value := range e.Env {
		if said, isString := jsonrpc.Value(value).Text(); isString {
			u.Env[name] = convert(said)
		} else if string(value) != "null" {
			u.Env[name] = string(value)
		}
	}
	u.anchor(dir)
	return u
}
