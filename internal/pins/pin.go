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

// pinOptions are the flags that only pin has.
type pinOptions struct {
	check  bool
	asJSON bool
	accept acceptGlobs
}

// compares reports whether the pins are built on, and not replaced whole.
func (o pinOptions) compares() bool { return o.check || o.accept != nil }

// review is a server's kept tools beside its pins.
type review struct {
	path   string
	found  *survey.Survey
	kept   []match.Tool
	old    *match.Pins // nil if there is no file yet
	now    *match.Pins
	drifts []match.Drift
}

// Pin records the kept tools, or compares them with their pins.
func Pin(ctx context.Context, a *command.App, args []string) error {
	c, opts, err := parsePin(a, args)
	if err != nil {
		return command.WithCode(command.ExitUsage, err)
	}
	r, err := reviewPins(ctx, a, c, opts.compares())
	switch {
	case err != nil:
		return err
	case opts.check:
		return checkPins(a, r, opts.asJSON)
	case opts.accept != nil:
		return acceptDrift(a, r, opts.accept)
	default:
		return replacePins(a, r)
	}
}

func parsePin(a *command.App, args []string) (*config.Config, pinOptions, error) {
	var opts pinOptions
	var patterns []string
	set := command.NewFlagSet("pin")
	set.BoolVar(&opts.check, "check", false, "")
	set.BoolVar(&opts.asJSON, "json", false, "")
	set.Func("accept", "", func(list string) error {
		patterns = append(patterns, strings.Split(list, ",")...)
		return nil
	})
	c, err := a.Parse(set, args)
	switch {
	case err != nil:
	case c.Pins == "":
		err = text.Errorf("no pins file is named").WithHint(`pass --pins FILE, or set "pins" in the config`)
	case opts.check && patterns != nil:
		err = text.Errorf("--accept contradicts --check").WithHint("review with --check, then run again with --accept")
	case opts.asJSON && !opts.check:
		err = text.Errorf("--json needs --check").WithHint("pass both, to get what differs as JSON")
	default:
		opts.accept, err = compileAccept(patterns)
	}
	return c, opts, err
}

// reviewPins asks the server. With compare, the file must exist, and a tool that
// matches its pin keeps that form.
func reviewPins(ctx context.Context, a *command.App, c *config.Config, compare bool) (*review, error) {
	old, err := config.LoadPins(c.Pins)
	if err != nil && (compare || !errors.Is(err, fs.ErrNotExist)) {
		return nil, command.WithCode(command.ExitUsage, err)
	}
	s, err := a.Resolve(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	found, err := survey.Take(ctx, a, s)
	if err != nil {
		return nil, err
	}
	var accepted *match.Pins
	if compare {
		accepted = old
	}
	kept, changed := ToPin(a, found.Kept(), s.Masks, accepted)
	now := match.NewPins(a.Secrets.RedactKeys(found.Server.ProtocolVersion), kept)
	r := &review{path: c.Pins, found: found, kept: kept, old: old, now: now}
	if old != nil {
		r.drifts = findDrift(old, now, changed)
	}
	return r, nil
}

func checkPins(a *command.App, r *review, asJSON bool) error {
	refusal := r.found.Err
	if len(r.drifts) > 0 {
		refusal = cmp.Or(refusal, text.Errorf("the server's tools differ from %s", r.path).
			WithHint("review the differences, then accept them with `filter-mcp-tools pin`, or some with --accept GLOB"))
	}
	if asJSON {
		return cmp.Or(a.PrintJSON(summarizeDrift(r.drifts)), command.WithCode(command.ExitPolicy, refusal))
	}
	report := sheet.For(a.Stdout)
	printDrift(report, r.drifts, r.old, r.now, r.found.Verdicts)
	if refusal == nil {
		report.Line(sheet.Plain, fmt.Sprintf("No drift from %s in %s.", text.Escape(r.path), text.Plural(len(r.kept), "tool")))
	}
	return cmp.Or(a.Print(report.String()), command.WithCode(command.ExitPolicy, refusal))
}

func replacePins(a *command.App, r *review) error {
	report := sheet.For(a.Stdout)
	printDrift(report, r.drifts, r.old, r.now, r.found.Verdicts)
	if r.found.Err == nil {
		if err := config.SavePins(r.path, r.now); err != nil {
			return command.WithCode(command.ExitUsage, err)
		}
		report.Line(sheet.Plain, fmt.Sprintf("Pinned %s in %s.", text.Plural(len(r.kept), "tool"), text.Escape(r.path)))
	}
	return cmp.Or(a.Print(report.String()), command.WithCode(command.ExitPolicy, r.found.Err))
}

// ToPin returns the kept tools as the file would hold them. If accepted is not
// nil, it also names those that these pins would hide, and gives the others as
// they are pinned there.
func ToPin(a *command.App, verdicts []match.Verdict, masks secret.Masks, accepted *match.Pins) (kept []match.Tool, changed []string) {
	var redacted, unmatchable []string
	for _, v := range verdicts {
		if accepted != nil {
			if pinned, ok := command.FindPin(accepted, masks, v.Definition); ok {
				kept = append(kept, match.Tool{Name: v.Name, Definition: pinned})
				continue
			}
			changed = append(changed, v.Name)
		}
		tool := match.Tool{Name: v.Name, Definition: withoutKeys(a, v.Definition, masks)}
		kept = append(kept, tool)
		pin := match.NewPins("", []match.Tool{tool})
		if _, ok := command.FindPin(pin, masks, v.Definition); !ok {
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
		if masked := masks.Keys(said); secret.SameButForRuns(masked, clean) {
			return masked
		}
		return clean
	})
}

// acceptGlob is one glob of --accept.
type acceptGlob struct {
	pattern string
	filter  *match.Filter
}

func (g acceptGlob) matches(tool match.Tool) bool { return g.filter.JudgeName(tool.Name).Kept }

type acceptGlobs []acceptGlob

func compileAccept(patterns []string) (globs acceptGlobs, err error) {
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" {
			return nil, text.Errorf("--accept has an empty glob").WithHint("look for an unset shell variable or a stray comma")
		}
		filter, err := match.Compile(match.Policy{Rules: match.Rules{IncludeGlob: []string{pattern}}})
		if err != nil {
			return nil, err
		}
		globs = append(globs, acceptGlob{pattern: pattern, filter: filter})
	}
	return globs, nil
}

