//go:build !minimal

package clientfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// Entry is one server, with the relay's placeholders in place of the client's.
type Entry struct {
	Name      string
	Scope     string // as `claude mcp add` takes it, or ""
	FromCodex bool
	Warnings  []string

	// WhyOff says why --all leaves a Disabled entry out, in words that ", and is …" can follow.
	WhyOff   string
	Disabled bool

	// OverriddenIn is the file whose unfiltered entry of the same name the client runs instead, or "".
	OverriddenIn string

	Transport string // "" to infer it
	URL       string
	Headers   map[string]Header

	Command, Cwd string
	Args         []string
	Env          map[string]string
	Expand       bool   // the client fills variables in Command, Args and Cwd
	Dir          string // where it starts; "" for wherever the client starts the relay

	// Include, unless it is nil, is all that the client shows.
	Include, Exclude []string

	// Unfillable is why only its client can fill its placeholders in, or nil.
	Unfillable error

	// Variables are those that the client was told to pass on.
	Variables []string

	JSON jsonrpc.Value // as it is written

	// RelayArgs are the arguments after "proxy". NamesRelay is RunsRelay, but also for a
	// program of the relay's name in the work tree.
	RelayArgs  []string
	NamesRelay bool

	runsRelay bool
	at        place
	inputs    map[string]string // by variable, the input that it stands for; the file's entries share it
	sources   map[string]string // by variable, where Codex takes it from
	err       error
}

// Header is a text with placeholders, or else a variable's value after a prefix.
type Header struct{ Text, Variable, Prefix string }

// TakenOver are the keys of an entry that the relay's config stands for.
var TakenOver = []string{
	"type", "transport", "url", "serverUrl", "httpUrl", "headers", "command", "cwd", "args", "env",
	"includeTools", "excludeTools", "disabledTools",
}

// written is an entry as the clients that use JSON save it.
type written struct {
	Type, Transport         string
	URL, ServerURL, HTTPURL string
	Headers                 map[string]string
	Command, Cwd            string
	Args                    []string
	Env                     map[string]json.RawMessage // VS Code allows numbers and null

	IncludeTools, ExcludeTools, DisabledTools []string
}

// read fills in an entry that has its place and its JSON.
func (e *Entry) read() {
	var w written
	e.err = decode(e.JSON, &w, append(TakenOver, "tools")...)
	e.Dir, e.Scope = e.at.dir, e.at.scope
	e.readServer(w)
	e.findRelay()
	e.err = cmp.Or(e.err, e.readFilter(w))
	saysOff := string(e.JSON.Get("disabled")) == "true" || string(e.JSON.Get("enabled")) == "false"
	e.turnOffIf(saysOff && e.Scope == "", "") // Claude Code ignores both keys
	for _, unread := range unreadKeys {
		if e.JSON.Get(unread[0]) != nil {
			e.Warnings = append(e.Warnings, fmt.Sprintf("the entry's %s is not read; use %s", unread[0], unread[1]))
		}
	}
}

// turnOffIf takes words that say where the entry is turned off, or "" if that is in the entry.
func (e *Entry) turnOffIf(isOff bool, where string) {
	if isOff {
		e.Disabled, e.WhyOff = true, "it is disabled"+where
	}
}

// decode refuses keys that stand twice or in another case, which encoding/json would
// read and the client would not.
func decode(raw jsonrpc.Value, into any, keys ...string) error {
	if !raw.IsObject() {
		return errors.New("it is not an object")
	}
	if _, err := raw.Fields(keys...); err != nil {
		return err
	}
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a %s", strings.ToLower(wrong.Field), wrong.Value)
	}
	return err
}

