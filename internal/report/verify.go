//go:build !minimal

package report

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/arguments"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/pins"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/survey"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// verification is check without --tool, for one server. Its fields are the JSON output.
type verification struct {
	Name     string    `json:"name,omitempty"`
	Passed   int       `json:"passed"`
	Failures []failure `json:"failures"`
	Untested []string  `json:"untested"`
	Error    string    `json:"error,omitempty"`

	server  *survey.Server
	offline bool
	filter  *match.Filter
	drift   map[string]string // how each tool differs from its pin
	guarded map[string]bool   // the labels of the conditions that a test relies on
}

type failure struct {
	Kind    string `json:"kind"`
	Tool    string `json:"tool,omitempty"`
	Message string `json:"message"`
}

func (v *verification) fail(kind, tool, message string) {
	v.Failures = append(v.Failures, failure{kind, tool, v.server.Secrets.Redact(message)})
}

func verifyAll(ctx context.Context, a *command.App, flags *checkFlags, set *flag.FlagSet, shared *config.Config,
	args []string) error {
	skipped := strings.FieldsFunc(strings.Join(*flags.skip, ","), func(r rune) bool { return r == ',' })
	p, err := survey.OpenProject(a, set, shared, args, new(checkFlags).newSet, func(e *clientfile.Entry) string {
		switch {
		case slices.Contains(skipped, e.Name):
			return "it is skipped"
		case e.Disabled && e.Scope != "project": // Claude Code starts a disabled entry of .mcp.json
			return "it is disabled, and is not checked"
		}
		return ""
	})
	for i := 0; err == nil && i < len(skipped); i++ {
		if !slices.ContainsFunc(p.File.Entries, func(e *clientfile.Entry) bool { return e.Name == skipped[i] }) {
			err = text.Errorf("--skip names %q, which is no entry", skipped[i]).WithHint("correct or remove it")
		}
	}
	if err != nil {
		return command.Usage(err)
	}
	all := make([]*verification, len(p.Servers))
	var running sync.WaitGroup
	for i, s := range p.Servers {
		v := &verification{Name: s.Entry.Name, server: s, offline: flags.offline}
		all[i] = v
		running.Go(func() {
			if s.Failure = v.run(ctx, set); s.Failure != nil {
				v.Error = s.Secrets.Redact(s.Failure.Error())
			}
		})
	}
	running.Wait()
	err = conclude(a, all, map[string][]*verification{"servers": all}, flags.asJSON)
	return cmp.Or(p.Outcome(), err)
}

// conclude prints a line for each failure and a total, or else whole as JSON.
func conclude[T any](a *command.App, all []*verification, whole T, asJSON bool) (refusal error) {
	lines, passed, failed := "", 0, 0
	for _, v := range all {
		passed, failed = passed+v.Passed, failed+len(v.Failures)+min(len(v.Error), 1)
		for _, f := range v.Failures {
			place := slices.DeleteFunc([]string{v.Name, f.Kind, f.Tool, f.Message}, func(part string) bool { return part == "" })
			lines += "FAIL " + text.Escape(strings.Join(place, ": ")) + "\n"
		}
	}
	if failed > 0 {
		refusal = command.Refused(command.ErrReported)
	}
	if asJSON {
		return cmp.Or(a.PrintJSON(whole), refusal)
	}
	return cmp.Or(a.Print(lines+text.Plural(passed, "test")+" passed, "+text.Plural(failed, "failure")+"\n"), refusal)
}

