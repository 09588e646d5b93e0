//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// pinning is one run of pin.
type pinning struct {
	*command
	check    bool
	patterns []string      // of --accept
	globs    *match.Filter // it keeps the names that they match; nil without any
}

// review is one server's kept tools beside its pins.
type review struct {
	*app.Server
	*pinning

	kept   []match.Tool
	listed map[string][]match.Verdict
	file   files.File
	old    *match.Pins // nil if there is no file yet
	now    *match.Pins
	drifts []match.Drift
}

// Pin records the kept tools, or compares them with their pins.
func Pin(ctx context.Context, a *app.App, args []string) error {
	p := &pinning{command: newCommand(a, "pin")}
	p.flags.BoolVar(&p.check, "check", false, "")
	app.Names(p.flags, "accept", &p.patterns)
	if err := p.open(args, p.checkFlags); err != nil {
		return err
	}
	p.Fit()
	reviews := map[*app.Server]*review{}
	for _, s := range p.Servers {
		if p.all && !s.Entry.RunsRelay() {
			s.Log("it does not run the relay, and has no pins")
		} else {
			reviews[s] = &review{Server: s, pinning: p}
		}
	}
	if len(reviews) == 0 {
		return text.Errorf("no server of %s runs the relay", p.File.Path).WithHint("run `filter-mcp-tools init`")
	}
	p.Servers = slices.DeleteFunc(p.Servers, func(s *app.Server) bool { return reviews[s] == nil })
	p.SideBySide(func(s *app.Server) error { return reviews[s].ask(ctx) })
	hasNothingToShow := !p.all && p.outcome() != nil
	if err := p.checkGlobs(reviews); err != nil || hasNothingToShow {
		return cmp.Or(p.outcome(), err) // a server that failed may have the tool
	}
	for _, s := range p.Servers {
		r := reviews[s]
		p.results = append(p.results, r.summarize(r.drifts))
		if s.Failure == nil {
			s.Failure = r.finish()
		}
	}
	return cmp.Or(p.print(), p.outcome())
}

func (p *pinning) checkFlags() (err error) {
	switch {
	case p.check && p.patterns != nil:
		return text.Error("--accept contradicts --check", "review with --check, then run again with --accept")
	case p.asJSON && !p.check:
		return text.Error("--json needs --check", "pass both, to get what differs as JSON")
	case slices.Contains(p.patterns, ""):
		return text.Error("--accept has an empty glob", "look for an unset shell variable or a stray comma")
	case p.patterns != nil:
		p.globs, err = match.Compile(match.Policy{Rules: match.Rules{IncludeGlob: p.patterns}})
	}
	return err
}

// finish saves what is to be saved, and prints what differs.
func (r *review) finish() error {
	if r.all {
		r.Add("%s:", r.Entry.Name)
	}
	refusal := r.Err
	if r.check && r.drifts != nil {
		refusal = cmp.Or(refusal, text.Error(r.cause(),
			"review the differences, then accept them with `filter-mcp-tools pin`, or some with --accept GLOB"))
	}
	tools := text.Plural(len(r.kept), "tool")
	switch {
	case refusal != nil: // nothing is saved
		if r.globs == nil {
			r.printDrift(r.drifts)
		}
	case r.check:
		r.Add("No drift from %s in %s.", r.Pins, tools)
	case r.globs != nil:
		return r.accept()
	default:
		if err := config.SavePins(r.file, r.now); err != nil {
			return err
		}
		r.printDrift(r.drifts)
		r.Add("Pinned %s in %s.", tools, r.Pins)
	}
	return app.Refused(refusal)
}

// cause says whether the server or the rules have changed.
func (r *review) cause() string {
	var hidden []string
	for _, d := range r.drifts {
		// A tool may be hidden because it has changed, as by losing readOnlyHint.
		if v := r.listed[d.Name]; d.Gone && len(v) == 1 && app.FindPin(r.old, r.Setup.Masks, v[0].Definition) != nil {
			hidden = append(hidden, d.Name)
		}
	}
	differ := "the server's tools differ from " + r.Pins
	hide := fmt.Sprintf("the rules hide %s: %s", text.Plural(len(hidden), "pinned tool"), text.NameList(hidden))
	switch len(hidden) {
	case 0:
		return differ
	case len(r.drifts):
		return hide
	}
	return differ + ", and " + hide
}