func (globs acceptGlobs) cover(name string) bool {
	return slices.ContainsFunc(globs, func(g acceptGlob) bool { return g.matches(match.Tool{Name: name}) })
}

// check fails for any glob that misses, so that a typo does not pass for a review.
func (globs acceptGlobs) check(tools []match.Tool) error {
	for _, g := range globs {
		if !slices.ContainsFunc(tools, g.matches) {
			return text.Errorf("--accept %q matches no tool that is pinned or kept", g.pattern).
				WithHint("see what differs with `filter-mcp-tools pin --check`")
		}
	}
	return nil
}

// acceptDrift pins today's state of the tools that the globs cover, and of no other.
func acceptDrift(a *command.App, r *review, globs acceptGlobs) error {
	if r.found.Err != nil {
		return command.WithCode(command.ExitPolicy, r.found.Err)
	}
	pinned := r.old.Tools()
	if err := globs.check(slices.Concat(pinned, r.kept)); err != nil {
		return command.WithCode(command.ExitUsage, err)
	}
	var accepted []match.Drift
	var left []string
	for _, d := range r.drifts {
		if globs.cover(d.Name) {
			accepted = append(accepted, d)
		} else {
			left = append(left, d.Name)
		}
	}
	report := sheet.For(a.Stdout)
	if accepted == nil {
		report.Line(sheet.Plain, "Nothing to accept: those tools are as pinned.")
	} else {
		version := r.now.ProtocolVersion()
		if left != nil { // their pins were taken under the old one
			version = r.old.ProtocolVersion()
		}
		if err := config.SavePins(r.path, match.NewPins(version, globs.merge(pinned, r.kept))); err != nil {
			return command.WithCode(command.ExitUsage, err)
		}
		printDrift(report, accepted, r.old, r.now, r.found.Verdicts)
		report.Line(sheet.Plain, fmt.Sprintf("Accepted %s in %s.", text.Plural(len(accepted), "tool"), text.Escape(r.path)))
	}
	if left == nil {
		report.Line(sheet.Plain, "Nothing else differs.")
	} else {
		report.Line(sheet.Yellow, fmt.Sprintf("Still different in %s: %s", text.Plural(len(left), "tool"), text.Escape(strings.Join(left, ", "))))
	}
	return a.Print(report.String())
}

// merge takes the covered tools from today's, and the others from the pinned.
func (globs acceptGlobs) merge(pinned, today []match.Tool) (merged []match.Tool) {
	for _, tool := range pinned {
		if !globs.cover(tool.Name) {
			merged = append(merged, tool)
		}
	}
	for _, tool := range today {
		if globs.cover(tool.Name) {
			merged = append(merged, tool)
		}
	}
	return merged
}
