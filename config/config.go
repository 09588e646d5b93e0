// Package config reads what a user asks for, from flags and files, and resolves
// the secrets that it refers to.
package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Config is a config file with flags applied. References to variables and
// secret sources are still references.
type Config struct {
	Schema     string      `json:"$schema,omitempty"`
	Upstream   Upstream    `json:"upstream,omitzero"`
	Filter     match.Rules `json:"filter"`
	AllowEmpty bool        `json:"allowEmpty,omitempty"`
	Strict     bool        `json:"strict,omitempty"`
	MCPApps    bool        `json:"mcpApps,omitempty"` // declare that extension when listing
	Pins       string      `json:"pins,omitempty"`
	AuditLog   string      `json:"auditLog,omitempty"`

	// AuditValues has the audit log keep the value that an argument rule refuses.
	AuditValues bool `json:"auditValues,omitempty"`

	// MayMatchNothing is match.Policy's.
	MayMatchNothing []string `json:"mayMatchNothing,omitempty"`

	// Tests are for check to run.
	Tests []Test `json:"tests,omitempty"`

	// These come from flags only.
	Timeout         time.Duration `json:"-"`
	MaxMessageBytes int           `json:"-"`
	Verbose         bool          `json:"-"`

	// Prompt is an oauth.Prompt, for the program to set, before it calls Endpoint.
	Prompt prompt `json:"-"`

	// From says what it has to do with a client's file.
	From `json:"-"`

	// Beside, if not nil, has the rules on names and resources that stand beside a relay's
	// entry. Added to the relay's own, an include rule would widen them.
	Beside *Config `json:"-"`

	dir       string // of the file that it came from
	launch    launch
	secretEnv []string // the variables whose values a client has filled in
}

// Test is a call, and what the rules must make of it.
type Test struct {
	Tool      string           `json:"tool"`
	Arguments *json.RawMessage `json:"arguments,omitempty"` // an object; see Config.ArgumentsOf
	Expect    string           `json:"expect"`              // "allowed", "refused" or "hidden"
	Argument  string           `json:"argument,omitempty"`  // that a rule must refuse
}

func (t Test) fault() string {
	switch {
	case t.Tool == "":
		return `has no "tool"`
	case t.Expect != "allowed" && t.Expect != "refused" && t.Expect != "hidden":
		return `must expect "allowed", "refused" or "hidden"`
	case (t.Expect == "refused") != (t.Argument != ""):
		return `must name an "argument" if it expects "refused", and only then; for a tool that the rules hide, expect "hidden"`
	case t.Expect == "hidden" && t.Arguments != nil:
		return `has "arguments", but a tool is hidden by its name`
	}
	return ""
}

// Upstream says where the server is.
type Upstream struct {
	Transport string `json:"transport,omitempty"` // "http", "sse", "stdio", or "" to infer it
	Demo      bool   `json:"demo,omitempty"`

	URL     string            `json:"url,omitempty"`
	Headers map[string]Source `json:"headers,omitempty"`
	CAFile  string            `json:"caFile,omitempty"`
	OAuth   *OAuth            `json:"oauth,omitempty"`

	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Expand  bool              `json:"expand,omitempty"` // fill variables in Command, Args and Cwd too

	// InheritCwd starts the child, and its relative Command and Cwd, in the relay's own
	// folder rather than the file's.
	InheritCwd bool `json:"inheritCwd,omitempty"`

	// Warnings says what a client's entry had that is left out.
	Warnings []string `json:"-"`

	dir string // of the file that it came from

	// Under --url-env, URL only refers to that variable, and host is all that is shown of it.
	urlEnv, host string
}

// NamesServer is false for a config that is only a policy.
func (u Upstream) NamesServer() bool { return u.Demo || u.URL != "" || u.Command != "" }

