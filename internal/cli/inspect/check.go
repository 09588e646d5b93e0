//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// ruling is the output of check.
type ruling struct {
	Tool     string `json:"tool"`
	Allowed  bool   `json:"allowed"`
	Rule     string `json:"rule,omitempty"`
	Argument string `json:"argument,omitempty"`
	Message  string `json:"message,omitempty"`
	Note     string `json:"note,omitempty"`
}

// checking is one run of check.
type checking struct {
	*command
	tools, args []string
	offline     bool
}

// Check checks a config or a whole project, or says whether one call would pass.
func Check(ctx context.Context, a *app.App, args []string) error {
	c := &checking{command: newCommand(a, "check")}
	c.everyValue("tool", &c.tools)
	c.everyValue("args", &c.args)
	app.Names(c.flags, "skip", &c.skip)
	c.flags.BoolVar(&c.offline, "offline", false, "")
	if err := c.open(args, c.checkFlags); err != nil {
		return err
	}
	if c.tools == nil {
		return c.verify(ctx)
	}
	return c.checkCall(ctx)
}

func (c *checking) checkFlags() error {
	const hint = "check judges one call; run it once for each"
	switch tools := c.tools; {
	case len(tools) > 1:
		return text.Error("--tool is given twice", hint)
	case len(c.args) > 1:
		return text.Error("--args is given twice", hint)
	case len(c.args) > len(tools), slices.Contains(tools, ""):
		return text.Error("check needs --tool to judge a call", "give a name that `list` prints")
	case tools != nil && c.all, tools != nil && c.offline:
		return text.Error("--tool contradicts --all and --offline", `pick a server with --server NAME, or put the call among the config's "tests"`)
	case c.skip != nil && !c.all:
		return text.Error("--skip needs --all", "it leaves entries of the --from file out")
	}
	return nil
}

// checkCall opens no audit log, since nothing is called.
func (c *checking) checkCall(ctx context.Context) (err error) {
	s := c.Servers[0]
	call := gate.Call{Name: c.tools[0], NameOnly: c.args == nil, Wait: gate.LastWalk}
	if !call.NameOnly {
		call.Arguments, err = readArguments(c.args[0])
	}
	if err = cmp.Or(err, app.Refused(s.Unseen)); err != nil {
		return err
	}
	if err := s.LookPinned(ctx); s.Survey == nil {
		return err
	}
	judge := gate.New(s.Setup.Filter)
	judge.Fill(s.Catalog, nil)
	decision := judge.Judge(call, gate.Stamp{})
	named := byName(s.Verdicts)
	r := ruling{Tool: call.Name, Allowed: decision.Outcome == gate.Allow, Rule: decision.Rule, Note: noteOn(call.Name, named)}
	heading := "allowed"
	if !r.Allowed {
		heading, r.Message, err = "refused", decision.Explain(call.Name), app.Refused(app.ErrReported)
	}
	if decision.Violation != nil {
		r.Argument = decision.Violation.Argument
	}
	c.results = append(c.results, r)
	c.Add("%s: %s", heading, r.Tool)
	c.detail("rule", r.Rule)
	c.detail("note", r.Note)
	c.detail("the model is told", r.Message)
	if r.Allowed {
		c.conditionsOn(named[r.Tool], r.Rule)
	}
	return cmp.Or(c.print(), err)
}

func (c *checking) detail(label, words string) {
	if words != "" {
		c.Add("  %s: %s", label, words)
	}
}

// conditionsOn prints those of a call that is allowed, by this rule or by none.
func (c *checking) conditionsOn(verdicts []match.Verdict, rule string) {
	met := "meets"
	if c.args == nil {
		met = "a call must also meet"
	}
	for _, v := range verdicts {
		for _, condition := range v.Restriction.Conditions() {
			rule = condition.Label
			c.detail(met, rule)
		}
	}
	if rule == "" {
		c.detail("rule", "none applies")
	}
}

// noteOn gives what the catalog adds to a decision on a name.
func noteOn(name string, named map[string][]match.Verdict) string {
	if named[name] != nil {
		return named[name][0].Reason
	}
	if nearest := text.Nearest(name, slices.Sorted(maps.Keys(named))); nearest != "" {
		return fmt.Sprintf("the server lists no such tool; the nearest name is %q", nearest)
	}
	return "the server lists no such tool"
}

// readArguments takes the arguments through a frame, as the proxy would get them.
func readArguments(written string) (jsonrpc.Value, error) {
	const hint = `quote it for the shell, as in --args '{"path": "docs/a.md"}'`
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(written), &raw); err != nil {
		return nil, text.Errorf("--args is not JSON: %w", err).WithHint(hint)
	}
	if !utf8.Valid(raw) {
		return nil, text.Error("--args is not UTF-8", "check the encoding of the terminal or script")
	}
	params := jsonrpc.Value("{}").Replace("arguments", jsonrpc.Value(raw))
	m, err := jsonrpc.Parse(jsonrpc.NewRequest(jsonrpc.Value("1"), mcp.Call, params).Raw)
	return m.Params.Get("arguments"), err
}
