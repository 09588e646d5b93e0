//go:build !minimal

// This file is the pin command: it records definitions, and shows how they have drifted.

package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// pinFlags are the flags that only pin has.
type pinFlags struct {
	check, asJSON, all bool
	globs              []*match.Filter // of --accept, one for each of patterns
	patterns           []string
}

// review is one server's kept tools beside its pins.
type review struct {
	*app.Server
	*pinFlags

	kept   []match.Tool
	file   files.File
	old    *match.Pins // nil if there is no file yet
	now    *match.Pins
	drifts []match.Drift
	hidden []string // the tools that differ only in that the rules hide them
	report *sheet.Sheet
}

// Pin records the kept tools, or compares them with their pins.
func Pin(ctx context.Context, a *app.App, args []string) error {
	flags := new(pinFlags)
	c, err := flags.parse(a, args)
	if err != nil {
		return app.Usage(err)
	}
	if flags.all {
		return flags.pinAll(ctx, a, c)
	}
	r := &review{Server: app.OpenServer(a, c), pinFlags: flags}
	if err := r.ask(ctx); err != nil {
		return err
	}
	if err := flags.checkGlobs(r); err != nil {
		return err
	}
	if flags.asJSON {
		return cmp.Or(a.PrintJSON(summarizeDrift(r.drifts)), r.refusal())
	}
	return r.finish()
}

// serverDrift is one server in the output of pin --check --json for a project.
type serverDrift struct {
	Name string `json:"name"`
	driftSummary
	Error string `json:"error,omitempty"`
}

func (f *pinFlags) pinAll(ctx context.Context, a *app.App, shared *config.Config) error {
	p, err := app.OpenProject(a, shared, nil)
	if err != nil {
		return err
	}
	p.Servers = slices.DeleteFunc(p.Servers, func(s *app.Server) bool {
		if !s.Entry.RunsRelay() {
			s.Log("it does not run the relay, and has no pins")
		}
		return !s.Entry.RunsRelay()
	})
	if len(p.Servers) == 0 {
		return app.Usage(text.Errorf("no server of %s runs the relay", p.File.Path).WithHint("run `filter-mcp-tools init`"))
	}
	reviews := map[*app.Server]*review{}
	for _, s := range p.Servers {
		reviews[s] = &review{Server: s, pinFlags: f}
	}
	p.SideBySide(func(s *app.Server) error { return reviews[s].ask(ctx) })
	if err := f.checkGlobs(slices.Collect(maps.Values(reviews))...); err != nil {
		return cmp.Or(p.Outcome(), err) // a server that failed may have the tool
	}
	var all []serverDrift
	for _, s := range p.Servers {
		r := reviews[s]
		all = append(all, serverDrift{s.Entry.Name, summarizeDrift(r.drifts), s.Why()})
		switch {
		case s.Failure != nil:
		case f.asJSON:
			s.Failure = r.refusal()
		default:
			s.Failure = cmp.Or(a.Print(text.Escape(s.Entry.Name)+":\n"), r.finish())
		}
	}
	if f.asJSON {
		err = a.PrintJSON(map[string][]serverDrift{"servers": all})
	}
	return cmp.Or(err, p.Outcome())
}

func (r *review) refusal() error {
	if r.Found.Err == nil && r.check && len(r.drifts) > 0 {
		return app.Refused(text.Errorf("%s", r.cause()).
			WithHint("review the differences, then accept them with `filter-mcp-tools pin`, or some with --accept GLOB"))
	}
	return app.Refused(r.Found.Err)
}

// finish prints what differs, and saves what is to be saved.
func (r *review) finish() (err error) {
	r.report = sheet.For(os.Stdout)
	if r.globs == nil {
		r.printDrift(r.drifts)
	}
	switch tools, path := text.Plural(len(r.kept), "tool"), text.Escape(r.Config.Pins); {
	case r.refusal() != nil: // nothing is saved
	case r.check:
		r.report.Line(sheet.Plain, fmt.Sprintf("No drift from %s in %s.", path, tools))
	case r.globs != nil:
		err = r.accept()
	default:
		err = config.SavePins(r.file, r.now)
		r.report.Line(sheet.Plain, fmt.Sprintf("Pinned %s in %s.", tools, path))
	}
	if err != nil {
		return app.Usage(err)
	}
	return cmp.Or(r.Print(r.report.String()), r.refusal())
}

// cause says whether the server or the rules have changed.
func (r *review) cause() string {
	differ := "the server's tools differ from " + r.Config.Pins
	hide := "the rules hide " + text.Plural(len(r.hidden), "pinned tool") + ": " + sheet.NameList(r.hidden)
	switch len(r.hidden) {
	case 0:
		return differ
	case len(r.drifts):
		return hide
	}
	return differ + ", and " + hide
}

func (f *pinFlags) parse(a *app.App, args []string) (*config.Config, error) {
	set := app.NewFlagSet("pin")
	set.BoolVar(&f.all, "all", false, "")
	set.BoolVar(&f.check, "check", false, "")
	set.BoolVar(&f.asJSON, "json", false, "")
	app.Names(set, "accept", &f.patterns)
	c, err := a.Parse(set, args)
	switch {
	case err != nil:
		return nil, err
	case f.check && f.patterns != nil:
		return nil, text.Errorf("--accept contradicts --check").WithHint("review with --check, then run again with --accept")
	case f.asJSON && !f.check:
		return nil, text.Errorf("--json needs --check").WithHint("pass both, to get what differs as JSON")
	}
	for _, pattern := range f.patterns {
		if pattern == "" {
			return nil, text.Errorf("--accept has an empty glob").WithHint("look for an unset shell variable or a stray comma")
		}
		glob, err := match.Compile(match.Policy{Rules: match.Rules{IncludeGlob: []string{pattern}}})
		if err != nil {
			return nil, err
		}
		f.globs = append(f.globs, glob)
	}
	return c, nil
}