// run returns an error only if the config could not be checked.
func (v *verification) run(ctx context.Context, set *flag.FlagSet) error {
	s := v.server
	v.Failures, v.Untested, v.guarded = []failure{}, []string{}, map[string]bool{}
	// Alone, an entry may be the server of a policy that stands beside it.
	if e := s.Entry; e != nil && !e.RunsRelay() && (v.Name != "" || s.Config.Pins == "" && s.Config.Tests == nil) {
		v.fail("policy", "", "the entry does not run the relay, so nothing filters its server")
		return nil
	}
	if s.Failure != nil {
		return s.Failure
	}
	excused := s.Config.MayMatchNothing
	if e := s.Entry; e != nil { // a stale name in the client's own lists is not the policy's mistake
		for _, name := range slices.Concat(e.Include, e.Exclude) {
			s.Config.MayMatchNothing = append(s.Config.MayMatchNothing, "include:"+name, "exclude:"+name, "excludeGlob:"+name)
		}
	}
	beside := len(s.Config.MayMatchNothing)
	if err := s.SeeThrough(set); err != nil || s.Unseen != nil {
		if err == nil {
			v.fail("policy", "", text.Sentence(s.Unseen))
		}
		return err
	}
	excused = slices.Concat(excused, s.Config.MayMatchNothing[:len(s.Config.MayMatchNothing)-beside])
	if err := v.look(ctx); err != nil {
		return err
	}
	for i, test := range s.Config.Tests {
		call, err := s.Config.ArgumentsOf(test)
		if err != nil {
			return command.Usage(fmt.Errorf("test %d: %w", i+1, err))
		}
		if fault := v.try(test, call); fault != "" {
			v.fail("test", test.Tool, fmt.Sprintf("test %d expects %q, but %s", i+1, test.Expect, fault))
		} else {
			v.Passed++
		}
	}
	v.reviewGuards(command.Given(set, "strict") == "true")
	if excused = slices.DeleteFunc(excused, s.Found.Matches); len(excused) > 0 {
		s.Log("mayMatchNothing excuses " + strings.Join(excused, ", "))
	}
	return nil
}

// look finds the tools, and what is wrong with the policy and the pins. The rules are applied
// without the pins, so that drift cannot pass for a rule that hides a tool.
func (v *verification) look(ctx context.Context) error {
	s := v.server
	pinned, err := command.LoadPins(s.Config)
	if s.Config.Strict = false; err == nil { // each mistake is to be named, and not only the first
		v.filter, err = command.Compile(s.Config, match.Policy{})
	}
	switch {
	case err != nil:
		return err
	case v.offline && pinned == nil:
		return command.Usage(text.Errorf("--offline takes the tools from the pins, and there are none").
			WithHint(`set "pins" in the config, and run ` + "`filter-mcp-tools pin`"))
	case v.offline:
		s.Found = &survey.Survey{Report: v.filter.Apply(pinned.Tools())}
		s.Refilter()
		s.Log("offline: drift, mistakes that need the whole catalog, and whether a hidden tool exists are not checked")
		return nil
	}
	if err := s.Look(ctx, nil); s.Found == nil {
		return err
	}
	if pinned != nil {
		v.drift = pins.Differences(s, pinned)
	}
	for _, name := range slices.Sorted(maps.Keys(v.drift)) {
		v.fail("drift", name, v.drift[name]+"; review it with `filter-mcp-tools pin --check`")
	}
	for _, mistake := range s.Found.Mistakes {
		v.fail("policy", "", mistake)
	}
	switch {
	case len(s.Found.Verdicts) == 0 && !v.filter.Restricts(): // there is nothing to guard
	case s.Found.Err != nil:
		v.fail("policy", "", text.Sentence(s.Found.Err))
	case pinned == nil && len(s.Config.Tests) == 0:
		v.fail("policy", "", "the config has neither pins nor tests, so nothing would show that it has changed")
	}
	return nil
}