// ask compares the server's tools with the pins. --check and --accept build on the file,
// so for them it must exist, and a tool that matches its pin keeps that form.
func (r *review) ask(ctx context.Context) (err error) {
	if r.Pins == "" {
		return text.Error("no pins file is named", `pass --pins FILE, or set "pins" in the config`)
	}
	r.file = files.Observe(r.Pins)
	var accepted *match.Pins
	r.old, err = config.LoadPins(r.Pins)
	if r.check || r.globs != nil {
		accepted = r.old
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return err
	}
	if err := r.Look(ctx, nil); r.Survey == nil {
		return err
	}
	kept, changed := ToPin(r.Server, r.Kept(), accepted)
	r.kept, r.now = kept, match.NewPins(r.Secrets.RedactKeys(r.ProtocolVersion), kept)
	if r.old == nil {
		return nil
	}
	// A pin that still holds stays as it is written, so that a new order changes no file.
	same := slices.DeleteFunc(r.old.Tools(), func(t match.Tool) bool { return !r.now.Has(t) })
	r.now = match.NewPins(r.now.ProtocolVersion(), append(same, kept...))
	r.drifts, r.listed = findDrift(r.old, r.now, changed), byName(r.Verdicts)
	return nil
}

// ToPin returns tools as the file would hold them. If accepted is not nil, it also names
// those that these pins would hide, and gives the others as they are pinned there.
func ToPin(s *app.Server, verdicts []match.Verdict, accepted *match.Pins) (kept []match.Tool, changed []string) {
	masks := s.Setup.Masks
	withoutKeys := func(said string) string {
		clean := s.Secrets.RedactKeys(said)
		// Only the masked form can match later, but it may leave a token in.
		if masked := masks[0](said); secret.SameButForRuns(masked, clean) {
			return masked
		}
		return clean
	}
	var redacted, unmatchable []string
	for _, v := range verdicts {
		tool := v.Tool
		if accepted != nil {
			tool.Definition = app.FindPin(accepted, masks, v.Definition)
			if tool.Definition != nil {
				kept = append(kept, tool)
				continue
			}
			changed = append(changed, v.Name)
		}
		tool.Definition = app.RedactDefinition(v.Definition, withoutKeys)
		kept = append(kept, tool)
		if slices.Equal(tool.Definition, v.Definition) {
			continue
		}
		pin := match.NewPins("", []match.Tool{tool})
		if app.FindPin(pin, masks, v.Definition) == nil {
			unmatchable = append(unmatchable, v.Name)
		} else if !pin.Has(v.Tool) {
			redacted = append(redacted, v.Name)
		}
	}
	warnOf(s, redacted, "a header's or variable's value is in %s, and is pinned as [redacted]: %s; "+
		"if it is only a word there, they will seem changed under another value")
	warnOf(s, unmatchable, "a secret that the server or its issuer chose or respelled is in %s: %s; "+
		"it is neither stored nor compared, so pins hide them for as long as it is there")
	return kept, changed
}

// warnOf fills format with the number of definitions and their names, if there are any.
func warnOf(s *app.Server, names []string, format string) {
	if len(names) > 0 {
		s.Warnf(format, text.Plural(len(names), "definition"), text.NameList(names))
	}
}

// checkGlobs fails if a glob of --accept misses on every server, so that a typo does not pass for a review.
func (p *pinning) checkGlobs(reviews map[*app.Server]*review) error {
	if p.globs == nil {
		return nil
	}
	var tools []match.Tool
	for _, r := range reviews {
		if r.old != nil {
			tools = slices.Concat(tools, r.old.Tools(), r.kept)
		}
	}
	for _, c := range p.globs.Apply(tools).Counts {
		if _, glob, _ := strings.Cut(c.Rule, ":"); c.Matches == 0 {
			return text.Errorf("--accept %q matches no tool that is pinned or kept", glob).
				WithHint("see what differs with `filter-mcp-tools pin --check`")
		}
	}
	return nil
}

// accept pins today's state of the tools that the globs cover, and of no other.
func (r *review) accept() error {
	var accepted []match.Drift
	var left []string
	version := r.now.ProtocolVersion()
	for _, d := range r.drifts {
		if r.globs.JudgeName(d.Name).Kept {
			accepted = append(accepted, d)
		} else {
			left = append(left, d.Name)
			version = r.old.ProtocolVersion() // its pin was taken under that one
		}
	}
	if accepted == nil {
		r.Add("Nothing to accept: those tools are as pinned.")
	} else {
		untouched := slices.DeleteFunc(r.old.Tools(), r.globs.Keeps)
		renewed := slices.DeleteFunc(r.kept, func(t match.Tool) bool { return !r.globs.Keeps(t) })
		if err := config.SavePins(r.file, match.NewPins(version, append(untouched, renewed...))); err != nil {
			return err
		}
		r.printDrift(accepted)
		r.Add("Accepted %s in %s.", text.Plural(len(accepted), "tool"), r.Pins)
	}
	if left == nil {
		r.Add("Nothing else differs.")
	} else {
		r.Line(yellow, "Still different in %s: %s", text.Plural(len(left), "tool"), strings.Join(left, ", "))
	}
	return nil
}
