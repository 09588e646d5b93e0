//go:build !minimal

package config

import (
	"cmp"
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// This file reads an entry and its policy for diff. No variable is filled in, and nothing is run.

// Written is an entry and its policy as their files have them. For a policy alone, the Entry is empty.
type Written struct {
	*Config
	Pinned  *match.Pins // nil if pins are off
	Lists   match.Rules // what the client itself hides
	Around  []any       // see clientfile.File.Around
	Filters bool        // the relay is in front of the server

	others Settings // the flags that leave no trace in the Config's JSON
}

// PolicyAsWritten reads a config that no entry runs.
func PolicyAsWritten(source files.Source, path string) (*Written, error) {
	return readWritten(source, &clientfile.Entry{NamesRelay: true, RelayArgs: []string{"--config=" + path}})
}

// AsWritten follows the entry of this name to its config and pins.
func AsWritten(source files.Source, file *clientfile.File, name string) (*Written, error) {
	e, err := file.Entry(name)
	if err != nil {
		return nil, err
	}
	w, err := readWritten(source, e)
	w.Around = file.Around(e)
	if !w.Filters { // its client may run what the relay could not, so that is no mistake here
		return w, nil
	}
	return w, cmp.Or(err, w.Upstream.check())
}

func readWritten(source files.Source, e *clientfile.Entry) (*Written, error) {
	var lists Config
	_ = lists.addClientRules(e)
	w := &Written{Lists: lists.Filter, Filters: e.NamesRelay, others: Settings{}}
	args := e.RelayArgs
	if !w.Filters {
		args, _ = e.OAuthFlags()
	}
	f := launch{dir: startFolder(e.Dir, e.Cwd)}.relayFlags(args)
	f.err = in("the entry's relay", f.err)
	if f.has("from") {
		f.fail(text.Error("the entry takes its server from another file", "put the server in the entry, after --"))
	}
	f.set.Visit(func(given *flag.Flag) { w.noteFlag(f, given.Name) })
	w.Config = f.load(source)
	w.Entry = e
	if !w.Filters {
		w.Upstream, w.launch = upstreamOf(e), launch{}
	}
	f.apply(w.Config)
	if f.err == nil && w.Pins != "" {
		w.Pinned, f.err = loadPins(source, w.Pins)
	}
	return w, f.err
}

// noteFlag keeps a flag as it is typed if the config cannot stand for it, and refuses one that leaves the tools unknown.
func (w *Written) noteFlag(f *flags, name string) {
	typed := f.values[name]
	for _, value := range typed {
		switch {
		case slices.Contains(unsavedFlags, name), name == "verbose":
			w.others.add("--"+name, typed)
			if strings.Contains(value, "${") { // it could not be read as a time or a size
				delete(f.values, name)
			}
			continue
		case slices.Contains(argumentFlags, name):
			// A client fills a flag in before it is split, so the commas in a default make a list.
			if len(splitAtCommas(value)) <= strings.Count(value, ",") {
				w.others.add("--"+name, typed)
			}
			value, _, _ = strings.Cut(value, "=")
		case !slices.Contains(pickingFlags, name):
			continue
		}
		if strings.Contains(value, "${") {
			f.fail(text.Errorf("--%s has a variable, so it is not known which tools it picks", name).WithHint("write its value out"))
		}
	}
}

// Settings has the JSON of each value by its path. The keys in a path are quoted, so that no two are alike.
type Settings map[string]jsonrpc.Value

func (s Settings) add(path string, value any, without ...string) {
	encoded, _ := text.JSONLine(value) // it was read from JSON
	whole := jsonrpc.Value(encoded[:len(encoded)-1])
	if !whole.IsObject() || string(whole) == "{}" {
		s[path] = whole
	}
	for key, member := range whole.Members() {
		if name, _ := key.Text(); !slices.Contains(without, name) {
			s.add(path+"."+strconv.Quote(name), json.RawMessage(member))
		}
	}
}

// entrySettings leaves out these keys, and those that are compared by what they mean.
func (w *Written) entrySettings(without ...string) Settings {
	s := Settings{}
	without = append(without, "includeTools", "excludeTools", "disabledTools", "tools", "disabled", "enabled")
	s.add("entry", json.RawMessage(w.Entry.JSON), without...)
	return s
}

// Settings returns all that is no rule, pin, test or audit log, whether or not its meaning is known.
func (w *Written) Settings() Settings {
	if !w.Filters {
		return w.entrySettings()
	}
	s := w.entrySettings("args")
	maps.Copy(s, w.others)
	s.add("entry.args", w.Entry.Args[:slices.Index(w.Entry.Args, "proxy")+1])
	s.add("", w.Config, "$schema", "filter", "pins", "tests", "auditLog")
	runsProgram := w.Upstream.Command != ""
	for _, source := range w.Upstream.Headers {
		runsProgram = runsProgram || source.Command != nil
	}
	if runsProgram {
		s.add("upstream.folder", w.Upstream.dir)
	}
	return s
}

// Server returns how the server is started or reached, in the same words with the relay and without.
func (w *Written) Server() Settings {
	u, e := w.Upstream, w.Entry
	s := w.entrySettings(append(clientfile.TakenOver, "oauth")...)
	env := maps.Clone(e.Env)
	if _, uncarried := e.OAuthFlags(); uncarried != nil {
		s["entry.oauth"] = e.JSON.Get("oauth")
	}
	if isBare := e.RunsRelay() && e.Args[0] == "proxy"; w.Filters && !isBare {
		s.add("entry.command", e.Command)
	}
	// Only init's own variables just carry a value. Any other may mean something to the relay.
	take := func(name string) (value string, isCarried bool) {
		if value, isCarried = env[name]; !isCarried || !strings.HasPrefix(name, "MCP_") {
			return "", false
		}
		delete(env, name)
		return value, true
	}
	if url, isCarried := take(u.URLEnv); isCarried {
		u.URL = url
	}
	for name, source := range u.Headers {
		if value, isCarried := take(source.Env); isCarried && source.Prefix == "" {
			u.Headers[name] = Source{Text: value}
		}
	}
	for name, value := range u.Env {
		if own, isSet := env[name]; isSet && own != value {
			name += " in the config"
		}
		env[name] = value
	}
	if u.Command != "" {
		u.Cwd, u.Expand = w.launch.folderOf(u), true
		u.Command = u.commandUnder(u.Cwd, u.Command)
	}
	u.Env, u.Transport = env, u.kind()
	s.add("upstream", u, "inheritCwd")
	return s
}

// ConfigDir returns what ${configDir} stands for, and whether a rule has it.
func (w *Written) ConfigDir() (dir string, isUsed bool) {
	rules, _ := json.Marshal(w.Filter)
	return w.dir, countConfigDirs(string(rules)) > 0
}
