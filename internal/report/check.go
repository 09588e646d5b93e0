//go:build !minimal

package report

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/survey"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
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

// Check says whether a call would pass.
func Check(ctx context.Context, a *command.App, args []string) error {
	set := command.NewFlagSet("check")
	tools, written, asJSON := command.EveryValue(set, "tool"), command.EveryValue(set, "args"), set.Bool("json", false, "")
	c, err := a.Parse(set, args)
	if err != nil {
		return err
	}
	call, err := callToCheck(*tools, *written)
	if err != nil {
		return command.Usage(err)
	}
	s, err := a.ResolveWithPins(ctx, c) // with no audit log: nothing is called
	if err != nil {
		return err
	}
	found, err := survey.Take(ctx, a, s)
	if err != nil {
		return err
	}
	judge := gate.New(s.Filter)
	judge.Fill(found.Catalog, nil)
	decision := judge.Judge(call, gate.Stamp{})
	outcome := ruling{Tool: call.Name, Allowed: decision.Outcome == gate.Allow, Rule: decision.Rule}
	var refusal error
	if outcome.Note = noteOn(call.Name, found.Verdicts); !outcome.Allowed {
		outcome.Message, refusal = decision.Explain(call.Name), command.Refused(command.ErrReported)
	}
	if decision.Violation != nil {
		outcome.Argument = decision.Violation.Argument
	}
	if *asJSON {
		return cmp.Or(a.PrintJSON(outcome), refusal)
	}
	return cmp.Or(a.Print(outcome.lines(found.Verdicts, call.NameOnly)), refusal)
}

// noteOn gives what the catalog adds to a decision on a name.
func noteOn(name string, verdicts []match.Verdict) string {
	var names []string
	for _, v := range verdicts {
		if v.Name == name {
			return v.Reason
		}
		names = append(names, v.Name)
	}
	if nearest := text.Nearest(name, names); nearest != "" {
		return fmt.Sprintf("the server lists no such tool; the nearest name is %q", nearest)
	}
	return "the server lists no such tool"
}

// callToCheck makes a call of the values of --tool and --args.
func callToCheck(tools, written []string) (call gate.Call, err error) {
	const hint = "check judges one call; run it once for each"
	switch {
	case len(tools) > 1:
		return call, text.Errorf("--tool is given twice").WithHint(hint)
	case len(written) > 1:
		return call, text.Errorf("--args is given twice").WithHint(hint)
	case len(tools) == 0 || tools[0] == "":
		return call, text.Errorf("check needs --tool").WithHint("give a name that `list` prints")
	}
	call = gate.Call{Name: tools[0], NameOnly: len(written) == 0, Wait: gate.LastWalk}
	if !call.NameOnly {
		call.Arguments, err = readArguments(written[0])
	}
	return call, err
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

func (r ruling) lines(verdicts []match.Verdict, nameOnly bool) string {
	out := "allowed: "
	if !r.Allowed {
		out = "refused: "
	}
	out += text.Escape(r.Tool) + "\n"
	line := func(label, words string) { out += "  " + label + ": " + text.Escape(words) + "\n" }
	if r.Rule != "" {
		line("rule", r.Rule)
	}
	if r.Note != "" {
		line("note", r.Note)
	}
	if !r.Allowed {
		line("the model is told", r.Message)
		return out
	}
	met := "meets"
	if nameOnly {
		met = "a call must also meet"
	}
	isNarrowed := false
	for _, v := range slices.DeleteFunc(verdicts, func(v match.Verdict) bool { return v.Name != r.Tool }) {
		for _, c := range v.Restriction.Conditions() {
			line(met, c.Label)
			isNarrowed = true
		}
	}
	if r.Rule == "" && !isNarrowed {
		line("rule", "none applies")
	}
	return out
}
