package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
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
	found  *survey
	kept   []match.Tool
	old    *match.Pins // nil if there is no file yet
	now    *match.Pins
	drifts []match.Drift
}

func (a *app) pin(ctx context.Context, args []string) error {
	c, opts, err := a.parsePin(args)
	if err != nil {
		return withCode(exitUsage, err)
	}
	r, err := a.reviewPins(ctx, c, opts.compares())
	switch {
	case err != nil:
		return err
	case opts.check:
		return a.checkPins(r, opts.asJSON)
	case opts.accept != nil:
		return a.acceptDrift(r, opts.accept)
	default:
		return a.replacePins(r)
	}
}

func (a *app) parsePin(args []string) (*config.Config, pinOptions, error) {
	var opts pinOptions
	var patterns []string
	set := newFlagSet("pin")
	set.BoolVar(&opts.check, "check", false, "")
	set.BoolVar(&opts.asJSON, "json", false, "")
	set.Func("accept", "", func(list string) error {
		patterns = append(patterns, strings.Split(list, ",")...)
		return nil
	})
	c, err := a.parse(set, args)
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
func (a *app) reviewPins(ctx context.Context, c *config.Config, compare bool) (*review, error) {
	old, err := config.LoadPins(c.Pins)
	if err != nil && (compare || !errors.Is(err, fs.ErrNotExist)) {
		return nil, withCode(exitUsage, err)
	}
	s, err := a.resolve(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	found, err := a.survey(ctx, s)
	if err != nil {
		return nil, err
	}
	var accepted *match.Pins
	if compare {
		accepted = old
	}
	kept, changed := a.toPin(found.Verdicts, s.masks, accepted)
	now := match.NewPins(a.secrets.RedactKeys(found.server.ProtocolVersion), kept)
	r := &review{path: c.Pins, found: found, kept: kept, old: old, now: now}
	if old != nil {
		r.drifts = findDrift(old, now, changed)
	}
	return r, nil
}

func (a *app) checkPins(r *review, asJSON bool) error {
	refusal := r.found.Err
	if len(r.drifts) > 0 {
		refusal = cmp.Or(refusal, text.Errorf("the server's tools differ from %s", r.path).
			WithHint("review the differences, then accept them with `filter-mcp-tools pin`, or some with --accept GLOB"))
	}
	if asJSON {
		return cmp.Or(a.printJSON(summarizeDrift(r.drifts)), withCode(exitPolicy, refusal))
	}
	report := &sheet{painter: painterFor(a.stdout)}
	report.drift(r.drifts, r.old, r.now, r.found.Verdicts)
	if refusal == nil {
		report.line(plain, fmt.Sprintf("No drift from %s in %s.", text.Escape(r.path), text.Plural(len(r.kept), "tool")))
	}
	return cmp.Or(a.print(report.String()), withCode(exitPolicy, refusal))
}

func (a *app) replacePins(r *review) error {
	report := &sheet{painter: painterFor(a.stdout)}
	report.drift(r.drifts, r.old, r.now, r.found.Verdicts)
	if r.found.Err == nil {
		if err := config.SavePins(r.path, r.now); err != nil {
			return withCode(exitUsage, err)
		}
		report.line(plain, fmt.Sprintf("Pinned %s in %s.", text.Plural(len(r.kept), "tool"), text.Escape(r.path)))
	}
	return cmp.Or(a.print(report.String()), withCode(exitPolicy, r.found.Err))
}

// toPin returns the kept tools as the file would hold them. If accepted is not
// nil, it also names those that these pins would hide, and gives the others as
// they are pinned there.
func (a *app) toPin(verdicts []match.Verdict, masks secret.Masks, accepted *match.Pins) (kept []match.Tool, changed []string) {
	var redacted, unmatchable []string
	for _, v := range verdicts {
		if !v.Kept {
			continue
		}
		if accepted != nil {
			if pinned, ok := findPin(accepted, masks, v.Definition); ok {
				kept = append(kept, match.Tool{Name: v.Name, Definition: pinned})
				continue
			}
			changed = append(changed, v.Name)
		}
		tool := match.Tool{Name: v.Name, Definition: a.withoutKeys(v.Definition, masks)}
		kept = append(kept, tool)
		pin := match.NewPins("", []match.Tool{tool})
		if _, ok := findPin(pin, masks, v.Definition); !ok {
			unmatchable = append(unmatchable, v.Name)
		} else if !pin.Has(v.Tool) {
			redacted = append(redacted, v.Name)
		}
	}
	a.warnOf(redacted, "a header's or variable's value is in %s, and is pinned as [redacted]: %s; "+
		"if it is only a word there, they will seem changed under another value")
	a.warnOf(unmatchable, "a secret that the server or its issuer chose or respelled is in %s: %s; "+
		"it is neither stored nor compared, so pins hide them for as long as it is there")
	return kept, changed
}

// warnOf fills format with the number of definitions and their names, if there are any.
func (a *app) warnOf(names []string, format string) {
	if len(names) > 0 {
		a.log("warning: " + fmt.Sprintf(format, text.Plural(len(names), "definition"), nameList(names)))
	}
}

// nameList joins names for a message of one line.
func nameList(names []string) string { return text.Shorten(strings.Join(names, ", "), 200) }