// ask compares the server's tools with the pins. --check and --accept build on the file,
// so for them it must exist, and a tool that matches its pin keeps that form.
func (r *review) ask(ctx context.Context) (err error) {
	if r.Config.Pins == "" {
		return app.Usage(text.Errorf("no pins file is named").WithHint(`pass --pins FILE, or set "pins" in the config`))
	}
	r.file = files.Observe(r.Config.Pins)
	var accepted *match.Pins
	if r.old, err = config.LoadPins(r.Config.Pins); r.check || r.globs != nil {
		accepted = r.old
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	if err != nil {
		return app.Usage(err)
	}
	if err := r.Look(ctx, nil); r.Found == nil {
		return err
	}
	kept, changed := ToPin(r.App, r.Found.Kept(), r.Setup.Masks, accepted)
	r.kept, r.now = kept, match.NewPins(r.Secrets.RedactKeys(r.Found.Server.ProtocolVersion), kept)
	if r.old == nil {
		return nil
	}
	// A pin that still holds stays as it is written, so that a new order changes no file.
	same := slices.DeleteFunc(r.old.Tools(), func(t match.Tool) bool { return !r.now.Has(t) })
	r.now = match.NewPins(r.now.ProtocolVersion(), append(same, kept...))
	r.drifts = findDrift(r.old, r.now, changed)
	// A tool may be hidden because it has changed, as by losing readOnlyHint.
	listed := map[string][]match.Verdict{}
	for _, v := range r.Found.Verdicts {
		listed[v.Name] = append(listed[v.Name], v)
	}
	for _, d := range r.drifts {
		if v := listed[d.Name]; d.Gone && len(v) == 1 && app.FindPin(r.old, r.Setup.Masks, v[0].Definition) != nil {
			r.hidden = append(r.hidden, d.Name)
		}
	}
	return nil
}

// Differences says of each tool that has drifted how, in a few words. A pinned tool that the
// rules now hide has not, if it still matches its pin.
func Differences(s *app.Server, old *match.Pins) map[string]string {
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
func ToPin(a *app.App, verdicts []match.Verdict, masks secret.Masks,
	accepted *match.Pins) (kept []match.Tool, changed []string) {
	var redacted, unmatchable []string
	for _, v := range verdicts {
		if accepted != nil {
			if pinned := app.FindPin(accepted, masks, v.Definition); pinned != nil {
				kept = append(kept, match.Tool{Name: v.Name, Definition: pinned})
				continue
			}
			changed = append(changed, v.Name)
		}
		tool := match.Tool{Name: v.Name, Definition: withoutKeys(a, v.Definition, masks)}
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
	warnOf(a, redacted, "a header's or variable's value is in %s, and is pinned as [redacted]: %s; "+
		"if it is only a word there, they will seem changed under another value")
	warnOf(a, unmatchable, "a secret that the server or its issuer chose or respelled is in %s: %s; "+
		"it is neither stored nor compared, so pins hide them for as long as it is there")
	return kept, changed
}

// warnOf fills format with the number of definitions and their names, if there are any.
func warnOf(a *app.App, names []string, format string) {
	if len(names) > 0 {
		a.Log("warning: " + fmt.Sprintf(format, text.Plural(len(names), "definition"), sheet.NameList(names)))
	}
}

// withoutKeys returns a definition as the pins file holds it.
func withoutKeys(a *app.App, definition jsonrpc.Value, masks secret.Masks) jsonrpc.Value {
	return app.RedactDefinition(definition, func(said string) string {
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

// checkGlobs fails if a glob of --accept misses on every server, so that a typo does not pass for a review.
func (f *pinFlags) checkGlobs(reviews ...*review) error {
	var tools []match.Tool
	for _, r := range reviews {
		if r.old != nil {
			tools = append(append(tools, r.old.Tools()...), r.kept...)
		}
	}
	for i, glob := range f.globs {
		if !slices.ContainsFunc(tools, func(t match.Tool) bool { return glob.JudgeName(t.Name).Kept }) {
			return app.Usage(text.Errorf("--accept %q matches no tool that is pinned or kept", f.patterns[i]).
				WithHint("see what differs with `filter-mcp-tools pin --check`"))
		}
	}
	return nil
}

// accept pins today's state of the tools that the globs cover, and of no other.
func (r *review) accept() error {
	pinned := r.old.Tools()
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
		if err := config.SavePins(r.file, match.NewPins(version, append(untouched, renewed...))); err != nil {
			return err
		}
		r.printDrift(accepted)
		r.report.Line(sheet.Plain, fmt.Sprintf("Accepted %s in %s.", text.Plural(len(accepted), "tool"), text.Escape(r.Config.Pins)))
	}
	if left == nil {
		r.report.Line(sheet.Plain, "Nothing else differs.")
	} else {
		names := text.Escape(strings.Join(left, ", "))
		r.report.Line(sheet.Yellow, fmt.Sprintf("Still different in %s: %s", text.Plural(len(left), "tool"), names))
	}
	return nil
}
