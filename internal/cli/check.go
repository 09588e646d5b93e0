package cli

import (
	"context"
	"encoding/json"
	"flag"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// ruling is the output of check.
type ruling struct {
	Tool     string `json:"tool"`
	Allowed  bool   `json:"allowed"`
	Rule     string `json:"rule,omitempty"`
	Argument string `json:"argument,omitempty"`
	Message  string `json:"message,omitempty"`
}

func (a *app) check(ctx context.Context, args []string) error {
	set := newFlagSet("check")
	tool, written, asJSON := set.String("tool", "", ""), set.String("args", "", ""), set.Bool("json", false, "")
	c, err := a.parse(set, args)
	if err != nil {
		return err
	}
	call := gate.Call{Name: *tool, NameOnly: !isSet(set, "args"), Wait: gate.LastWalk}
	if *tool == "" {
		return withCode(exitUsage, text.Errorf("check needs --tool").WithHint("give a name that `list` prints"))
	}
	if !call.NameOnly {
		if call.Arguments, err = readArguments(*written); err != nil {
			return withCode(exitUsage, err)
		}
	}
	s, err := a.resolveWithPins(ctx, c) // with no audit log: nothing is called
	if err != nil {
		return err
	}
	found, err := a.survey(ctx, s)
	if err != nil {
		return err
	}
	judge := gate.New(s.filter)
	judge.Fill(found.Catalog, nil)
	decision := judge.Judge(call, gate.Stamp{})
	outcome := ruling{Tool: call.Name, Allowed: decision.Outcome == gate.Allow, Rule: decision.Rule}
	if !outcome.Allowed {
		outcome.Message = decision.Explain(call.Name)
	}
	if decision.Violation != nil {
		outcome.Argument = decision.Violation.Argument
	}
	if *asJSON {
		err = a.printJSON(outcome)
	} else {
		err = a.print(outcome.lines(decision, call.NameOnly))
	}
	if err == nil && !outcome.Allowed {
		err = withCode(exitPolicy, errReported)
	}
	return err
}

func isSet(set *flag.FlagSet, name string) (found bool) {
	set.Visit(func(f *flag.Flag) { found = found || f.Name == name })
	return found
}

// readArguments takes the arguments through a frame, as the proxy would get them.
func readArguments(written string) (jsonrpc.Value, error) {
	const hint = `quote it for the shell, as in --args '{"path": "docs/a.md"}'`
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(written), &raw); err != nil {
		return nil, text.Errorf("--args is not JSON: %w", err).WithHint(hint)
	}
	if !utf8.Valid(raw) {
		return nil, text.Errorf("--args is not UTF-8").WithHint("check the encoding of the terminal or script")
	}
	params := jsonrpc.Value("{}").Replace("arguments", jsonrpc.Value(raw))
	m, err := jsonrpc.Parse(jsonrpc.NewRequest(jsonrpc.Value("1"), mcp.Call, params).Raw)
	return m.Params.Get("arguments"), err
}

func (r ruling) lines(decision gate.Decision, nameOnly bool) string {
	out := "allowed: "
	if !r.Allowed {
		out = "refused: "
	}
	out += text.Escape(r.Tool) + "\n"
	line := func(label, words string) { out += "  " + label + ": " + text.Escape(words) + "\n" }
	if r.Rule != "" {
		line("rule", r.Rule)
	}
	if !r.Allowed {
		line("the model is told", r.Message)
		return out
	}
	met := "meets"
	if nameOnly {
		met = "a call must also meet"
	}
	for _, restriction := range decision.Restrictions {
		for _, c := range restriction.Conditions() {
			line(met, c.Label)
		}
	}
	if r.Rule == "" && decision.Restrictions == nil {
		line("rule", "none applies")
	}
	return out
}