func (e *Entry) readServer(w written) {
	e.URL = e.convert(cmp.Or(w.HTTPURL, w.URL, w.ServerURL))
	e.Command, e.Cwd = e.convertWord(w.Command), e.convertWord(w.Cwd)
	// With no Dir, the command is looked for in cwd as it is.
	if !isBare(e.Command) && e.Cwd != "" && e.Dir != "" {
		e.Command = under(e.Dir, e.Cwd, e.Command)
	}
	e.Transport = cmp.Or(w.Type, w.Transport)
	if w.HTTPURL != "" || inferredType().MatchString(e.Transport) {
		e.Transport = ""
	}
	for _, arg := range w.Args {
		e.Args = append(e.Args, e.convertWord(leaveToServer(arg, w.Env)))
	}
	e.Expand = strings.Contains(e.Command+e.Cwd+strings.Join(e.Args, ""), "${")
	e.Headers = map[string]Header{}
	for name, value := range w.Headers {
		e.Headers[name] = Header{Text: e.convert(value)}
	}
	e.Env = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		value := jsonrpc.Value(w.Env[name])
		switch said, isString := value.Text(); {
		case isString && e.at.addsToPath && strings.EqualFold(name, "PATH") && os.Getenv(name) != "":
			e.Env[name] = "${" + name + "}" + string(filepath.ListSeparator) + e.convert(said)
		case isString:
			e.Env[name] = e.convert(said)
		case value.IsNull():
			e.Warnings = append(e.Warnings, fmt.Sprintf("the entry unsets %s with null, but the relay's child inherits it", name))
		default:
			e.Env[name] = string(value)
		}
	}
}

// leaveToServer escapes each variable that only the entry's own env sets. A client passes it on
// as it is written, and a server such as mcp-remote fills it in.
func leaveToServer(arg string, env map[string]json.RawMessage) string {
	for name := range env {
		if _, isSet := os.LookupEnv(name); !isSet {
			arg = strings.ReplaceAll(arg, "${"+name+"}", "${$}{"+name+"}")
		}
	}
	return arg
}

// readFilter reads the tools that the client itself hides.
func (e *Entry) readFilter(w written) error {
	e.Exclude = slices.Concat(w.ExcludeTools, w.DisabledTools)
	e.Include = w.IncludeTools
	for i, name := range e.Include {
		e.Include[i], _, _ = strings.Cut(name, "(") // Gemini CLI lets arguments follow
	}
	tools := e.JSON.Get("tools")
	if !tools.IsArray() || slices.Contains(mcp.Texts(tools), "*") {
		return nil
	}
	var described []struct{} // Cursor's objects describe tools, and hide none
	if json.Unmarshal(tools, &described) == nil && len(described) > 0 {
		return nil
	}
	listed := []string{}
	if err := json.Unmarshal(tools, &listed); err != nil {
		return errors.New("tools must be a list of names")
	}
	if e.Include != nil {
		listed = slices.DeleteFunc(listed, func(name string) bool { return !slices.Contains(e.Include, name) })
	}
	e.Include = listed
	return nil
}

// findRelay looks for the relay before "proxy". A bare `proxy --demo` has no server behind it, and counts as one.
func (e *Entry) findRelay() {
	words := append([]string{e.Command}, e.Args...)
	if i := slices.Index(words, "proxy"); i > 0 && !slices.Equal(words[i+1:], []string{"--demo"}) {
		e.RelayArgs, e.runsRelay = slices.Clip(words[i+1:]), e.isRelay(words[i-1])
		e.NamesRelay = e.runsRelay || relayName().MatchString(words[i-1])
	}
}

// RunsRelay reports whether the entry already runs the relay.
func (e *Entry) RunsRelay() bool { return e.runsRelay }

// ConfigPath returns the file that the entry gives as --config, or "".
func (e *Entry) ConfigPath() string {
	for name, value := range Flags(e.Args[slices.Index(e.Args, "proxy")+1:]) {
		if path, _ := files.FromTop(value, e.Dir); name == "config" && path != "" {
			return under(e.Dir, path)
		}
	}
	return ""
}

// Flags yields each flag's name, in any spelling that the relay takes, with what
// is its value if it has one. Those after -- are the server's.
func Flags(args []string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for i, arg := range args {
			if arg == "--" {
				return
			}
			name, value, isJoined := strings.Cut(arg, "=")
			if !isJoined && i+1 < len(args) {
				value = args[i+1]
			}
			if strings.HasPrefix(name, "-") && !yield(strings.TrimLeft(name, "-"), value) {
				return
			}
		}
	}
}
