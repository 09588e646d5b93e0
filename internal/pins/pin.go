//go:build !minimal

// Package pins is the pin command: it records definitions, and shows how they have drifted.
package pins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/survey"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// review is one run of pin: its flags, and a server's kept tools beside its pins.
type review struct {
	*command.App
	check, asJSON bool
	globs         []*match.Filter // of --accept, one for each of patterns
	patterns      []string

	path   string
	found  *survey.Survey
	kept   []match.Tool
	old    *match.Pins // nil if there is no file yet
	now    *match.Pins
	drifts []match.Drift
	hidden []string // the tools that differ only in that the rules hide them
	report *sheet.Sheet
}

// Pin records the kept tools, or compares them with their pins.
func Pin(ctx context.Context, a *command.App, args []string) error {
	r := &review{App: a}
	c, err := r.parse(args)
	if err != nil {
		return command.Usage(err)
	}
	if err := r.ask(ctx, c); err != nil {
		return err
	}
	refusal := r.found.Err
	if r.check && len(r.drifts) > 0 {
		refusal = cmp.Or(refusal, text.Errorf("%s", r.cause()).
			WithHint("review the differences, then accept them with `filter-mcp-tools pin`, or some with --accept GLOB"))
	}
	if r.asJSON {
		return cmp.Or(a.PrintJSON(summarizeDrift(r.drifts)), command.Refused(refusal))
	}
	r.report = sheet.For(a.Stdout)
	if r.globs == nil {
		r.printDrift(r.drifts)
	}
	switch tools, path := text.Plural(len(r.kept), "tool"), text.Escape(r.path); {
	case refusal != nil: // nothing is saved
	case r.check:
		r.report.Line(sheet.Plain, fmt.Sprintf("No drift from %s in %s.", path, tools))
	case r.globs != nil:
		err = r.accept()
	default:
		err = config.SavePins(r.path, r.now)
		r.report.Line(sheet.Plain, fmt.Sprintf("Pinned %s in %s.", tools, path))
	}
	if err != nil {
		return command.Usage(err)
	}
	return cmp.Or(a.Print(r.report.String()), command.Refused(refusal))
}

// cause says whether the server or the rules have changed.
func (r *review) cause() string {
	differ := "the server's tools differ from " + r.path
	hide := "the rules hide " + text.Plural(len(r.hidden), "pinned tool") + ": " + sheet.NameList(r.hidden)
	switch len(r.hidden) {
	case 0:
		return differ
	case len(r.drifts):
		return hide
	}
	return differ + ", and " + hide
}

func (r *review) parse(args []string) (*config.Config, error) {
	set := command.NewFlagSet("pin")
	set.BoolVar(&r.check, "check", false, "")
	set.BoolVar(&r.asJSON, "json", false, "")
	set.Func("accept", "", func(list string) error {
		r.patterns = append(r.patterns, strings.Split(list, ",")...)
		return nil
	})
	c, err := r.Parse(set, args)
	switch {
	case err != nil:
		return nil, err
	case c.Pins == "":
		return nil, text.Errorf("no pins file is named").WithHint(`pass --pins FILE, or set "pins" in the config`)
	case r.check && r.patterns != nil:
		return nil, text.Errorf("--accept contradicts --check").WithHint("review with --check, then run again with --accept")
	case r.asJSON && !r.check:
		return nil, text.Errorf("--json needs --check").WithHint("pass both, to get what differs as JSON")
	}
	for _, pattern := range r.patterns {
		if strings.TrimSpace(pattern) == "" {
			return nil, text.Errorf("--accept has an empty glob").WithHint("look for an unset shell variable or a stray comma")
		}
		glob, err := match.Compile(match.Policy{Rules: match.Rules{IncludeGlob: []string{pattern}}})
		if err != nil {
			return nil, err
		}
		r.globs = append(r.globs, glob)
	}
	r.path = c.Pins
	return c, nil
}

// ask compares the server's tools with the pins. --check and --accept build on the file,
// so for them it must exist, and a tool that matches its pin keeps that form.
func (r *review) ask(ctx context.Context, c *config.Config) (err error) {
	var accepted *match.Pins
	if r.old, err = config.LoadPins(r.path); r.check || r.globs != nil {
		accepted = r.old
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return command.Usage(err)
	}
	s, err := r.Resolve(ctx, c, nil)
	if err != nil {
		return err
	}
	if r.found, err = survey.Take(ctx, r.App, s); err != nil {
		return err
	}
	kept, changed := ToPin(r.App, r.found.Kept(), s.Masks, accepted)
	r.kept, r.now = kept, match.NewPins(r.Secrets.RedactKeys(r.found.Server.ProtocolVersion), kept)
	if r.old == nil {
		return nil
	}
	// A pin that still holds stays as it is written, so that a new order changes no file.
	same := slices.DeleteFunc(r.old.Tools(), func(t match.Tool) bool { return !r.now.Has(t) })
	r.now = match.NewPins(r.now.ProtocolVersion(), append(same, kept...))
	r.drifts = findDrift(r.old, r.now, changed)
	// A tool may be hidden because it has changed, as by losing readOnlyHint.
	listed := map[string][]match.Verdict{}
	for _, v := range r.found.Verdicts {
		listed[v.Name] = append(listed[v.Name], v)
	}
	for _, d := range r.drifts {
		if v := listed[d.Name]; d.Gone && len(v) == 1 && command.FindPin(r.old, s.Masks, v[0].Definition) != nil {
			r.hidden = append(r.hidden, d.Name)
		}
	}
	return nil
}

