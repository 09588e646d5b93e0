package clientfile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// codexServer is what `codex mcp get NAME --json` prints.
type codexServer struct {
	Name          string   `json:"name"`
	EnabledTools  []string `json:"enabled_tools"`
	DisabledTools []string `json:"disabled_tools"`
	Transport     struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env"`
		EnvVars []string          `json:"env_vars"`
		Cwd     string            `json:"cwd"`

		URL             string            `json:"url"`
		BearerVariable  string            `json:"bearer_token_env_var"`
		Headers         map[string]string `json:"http_headers"`
		HeaderVariables map[string]string `json:"env_http_headers"`
	} `json:"transport"`
}

func readCodex(raw jsonrpc.Value) *Entry {
	var s codexServer
	err := decode(raw, &s, "name", "enabled", "enabled_tools", "disabled_tools", "transport")
	t := s.Transport
	e := &Entry{
		Name: s.Name, FromCodex: true, Disabled: string(raw.Get("enabled")) == "false", raw: raw, err: err,
		URL: t.URL, Headers: map[string]Header{}, Command: t.Command, Args: t.Args, Cwd: t.Cwd, Env: t.Env, Variables: t.EnvVars,
		Include: s.EnabledTools, Exclude: s.DisabledTools,
	}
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
	values := slices.Concat(slices.Collect(maps.Values(t.Env)), slices.Collect(maps.Values(t.Headers)), []string{t.URL})
	if slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, "${") }) {
		e.err = cmp.Or(e.err, fmt.Errorf("a value holds ${, which Codex passes as it is and the relay would fill in"))
	}
	return e
}

// CodexTable returns the table of config.toml that starts a command. was is the entry
// whose place it takes, or nil.
func CodexTable(name string, start Start, was *Entry) string {
	// JSON's strings, and its lists of them, are TOML too.
	table := fmt.Sprintf("[mcp_servers.%s]\ncommand = %s\nargs = %s\n", name, jsonrpc.Quote(start.Command), stringList(start.Args))
	if start.Cwd != "" && !strings.Contains(start.Cwd, "${") {
		table += fmt.Sprintf("cwd = %s\n", jsonrpc.Quote(start.Cwd))
	}
	if start.Include != nil {
		table += fmt.Sprintf("enabled_tools = %s\n", stringList(start.Include))
	}
	if len(start.Exclude) > 0 {
		table += fmt.Sprintf("disabled_tools = %s\n", stringList(start.Exclude))
	}
	variables := start.Variables
	if was != nil {
		variables = slices.Concat(variables, was.Variables)
	}
	if len(variables) > 0 {
		table += fmt.Sprintf("env_vars = %s\n", stringList(slices.Compact(slices.Sorted(slices.Values(variables)))))
	}
	for _, name := range slices.Sorted(maps.Keys(start.Env)) {
		table += fmt.Sprintf("env.%s = %s\n", jsonrpc.Quote(name), jsonrpc.Quote(start.Env[name]))
	}
	if was != nil && (was.Disabled || was.FromCodex) {
		table += fmt.Sprintf("enabled = %t\n", !was.Disabled)
	}
	if was == nil || !was.FromCodex {
		return table
	}
	for _, key := range []string{"startup_timeout_sec", "tool_timeout_sec"} {
		if seconds := was.raw.Get(key); len(seconds) > 0 && '0' <= seconds[0] && seconds[0] <= '9' {
			table += fmt.Sprintf("%s = %s\n", key, seconds)
		}
	}
	return table
}

func stringList(words []string) jsonrpc.Value {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, string(jsonrpc.Quote(word)))
	}
	return jsonrpc.Value("[" + strings.Join(quoted, ", ") + "]")
}
