//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// verification is check without --tool, for one server. Its fields are the JSON output.
type verification struct {
	Name     string    `json:"name,omitempty"`
	Passed   int       `json:"passed"`
	Failures []failure `json:"failures"`
	Untested []string  `json:"untested"`
	Error    string    `json:"error,omitempty"`

	*app.Server `json:"-"`
	checking    *checking
	filter      *match.Filter                 // offline, in place of the server
	drift       map[string]bool               // the tools that differ from their pins
	declared    map[string]members            // by tool, as far as a test has needed them
	guarded     map[*arguments.Condition]bool // those that refuse a test
	named       map[string][]match.Verdict    // the definitions of each tool
}

type failure struct {
	Kind    string `json:"kind"`
	Tool    string `json:"tool,omitempty"`
	Message string `json:"message"`
}

func (v *verification) fail(kind, tool, message string) {
	v.Failures = append(v.Failures, failure{kind, tool, v.Secrets.Redact(message)})
}

func (v *verification) mistake(message string) { v.fail("policy", "", message) }

// verify prints a line for each failure of each server, and a total.
func (c *checking) verify(ctx context.Context) (refusal error) {
	var all []*verification
	var running sync.WaitGroup
	for _, s := range c.Servers {
		v := &verification{
			Name: c.nameOf(s), Failures: []failure{}, Untested: []string{}, Server: s, checking: c,
			drift: map[string]bool{}, declared: map[string]members{}, guarded: map[*arguments.Condition]bool{},
		}
		all, c.results = append(all, v), append(c.results, v)
		running.Go(func() { s.Failure = v.run(ctx) })
	}
	running.Wait()
	outcome := c.outcome()
	if outcome != nil && !c.all {
		return outcome
	}
	passed, failed := 0, 0
	for _, v := range all {
		passed, v.Error = passed+v.Passed, v.Why()
		for _, f := range append(v.Failures, failure{Message: v.Error}) {
			if f.Message != "" {
				parts := text.Without([]string{v.Name, f.Kind, f.Tool, f.Message}, "")
				c.Add("FAIL %s", strings.Join(parts, ": "))
				failed, refusal = failed+1, app.Refused(app.ErrReported)
			}
		}
	}
	c.Add("%s passed, %s", text.Plural(passed, "test"), text.Plural(failed, "failure"))
	return cmp.Or(outcome, c.print(), refusal)
}

// run returns an error only if the config could not be checked.
func (v *verification) run(ctx context.Context) error {
	e := v.Entry
	if e != nil && e.OverriddenIn != "" {
		v.mistake(fmt.Sprintf("%s has an unfiltered entry of this name for this project, "+
			"which Claude Code runs instead; remove it with `claude mcp remove --scope local %s`", e.OverriddenIn, e.Name))
	}
	// Alone, an entry may be the server of a policy that stands beside it.
	hasNoPolicy := v.Config != nil && v.Pins == "" && v.Tests == nil
	needsRelay := v.checking.all || hasNoPolicy
	if e != nil && !e.RunsRelay() && needsRelay {
		v.mistake("the entry does not run the relay, so nothing filters its server")
		return nil
	}
	if v.Failure != nil {
		return v.Failure
	}
	var byClient []string // a stale name in the client's own lists is not the policy's mistake
	if e != nil {
		byClient = v.ClientLabels(e)
	}
	v.MayMatchNothing = slices.Concat(v.MayMatchNothing, byClient)
	if v.Unseen != nil {
		v.mistake(text.Sentence(v.Unseen))
		return nil
	}
	if names := v.UnlistedSecrets(); len(names) > 0 {
		v.mistake(`the relay is not told what to hide; after "proxy" in the entry's args, add "--secret-env", "` +
			strings.Join(names, ",") + `", and set any ${input:…} under that name in its env`)
	}
	if err := v.look(ctx); err != nil {
		return err
	}
	excused := text.Without(v.Idle(v.MayMatchNothing), byClient...)
	if excused != nil && !v.checking.offline {
		v.Log("mayMatchNothing excuses " + strings.Join(excused, ", "))
	}
	return v.runTests()
}

// look finds the tools, and what is wrong with the policy and the pins. The rules are applied
// without the pins, so that drift cannot pass for a rule that hides a tool.
func (v *verification) look(ctx context.Context) error {
	v.Strict = false // each mistake is to be named, and not only the first
	pinned, err := app.LoadPins(v.Config)
	if err != nil {
		return err
	}
	if v.checking.offline {
		return v.lookOffline(pinned)
	}
	if err := v.Look(ctx, nil); v.Survey == nil {
		return err
	}
	if pinned != nil {
		v.findDrift(pinned)
	}
	for _, mistake := range v.Mistakes {
		v.mistake(mistake)
	}
	switch {
	case len(v.Verdicts) == 0 && !v.Setup.Filter.Restricts(): // there is nothing to guard
	case v.Err != nil:
		v.mistake(text.Sentence(v.Err))
	case pinned == nil && len(v.Tests) == 0:
		v.mistake("the config has neither pins nor tests, so nothing would show that it has changed")
	}
	return nil
}

// findDrift passes a pinned tool that the rules now hide, if it still matches its pin.
func (v *verification) findDrift(pinned *match.Pins) {
	isPinned := map[string]bool{}
	for _, tool := range pinned.Tools() {
		isPinned[tool.Name] = true
	}
	compared := slices.DeleteFunc(slices.Clone(v.Verdicts), func(t match.Verdict) bool {
		return !t.Kept && !t.HiddenBeside && !isPinned[t.Name]
	})
	now, changed := ToPin(v.Server, compared, pinned)
	for _, d := range findDrift(pinned, match.NewPins("", now), changed) {
		how := "it differs from its pin in " + cmp.Or(text.NameList(fieldsOf(d)), "its definition")
		if d.Added {
			how = "it is new, and has no pin"
		} else if d.Gone {
			how = "it is pinned, but the server no longer lists it"
		}
		v.drift[d.Name] = true
		v.fail("drift", d.Name, how+"; review it with `filter-mcp-tools pin --check`")
	}
}

func (v *verification) lookOffline(pinned *match.Pins) (err error) {
	if pinned == nil {
		return text.Error("--offline takes the tools from the pins, and there are none",
			"set \"pins\" in the config, and run `filter-mcp-tools pin`")
	}
	if v.filter, err = app.Compile(v.Config, match.Policy{}); err != nil {
		return err
	}
	v.Log("offline: drift, mistakes that need the whole catalog, and whether a hidden tool exists are not checked")
	v.Survey = &app.Survey{Report: v.filter.Apply(pinned.Tools())}
	if len(v.Kept()) == 0 && !v.AllowEmpty {
		v.mistake(match.ErrNoneKept.Error())
	}
	return nil
}