// try returns "" if a test passes for the right reason, and otherwise what is so instead.
func (v *verification) try(test config.Test, call jsonrpc.Value) string {
	named := slices.DeleteFunc(slices.Clone(v.server.Found.Verdicts), func(tool match.Verdict) bool { return tool.Name != test.Tool })
	isHidden := test.Expect == "hidden"
	switch {
	case v.drift[test.Tool] != "":
		return v.drift[test.Tool]
	case len(named) == 0 && !v.offline:
		return noteOn(test.Tool, v.server.Found.Verdicts)
	case len(named) == 0 && !isHidden:
		return "the tool is not pinned"
	case len(named) == 0:
		// Its marks and schema are not known, so any rule that covers it could hide it.
		guess := v.filter.Apply([]match.Tool{{Name: test.Tool}})
		if guess.Verdicts[0].Kept && !slices.ContainsFunc(guess.Arguments, func(c match.ArgumentCount) bool { return c.Matches > 0 }) {
			return "no rule could hide the tool"
		}
		return ""
	case isHidden && named[0].Kept:
		return "the tool is kept"
	case !named[0].Kept && (!isHidden || slices.Contains([]string{"invalidName", "duplicateName", gate.InvalidHeaderMark}, named[0].Rule)):
		return "the tool is hidden by " + named[0].Rule
	case isHidden, call == nil && test.Expect == "allowed":
		return ""
	}
	declared := map[string]bool{}
	for _, name := range slices.Concat(arguments.AddedByClients, v.server.Config.Filter.ExtraArguments) {
		declared[name] = true
	}
	var violations []*arguments.Violation
	for _, tool := range named {
		violations = append(violations, tool.Restriction.Violations(call)...)
		for _, a := range arguments.ReadSchema(tool.Definition).Arguments() {
			declared[a.Name], declared[a.Holder+"."] = true, true
		}
	}
	if key := undeclaredKey(call, "", declared); key != "" {
		return fmt.Sprintf("the tool has no argument %q", key)
	}
	return v.judge(test, violations)
}

// undeclaredKey finds a typo, which could have a test refused for lacking the argument that it
// meant to give. In declared, NAME. says that the members of NAME are known.
func undeclaredKey(value jsonrpc.Value, prefix string, declared map[string]bool) (found string) {
	for element := range value.Elements() {
		found = cmp.Or(found, undeclaredKey(element, prefix, declared))
	}
	for key, member := range value.Members() {
		name, _ := key.Text()
		if !declared[prefix+name] && (prefix == "" || declared[prefix] && !declared[prefix+"*"]) {
			return prefix + name
		}
		found = cmp.Or(found, undeclaredKey(member, prefix+name+".", declared))
	}
	return found
}

var index = regexp.MustCompile(`\[\d+\]`)

// judge holds the refusals of a kept tool's call against what a test expects.
func (v *verification) judge(test config.Test, violations []*arguments.Violation) string {
	isRefused := false
	for _, violation := range violations {
		if test.Expect == "allowed" || strings.HasPrefix(violation.Rule, "arguments:") {
			return violation.Rule + " refuses the call: " + violation.Message
		}
		// A test may name the place, with or without its indexes, or the name that the rule has.
		place := violation.Argument
		names := []string{place, index.ReplaceAllString(place, "")}
		if slices.Contains(names, test.Argument) || strings.HasSuffix(violation.Rule, ":"+test.Argument) ||
			strings.Contains(violation.Message, strconv.Quote(test.Argument)+" must") {
			isRefused, v.guarded[violation.Rule] = true, true
		}
	}
	if test.Expect == "refused" && !isRefused {
		return fmt.Sprintf("no rule on %q refuses the call", test.Argument)
	}
	return ""
}

// reviewGuards names the conditions that could be deleted with no test failing.
func (v *verification) reviewGuards(isStrict bool) {
	for _, tool := range v.server.Found.Kept() {
		for _, label := range labels(tool.Restriction.Conditions()) {
			if !v.guarded[label] && !slices.Contains(v.Untested, label) {
				v.Untested = append(v.Untested, label)
			}
		}
	}
	for _, label := range v.Untested {
		if message := "rule " + label + " refuses no test, so nothing guards it"; isStrict {
			v.fail("policy", "", message)
		} else {
			v.server.Log("warning: " + message)
		}
	}
}
