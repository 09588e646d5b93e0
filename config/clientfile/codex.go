//go:build !minimal

package clientfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// codexServer is what `codex mcp get NAME --json` prints.
type codexServer struct {
	Name          string
	EnabledTools  []string `json:"enabled_tools"`
	DisabledTools []string `json:"disabled_tools"`
	Transport     struct {
		Command string
		Args    []string
		Env     map[string]string
		EnvVars []json.RawMessage `json:"env_vars"` // each a name, or an object with one
		Cwd     string

		URL             string
		BearerVariable  string            `json:"bearer_token_env_var"`
		Headers         map[string]string `json:"http_headers"`
		HeaderVariables map[string]string `json:"env_http_headers"`
	}
}

func readCodex(raw jsonrpc.Value) *Entry {
	var s codexServer
	err := decode(raw, &s, "name", "enabled", "enabled_tools", "disabled_tools", "transport")
	t := s.Transport
	e := &Entry{
		Name: s.Name, FromCodex: true, JSON: raw, err: err,
		URL: t.URL, Headers: map[string]Header{}, Command: t.Command, Args: t.Args, Cwd: t.Cwd, Env: t.Env,
		Include: s.EnabledTools, Exclude: s.DisabledTools, sources: map[string]string{},
	}
	for _, item := range t.EnvVars {
		variable := jsonrpc.Value(item)
		name, ok := variable.Text()
		if !ok {
			name, ok = variable.Get("name").Text()
			e.sources[name], _ = variable.Get("source").Text()
		}
		if !ok {
			e.err = errors.New("an item of env_vars has no name")
		}
		e.Variables = append(e.Variables, name)
	}
	e.findRelay()
	e.turnOffIf(string(raw.Get("enabled")) == "false", "")
	for name, value := range t.Headers {
		e.Headers[name] = Header{Text: value}
	}
	for name, variable := range t.HeaderVariables {
		e.Headers[name] = Header{Variable: variable}
	}
	if t.BearerVariable != "" {
		maps.DeleteFunc(e.Headers, func(name string, _ Header) bool { return strings.EqualFold(name, "Authorization") })
		e.Headers["Authorization"] = Header{Variable: t.BearerVariable, Prefix: "Bearer "}
	}
	if !raw.Get("transport", "http_headers_helper").IsNull() {
		e.Warnings = append(e.Warnings, "the entry's http_headers_helper is not read; use "+helperAdvice)
	}
	// The relay would hand the server a variable that Codex withholds.
	if strings.Contains(fmt.Sprint(t.Env, t.Headers, t.URL), "${") {
		e.err = cmp.Or(e.err, errors.New("a value holds ${, which Codex passes as it is and the relay would fill in"))
	}
	return e
}

// CodexTable returns the table of config.toml that starts a command. was is the entry
// whose place it takes, or nil.
func CodexTable(name string, start Start, was *Entry) string {
	table := "[mcp_servers." + name + "]\n"
	// JSON's strings, and its lists of them, are TOML too.
	setIf := func(isWanted bool, key string, value jsonrpc.Value) {
		if isWanted {
			table += key + " = " + string(value) + "\n"
		}
	}
	was = cmp.Or(was, new(Entry))
	variables := slices.Compact(slices.Sorted(slices.Values(slices.Concat(start.Variables, was.Variables))))
	for i, name := range variables {
		variables[i] = string(jsonrpc.Quote(name))
		if source := was.sources[name]; source != "" {
			variables[i] = "{ name = " + variables[i] + ", source = " + string(jsonrpc.Quote(source)) + " }"
		}
	}
	setIf(true, "command", jsonrpc.Quote(start.Command))
	setIf(true, "args", stringList(start.Args))
	setIf(start.Include != nil, "enabled_tools", stringList(start.Include))
	setIf(len(start.Exclude) > 0, "disabled_tools", stringList(start.Exclude))
	setIf(len(variables) > 0, "env_vars", jsonrpc.Value("["+strings.Join(variables, ", ")+"]"))
	setIf(was.Disabled || was.FromCodex, "enabled", strconv.AppendBool(nil, !was.Disabled))
	for _, key := range []string{"startup_timeout_sec", "tool_timeout_sec"} {
		seconds := was.JSON.Get(key)
		setIf(was.FromCodex && len(seconds) > 0 && '0' <= seconds[0] && seconds[0] <= '9', key, seconds)
	}
	return table
}

func stringList(words []string) jsonrpc.Value { return jsonrpc.Value("[" + quoteAll(words) + "]") }

func quoteAll(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, string(jsonrpc.Quote(word)))
	}
	return strings.Join(quoted, ", ")
}
