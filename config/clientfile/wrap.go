//go:build !minimal

package clientfile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// This file puts the relay in front of an entry where it stands. It moves values as they
// are written, so that the client goes on filling them in.

// Wrap puts program and these arguments in front of the server of one of the file's entries, in
// memory. secrets are the variables that the relay must be told of.
func (f *File) Wrap(e *Entry, program string, args, secrets []string) (err error) {
	start, end := files.Span(f.plain, e.JSON)
	was := files.JSONText(f.text[start:end])
	entry := was.Set("command", files.JSONText(jsonrpc.Quote(program)))
	if len(secrets) > 0 {
		args = append(args, "--secret-env", strings.Join(secrets, ","))
	}
	if e.Command == "" {
		entry, err = e.wrapHosted(entry, args)
	} else {
		prefix := files.JSONText(quoteAll(append(args, "--"))) + ", " + was.Get("command", "")
		entry = entry.Set("args", was.Get("args", "[]").Prepend(prefix))
	}
	// The relay learns of an input in an argument only from a variable that has it too.
	for _, name := range secrets {
		if input := e.inputs[name]; input != "" {
			entry = entry.Set("env", entry.Get("env", "{}").Set(name, files.JSONText(jsonrpc.Quote(input))))
		}
	}
	f.edits = append(f.edits, edit{start, end, entry})
	*e = Entry{Name: e.Name, JSON: entry.Plain(), at: e.at, inputs: e.inputs}
	e.read()
	return err
}

// edit is a new text for a part of a file.
type edit struct {
	start, end int
	text       files.JSONText
}

// wrapHosted moves the URL and the headers to env, where ps does not show them.
func (e *Entry) wrapHosted(entry files.JSONText, args []string) (files.JSONText, error) {
	for _, key := range []string{"headersHelper", "authProviderType", "auth"} {
		if !e.JSON.Get(key).IsNull() {
			return entry, fmt.Errorf("no flag of the relay carries the entry's %s", key)
		}
	}
	env := entry.Get("env", "{}")
	carry := func(wanted string, value jsonrpc.Value) string {
		name := wanted
		// The entry may set or read the variable already, and Windows ignores case.
		for n := 2; strings.Contains(strings.ToUpper(string(entry+env)), name); n++ {
			name = fmt.Sprintf("%s_%d", wanted, n)
		}
		env = env.Set(name, files.JSONText(value))
		return name
	}
	urlKeys := []string{"httpUrl", "url", "serverUrl"}
	for _, key := range urlKeys {
		if url, _ := e.JSON.Get(key).Text(); url != "" {
			args = append(args, "--url-env", carry("MCP_URL", e.JSON.Get(key)))
			break
		}
	}
	for key, value := range e.JSON.Get("headers").Members() {
		name, _ := key.Text()
		variable := carry("MCP_HEADER_"+strings.ToUpper(nonWord().ReplaceAllString(name, "_")), value)
		args = append(args, "--header-env", name+"="+variable)
	}
	if e.Transport != "" {
		args = append(args, "--transport", e.Transport)
	}
	signIn, err := e.OAuthFlags()
	entry = entry.Set("args", files.JSONText(stringList(append(args, signIn...)))).Set("env", env)
	for _, key := range []string{"type", "transport"} {
		if e.JSON.Get(key) != nil {
			entry = entry.Set(key, `"stdio"`)
		}
	}
	for _, key := range append(urlKeys, "headers", "oauth") {
		entry = entry.Delete(key)
	}
	return entry, err
}

// oauthFlags has the relay's flag for each key of an entry's oauth.
var oauthFlags = map[string]string{
	"clientId": "--oauth-client-id", "scopes": "--oauth-scope", "callbackPort": "--oauth-port", "redirectUri": "--oauth-redirect-uri",
}

// OAuthFlags returns the entry's oauth as the relay's flags. It fails if they cannot say all of it.
func (e *Entry) OAuthFlags() (flags []string, err error) {
	oauth := e.JSON.Get("oauth")
	if string(oauth) == "false" {
		return []string{"--oauth=false"}, nil
	}
	for key, value := range oauth.Members() {
		name, _ := key.Text()
		said, isText := value.Text()
		if value.IsArray() {
			said = strings.Join(mcp.Texts(value), " ")
		} else if !isText && !value.IsNull() {
			said = string(value)
		}
		switch {
		case said == "":
		case name == "enabled":
			flags = append(flags, "--oauth="+said)
		case oauthFlags[name] == "":
			err = fmt.Errorf("no flag of the relay carries the entry's oauth.%s", name)
		case said[0] == '-': // alone, it would be taken for a flag
			flags = append(flags, oauthFlags[name]+"="+said)
		default:
			flags = append(flags, oauthFlags[name], said)
		}
	}
	return flags, err
}

// PortablePath returns how the entry names a path in any checkout, given its spelling from the
// top of the work tree. It fails if the entry would not find that path, or the relay on the PATH.
func (e *Entry) PortablePath(path, fromTop string) (string, error) {
	if own, isSet := e.Env["PATH"]; isSet && !strings.Contains(own, "${PATH") {
		return "", fmt.Errorf("the entry replaces PATH, on which a --portable entry finds the relay")
	}
	root, variable := e.at.workspace, "${workspaceFolder}/"
	if e.at.isPlugin { // once installed, it starts in another work tree
		root, variable = e.at.pluginRoot, "${CLAUDE_PLUGIN_ROOT}/"
	}
	hasVariable := e.at.isPlugin || e.at.fillsInput || e.at.startsOutside // VS Code and Cursor have the other
	if hasVariable && filepath.IsAbs(root) {
		relative, err := filepath.Rel(root, path)
		return variable + filepath.ToSlash(relative), err
	}
	dir := under(e.Dir, e.Cwd)
	isUnknown := e.Dir == "" || e.at.startsOutside || strings.Contains(dir, "${")
	if isUnknown || !IsSameFile(files.WorkTree(dir), files.WorkTree(path)) {
		return "", fmt.Errorf("the entry may start outside the work tree, where --portable's %s is not found", fromTop)
	}
	return fromTop, nil
}

// Edited returns the file's bytes with its wrapped entries. It fails if the file has changed since it was read.
func (f *File) Edited() ([]byte, error) {
	edited, _ := os.ReadFile(f.Path)
	if !bytes.Equal(bytes.TrimPrefix(edited, []byte("\uFEFF")), f.text) {
		return nil, text.Errorf("%s changed while init ran, so nothing is written", f.Path).WithHint("run init again")
	}
	bom := len(edited) - len(f.text)
	sort.Slice(f.edits, func(i, j int) bool { return f.edits[i].start > f.edits[j].start }) // so that none moves the next
	for _, e := range f.edits {
		edited = slices.Concat(edited[:bom+e.start], []byte(e.text), edited[bom+e.end:])
	}
	return edited, nil
}
