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

func (a *app) pin(ctx context.Context, args []string) error {
	set := newFlagSet("pin")
	check := set.Bool("check", false, "")
	c, err := a.parse(set, args)
	if err == nil && c.Pins == "" {
		err = text.Errorf("no pins file is named").WithHint(`pass --pins FILE, or set "pins" in the config`)
	}
	if err != nil {
		return withCode(exitUsage, err)
	}
	old, err := config.LoadPins(c.Pins)
	if err != nil && (*check || !errors.Is(err, fs.ErrNotExist)) {
		return withCode(exitUsage, err)
	}
	s, err := a.resolve(ctx, c, nil)
	if err != nil {
		return err
	}
	found, err := a.survey(ctx, s)
	if err != nil {
		return err
	}
	var accepted *match.Pins
	if *check {
		accepted = old
	}
	kept, changed := a.toPin(found, s.masks, accepted)
	now := match.NewPins(a.secrets.RedactKeys(found.server.ProtocolVersion), kept)
	report := &sheet{painter: painterFor(a.stdout)}
	drifted := old != nil && report.drift(old, now, changed, found.Verdicts)
	tools, path := text.Plural(len(kept), "tool"), text.Escape(c.Pins)
	refusal := found.Err
	switch {
	case *check && drifted:
		refusal = cmp.Or(refusal, text.Errorf("the server's tools differ from %s", c.Pins).
			WithHint("review the differences, then accept them with `filter-mcp-tools pin`"))
	case refusal != nil:
	case *check:
		report.line(plain, fmt.Sprintf("No drift from %s in %s.", path, tools))
	default:
		if err := config.SavePins(c.Pins, now); err != nil {
			return withCode(exitUsage, err)
		}
		report.line(plain, fmt.Sprintf("Pinned %s in %s.", tools, path))
	}
	return cmp.Or(a.print(report.String()), withCode(exitPolicy, refusal))
}

// toPin returns the kept tools as the file would hold them. If accepted is not
// nil, it also names those that these pins would hide, and gives the others as
// they are pinned there.
func (a *app) toPin(found *survey, masks secret.Masks, accepted *match.Pins) (kept []match.Tool, changed []string) {
	var redacted, unmatchable []string
	for _, v := range found.Verdicts {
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
		a.log("warning: " + fmt.Sprintf(format, text.Plural(len(names), "definition"), text.Shorten(strings.Join(names, ", "), 200)))
	}
}

// drift prints what differs, field by field and uncut, and reports whether anything does.
func (s *sheet) drift(old, now *match.Pins, changed []string, listed []match.Verdict) bool {
	drifts := old.Drift(now)
	shown := map[string]bool{}
	for _, d := range drifts {
		shown[d.Name] = true
	}
	// A change that redaction covers up is drift all the same.
	for _, name := range changed {
		if !shown[name] {
			shown[name] = true
			drifts = append(drifts, match.Drift{Name: name})
		}
	}
	counts, rules := map[string]int{}, map[string]string{}
	for _, v := range listed {
		rules[v.Name] = v.Rule
	}
	for _, d := range drifts {
		kind := "changed"
		if d.Added {
			kind = "added"
		} else if d.Gone {
			kind = "gone"
		}
		counts[kind]++
		s.line(bold, kind+": "+text.Escape(d.Name))
		if d.Gone && rules[d.Name] != "" {
			s.line(plain, "  still listed, but no longer kept: "+text.Escape(rules[d.Name]))
		}
		if !d.Gone && len(d.Changes) == 0 {
			s.line(plain, "  where its pin has [redacted], it has a secret that is not one of your own values as you gave it")
		}
		for _, change := range d.Changes {
			if d.Added && change.Path == "name" {
				continue
			}
			s.line(plain, "  "+text.Escape(cmp.Or(change.Path, "(every definition under this name)")))
			if change.Old != "" {
				s.line(red, "    - "+text.Escape(change.Old))
			}
			if change.New != "" {
				s.line(green, "    + "+text.Escape(change.New))
			}
		}
		s.line(plain, "")
	}
	if len(drifts) == 0 {
		return false
	}
	s.line(bold, fmt.Sprintf("%d added, %d gone, %d changed", counts["added"], counts["gone"], counts["changed"]))
	if old.ProtocolVersion() != now.ProtocolVersion() {
		s.line(yellow, text.Escape("The server spoke MCP "+old.ProtocolVersion()+", and now speaks "+now.ProtocolVersion()+"."))
	}
	return true
}
