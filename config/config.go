// Package config reads what a user asks for, from flags and files, and resolves
// the secrets that it refers to.
package config

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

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
	case !slices.Contains([]string{"allowed", "refused", "hidden"}, t.Expect):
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

	// Under --url-env, URL only refers to that variable, and Host is all that is shown of it.
	URLEnv, Host string `json:"-"`
}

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

// hasRemoteSettings reports whether anything is set that goes only with a URL.
func (u Upstream) hasRemoteSettings() bool {
	return u.URL != "" || len(u.Headers) > 0 || u.CAFile != "" || u.OAuth != nil
}

var errNoServer = text.Error("no server is named", waysToNameAServer)
