//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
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

// checkFlags are the flags that only check has.
type checkFlags struct {
	tools, args          *[]string
	skip                 []string
	asJSON, all, offline bool
}

func (f *checkFlags) newSet() *flag.FlagSet {
	set := app.NewFlagSet("check")
	f.tools, f.args = app.EveryValue(set, "tool"), app.EveryValue(set, "args")
	app.Names(set, "skip", &f.skip)
	set.BoolVar(&f.asJSON, "json", false, "")
	set.BoolVar(&f.all, "all", false, "")
	set.BoolVar(&f.offline, "offline", false, "")
	return set
}

func (f *checkFlags) check() error {
	const hint = "check judges one call; run it once for each"
	switch tools := *f.tools; {
	case len(tools) > 1:
		return text.Errorf("--tool is given twice").WithHint(hint)
	case len(*f.args) > 1:
		return text.Errorf("--args is given twice").WithHint(hint)
	case tools == nil && *f.args != nil, tools != nil && tools[0] == "":
		return text.Errorf("check needs --tool to judge a call").WithHint("give a name that `list` prints")
	case tools != nil && (f.all || f.offline):
		return text.Errorf("--tool contradicts --all and --offline").WithHint(`pick a server with --server NAME, or put the call among the config's "tests"`)
	case f.skip != nil && !f.all:
		return text.Errorf("--skip needs --all").WithHint("it leaves entries of the --from file out")
	}
	return nil
}

// Check checks a config or a whole project, or says whether one call would pass.
func Check(ctx context.Context, a *app.App, args []string) error {
	flags := new(checkFlags)
	c, err := a.Parse(flags.newSet(), args)
	if err = cmp.Or(err, flags.check()); err != nil {
		return app.Usage(err)
	}
	if flags.all {
		return verifyAll(ctx, a, flags, c)
	}
	s := app.OpenServer(a, c)
	if *flags.tools != nil {
		return checkCall(ctx, s, flags)
	}
	v := &verification{server: s, flags: flags}
	if err := v.run(ctx); err != nil {
		return err
	}
	return conclude(a, flags, v, v)
}

// checkCall opens no audit log, since nothing is called.
func checkCall(ctx context.Context, s *app.Server, flags *checkFlags) (err error) {
	call := gate.Call{Name: (*flags.tools)[0], NameOnly: *flags.args == nil, Wait: gate.LastWalk}
	if !call.NameOnly {
		call.Arguments, err = readArguments((*flags.args)[0])
	}
	if err = cmp.Or(app.Usage(err), app.Refused(s.Config.Unseen)); err != nil {
		return err
	}
	if err := s.LookPinned(ctx); s.Found == nil {
		return err
	}
	found, judge := s.Found, gate.New(s.Setup.Filter)
	judge.Fill(found.Catalog, nil)
	decision := judge.Judge(call, gate.Stamp{})
	outcome := ruling{Tool: call.Name, Allowed: decision.Outcome == gate.Allow, Rule: decision.Rule}
	var refusal error
	if outcome.Note = noteOn(call.Name, found.Verdicts); !outcome.Allowed {
		outcome.Message, refusal = decision.Explain(call.Name), app.Refused(app.ErrReported)
	}
	if decision.Violation != nil {
		outcome.Argument = decision.Violation.Argument
	}
	if flags.asJSON {
		return cmp.Or(s.PrintJSON(outcome), refusal)
	}
	return cmp.Or(s.Print(outcome.lines(found.Verdicts, call.NameOnly)), refusal)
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
	var details string
	line := func(label, words string) {
		if words != "" {
			details += "  " + label + ": " + text.Escape(words) + "\n"
		}
	}
	line("rule", r.Rule)
	line("note", r.Note)
	if !r.Allowed {
		line("the model is told", r.Message)
		return "refused: " + text.Escape(r.Tool) + "\n" + details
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
	return "allowed: " + text.Escape(r.Tool) + "\n" + details
}
