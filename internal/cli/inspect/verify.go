//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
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

	server   *app.Server
	flags    *checkFlags
	filter   *match.Filter                 // offline, in place of the server
	drift    map[string]string             // how each tool differs from its pin
	declared map[string]members            // by tool, as far as a test has needed them
	guarded  map[*arguments.Condition]bool // those that refuse a test
	named    map[string][]match.Verdict    // the definitions of each tool
}

type failure struct {
	Kind    string `json:"kind"`
	Tool    string `json:"tool,omitempty"`
	Message string `json:"message"`
}

func (v *verification) fail(kind, tool, message string) {
	v.Failures = append(v.Failures, failure{kind, tool, v.server.Secrets.Redact(message)})
}

func verifyAll(ctx context.Context, a *app.App, flags *checkFlags, shared *config.Config) error {
	p, err := app.OpenProject(a, shared, flags.skip)
	if err != nil {
		return err
	}
	all := make([]*verification, len(p.Servers))
	var running sync.WaitGroup
	for i, s := range p.Servers {
		v := &verification{Name: s.Entry.Name, server: s, flags: flags}
		all[i] = v
		running.Go(func() {
			s.Failure = v.run(ctx)
			v.Error = s.Why()
		})
	}
	running.Wait()
	return cmp.Or(p.Outcome(), conclude(a, flags, map[string][]*verification{"servers": all}, all...))
}

// conclude prints a line for each failure and a total, or else whole as JSON.
func conclude(a *app.App, flags *checkFlags, whole any, all ...*verification) (refusal error) {
	var lines []string
	passed := 0
	for _, v := range all {
		passed += v.Passed
		for _, f := range append(v.Failures, failure{Message: v.Error}) {
			if parts := []string{v.Name, f.Kind, f.Tool, f.Message}; f.Message != "" {
				parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
				lines = append(lines, "FAIL "+text.Escape(strings.Join(parts, ": "))+"\n")
				refusal = app.Refused(app.ErrReported)
			}
		}
	}
	if flags.asJSON {
		return cmp.Or(a.PrintJSON(whole), refusal)
	}
	total := text.Plural(passed, "test") + " passed, " + text.Plural(len(lines), "failure")
	return cmp.Or(a.Print(strings.Join(lines, "")+total+"\n"), refusal)
}

// run returns an error only if the config could not be checked.
func (v *verification) run(ctx context.Context) error {
	s := v.server
	v.Failures, v.Untested = []failure{}, []string{}
	if s.Entry != nil && s.Entry.OverriddenIn != "" {
		v.fail("policy", "", s.Entry.OverriddenIn+" has an unfiltered entry of this name for this project, "+
			"which Claude Code runs instead; remove it with `claude mcp remove --scope local "+s.Entry.Name+"`")
	}
	// Alone, an entry may be the server of a policy that stands beside it.
	if s.Entry != nil && !s.Entry.RunsRelay() && (v.flags.all || s.Config.Pins == "" && s.Config.Tests == nil) {
		v.fail("policy", "", "the entry does not run the relay, so nothing filters its server")
		return nil
	}
	if s.Failure != nil {
		return s.Failure
	}
	var byClient []string // a stale name in the client's own lists is not the policy's mistake
	if s.Entry != nil {
		byClient = s.Config.ClientLabels(s.Entry)
	}
	s.Config.MayMatchNothing = slices.Concat(s.Config.MayMatchNothing, byClient)
	if s.Config.Unseen != nil {
		v.fail("policy", "", text.Sentence(s.Config.Unseen))
		return nil
	}
	if names := s.Config.UnlistedSecrets(); len(names) > 0 {
		v.fail("policy", "", `the relay is not told what to hide; after "proxy" in the entry's args, add "--secret-env", "`+
			strings.Join(names, ",")+`", and set any ${input:…} under that name in its env`)
	}
	if err := v.look(ctx); err != nil {
		return err
	}
	isClients := text.Set(byClient)
	excused := slices.DeleteFunc(s.Found.Idle(s.Config.MayMatchNothing), func(label string) bool { return isClients[label] })
	if len(excused) > 0 && !v.flags.offline {
		s.Log("mayMatchNothing excuses " + strings.Join(excused, ", "))
	}
	isStrict, _ := strconv.ParseBool(app.Given(s.Config.Set, "strict"))
	return v.runTests(isStrict)
}

// look finds the tools, and what is wrong with the policy and the pins. The rules are applied
// without the pins, so that drift cannot pass for a rule that hides a tool.
func (v *verification) look(ctx context.Context) error {
	s := v.server
	s.Config.Strict = false // each mistake is to be named, and not only the first
	pinned, err := app.LoadPins(s.Config)
	switch {
	case err != nil:
		return err
	case v.flags.offline:
		return v.lookOffline(pinned)
	}
	if err := s.Look(ctx, nil); s.Found == nil {
		return err
	}
	if pinned != nil {
		v.drift = Differences(s, pinned)
	}
	for _, name := range slices.Sorted(maps.Keys(v.drift)) {
		v.fail("drift", name, v.drift[name]+"; review it with `filter-mcp-tools pin --check`")
	}
	for _, mistake := range s.Found.Mistakes {
		v.fail("policy", "", mistake)
	}
	switch {
	case len(s.Found.Verdicts) == 0 && !s.Setup.Filter.Restricts(): // there is nothing to guard
	case s.Found.Err != nil:
		v.fail("policy", "", text.Sentence(s.Found.Err))
	case pinned == nil && len(s.Config.Tests) == 0:
		v.fail("policy", "", "the config has neither pins nor tests, so nothing would show that it has changed")
	}
	return nil
}

func (v *verification) lookOffline(pinned *match.Pins) (err error) {
	s := v.server
	if pinned == nil {
		return app.Usage(text.Errorf("--offline takes the tools from the pins, and there are none").
			WithHint(`set "pins" in the config, and run ` + "`filter-mcp-tools pin`"))
	}
	if v.filter, err = app.Compile(s.Config, match.Policy{}); err != nil {
		return err
	}
	s.Log("offline: drift, mistakes that need the whole catalog, and whether a hidden tool exists are not checked")
	s.Found = &app.Survey{Report: v.filter.Apply(pinned.Tools())}
	if len(s.Found.Kept()) == 0 && !s.Config.AllowEmpty {
		v.fail("policy", "", match.ErrNoneKept.Error())
	}
	return nil
}