// Differences says of each tool that has drifted how, in a few words. A pinned tool that the
// rules now hide has not, if it still matches its pin.
func Differences(s *survey.Server, old *match.Pins) map[string]string {
	isPinned, said := map[string]bool{}, map[string]string{}
	for _, tool := range old.Tools() {
		isPinned[tool.Name] = true
	}
	compared := slices.Clone(s.Found.Catalog.Report().Verdicts)
	compared = slices.DeleteFunc(compared, func(v match.Verdict) bool { return !v.Kept && !v.HiddenBeside && !isPinned[v.Name] })
	now, changed := ToPin(s.App, compared, s.Setup.Masks, old)
	summary := summarizeDrift(findDrift(old, match.NewPins("", now), changed))
	for _, name := range summary.Added {
		said[name] = "it is new, and has no pin"
	}
	for _, name := range summary.Gone {
		said[name] = "it is pinned, but the server no longer lists it"
	}
	for _, tool := range summary.Changed {
		said[tool.Name] = "it differs from its pin in " + cmp.Or(sheet.NameList(tool.Fields), "its definition")
	}
	return said
}

// ToPin returns the kept tools as the file would hold them. If accepted is not
// nil, it also names those that these pins would hide, and gives the others as
// they are pinned there.
func ToPin(a *command.App, verdicts []match.Verdict, masks secret.Masks,
	accepted *match.Pins) (kept []match.Tool, changed []string) {
	var redacted, unmatchable []string
	for _, v := range verdicts {
		if accepted != nil {
			if pinned := command.FindPin(accepted, masks, v.Definition); pinned != nil {
				kept = append(kept, match.Tool{Name: v.Name, Definition: pinned})
				continue
			}
			changed = append(changed, v.Name)
		}
		tool := match.Tool{Name: v.Name, Definition: withoutKeys(a, v.Definition, masks)}
		kept = append(kept, tool)
		pin := match.NewPins("", []match.Tool{tool})
		if command.FindPin(pin, masks, v.Definition) == nil {
			unmatchable = append(unmatchable, v.Name)
		} else if !pin.Has(v.Tool) {
			redacted = append(redacted, v.Name)
		}
	}
	warnOf(a, redacted, "a header's or variable's value is in %s, and is pinned as [redacted]: %s; "+
		"if it is only a word there, they will seem changed under another value")
	warnOf(a, unmatchable, "a secret that the server or its issuer chose or respelled is in %s: %s; "+
		"it is neither stored nor compared, so pins hide them for as long as it is there")
	return kept, changed
}

// warnOf fills format with the number of definitions and their names, if there are any.
func warnOf(a *command.App, names []string, format string) {
	if len(names) > 0 {
		a.Log("warning: " + fmt.Sprintf(format, text.Plural(len(names), "definition"), sheet.NameList(names)))
	}
}

// withoutKeys returns a definition as the pins file holds it.
func withoutKeys(a *command.App, definition jsonrpc.Value, masks secret.Masks) jsonrpc.Value {
	return command.RedactDefinition(definition, func(said string) string {
		clean := a.Secrets.RedactKeys(said)
		// Only the masked form can match later, but it may leave a token in.
		if masked := masks[0](said); secret.SameButForRuns(masked, clean) {
			return masked
		}
		return clean
	})
}

// covers reports whether a glob of --accept matches a tool's name.
func (r *review) covers(name string) bool {
	return slices.ContainsFunc(r.globs, func(glob *match.Filter) bool { return glob.JudgeName(name).Kept })
}

// accept pins today's state of the tools that the globs cover, and of no other.
func (r *review) accept() error {
	pinned := r.old.Tools()
	// Any glob that misses is a failure, so that a typo does not pass for a review.
	for i, glob := range r.globs {
		if !slices.ContainsFunc(slices.Concat(pinned, r.kept), func(t match.Tool) bool { return glob.JudgeName(t.Name).Kept }) {
			return text.Errorf("--accept %q matches no tool that is pinned or kept", r.patterns[i]).
				WithHint("see what differs with `filter-mcp-tools pin --check`")
		}
	}
	var accepted []match.Drift
	var left []string
	version := r.now.ProtocolVersion()
	for _, d := range r.drifts {
		if r.covers(d.Name) {
			accepted = append(accepted, d)
		} else {
			left = append(left, d.Name)
			version = r.old.ProtocolVersion() // its pin was taken under that one
		}
	}
	if accepted == nil {
		r.report.Line(sheet.Plain, "Nothing to accept: those tools are as pinned.")
	} else {
		untouched := slices.DeleteFunc(pinned, func(t match.Tool) bool { return r.covers(t.Name) })
		renewed := slices.DeleteFunc(r.kept, func(t match.Tool) bool { return !r.covers(t.Name) })
		if err := config.SavePins(r.path, match.NewPins(version, append(untouched, renewed...))); err != nil {
			return err
		}
		r.printDrift(accepted)
		r.report.Line(sheet.Plain, fmt.Sprintf("Accepted %s in %s.", text.Plural(len(accepted), "tool"), text.Escape(r.path)))
	}
	if left == nil {
		r.report.Line(sheet.Plain, "Nothing else differs.")
	} else {
		names := text.Escape(strings.Join(left, ", "))
		r.report.Line(sheet.Yellow, fmt.Sprintf("Still different in %s: %s", text.Plural(len(left), "tool"), names))
	}
	return nil
}