// Source is where a header's value comes from: one of Env, Command and File, or
// else Text, which a file writes as a plain string.
type Source struct {
	Text    string   `json:"-"`
	Env     string   `json:"env,omitempty"`
	Command []string `json:"command,omitempty"`
	File    string   `json:"file,omitempty"`
	Prefix  string   `json:"prefix,omitempty"`
}

// sourceObject is a Source without its methods.
type sourceObject Source

// kinds counts the places that the value is to come from.
func (s Source) kinds() int { return min(len(s.Env), 1) + min(len(s.Command), 1) + min(len(s.File), 1) }

// UnmarshalJSON reads a string or an object.
func (s *Source) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &s.Text)
	}
	if err := json.Unmarshal(data, (*sourceObject)(s)); err != nil {
		return err
	}
	if s.kinds() != 1 {
		return errors.New(`a header needs exactly one of "env", "command" and "file"`)
	}
	return nil
}

// kind returns the transport, named or inferred.
func (u Upstream) kind() string {
	switch {
	case u.Demo:
		return "demo"
	case u.Command != "":
		return cmp.Or(u.Transport, "stdio")
	}
	return cmp.Or(u.Transport, "http")
}

// Name says which server this is, with nothing that could be a secret.
func (u Upstream) Name() string {
	if u.urlEnv != "" {
		return u.host
	}
	if u.URL == "" {
		return filepath.Base(cmp.Or(u.Command, "demo"))
	}
	name := regexp.MustCompile(`^\w+://([^/]*@)?|[?#].*`).ReplaceAllString(u.URL, "")
	if host, path, hasPath := strings.Cut(name, "/"); hasPath {
		return host + "/" + secret.Hide(path)
	}
	return name
}

// check refuses settings that contradict each other or would be ignored.
func (u Upstream) check() error {
	remote := u.URL != "" || len(u.Headers) > 0 || u.CAFile != "" || u.OAuth != nil
	local := u.Command != "" || len(u.Args) > 0 || u.Cwd != "" || len(u.Env) > 0 || u.Expand || u.InheritCwd
	switch kind := u.kind(); {
	case u.Transport != "" && u.Transport != "http" && u.Transport != "sse" && u.Transport != "stdio":
		return text.Errorf("unknown transport %q", u.Transport).WithHint("the transports are http, sse and stdio")
	case u.Demo && (remote || local || u.Transport != ""):
		return text.Errorf("--demo takes no other upstream settings").WithHint("drop --demo to use a real server")
	case u.Demo:
	case !u.NamesServer():
		return text.Errorf("no server is named").WithHint(waysToNameAServer)
	case u.URL != "" && u.Command != "":
		return text.Errorf("both a URL and a command are given").WithHint("a relay has one upstream; run one for each server")
	case (kind == "stdio") != (u.Command != ""):
		return text.Errorf("transport %s does not fit the server that is named", kind).
			WithHint("stdio goes with a command, and http and sse with a URL")
	case kind == "stdio" && remote:
		return text.Errorf("headers, a CA file and OAuth need a URL, not a command").
			WithHint("to give a child a secret, use --stdio-env; for an entry that runs the relay, pass its --config in place of --from")
	case kind != "stdio" && local:
		return text.Errorf("args, cwd and env need a command, not a URL").
			WithHint("to give an HTTP server a secret, use --header-env")
	}
	return u.checkRemote()
}

// OAuth says how to sign in. The zero value lets the server decide everything.
type OAuth struct {
	ClientID        string `json:"clientId,omitempty"`
	ClientSecretEnv string `json:"clientSecretEnv,omitempty"`
	Scope           string `json:"scope,omitempty"`
	Port            int    `json:"port,omitempty"`
	Grant           string `json:"grant,omitempty"`
	RedirectURI     string `json:"redirectUri,omitempty"`

	// Optional is for a server that may want no sign-in. A header named like a key then takes
	// OAuth's place, and what would bar a sign-in is an error only once the server asks for one.
	Optional bool `json:"optional,omitempty"`

	// Params are extra parameters for the issuer, such as audience.
	Params map[string]string `json:"params,omitempty"`
}
