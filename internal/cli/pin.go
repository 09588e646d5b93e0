package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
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
	found, err := a.surveyWith(ctx, c, nil)
	if err != nil {
		return err
	}
	kept := a.toPin(found, old, *check)
	now := match.NewPins(found.server.ProtocolVersion, kept)
	report := &sheet{painter: painterFor(a.stdout)}
	drifted := old != nil && report.drift(old, now, found.Verdicts)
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

// toPin returns the kept tools, with secrets redacted.
func (a *app) toPin(found *survey, old *match.Pins, check bool) (kept []match.Tool) {
	var redacted []string
	for _, v := range found.Verdicts {
		if !v.Kept {
			continue
		}
		tool := v.Tool
		// A word that is a secret only today is no drift, as it is none for proxy.
		if clean := a.redactDefinition(tool.Definition); !check || !old.Has(tool) {
			if tool.Definition = clean; !match.NewPins("", []match.Tool{tool}).Has(v.Tool) {
				redacted = append(redacted, tool.Name)
			}
		}
		kept = append(kept, tool)
	}
	if redacted != nil {
		a.log(fmt.Sprintf("warning: a header's or variable's value is in %s, and is pinned as [redacted]: %s; if it is only a word there, "+
			"they will seem changed under another value", text.Plural(len(redacted), "definition"), text.Shorten(strings.Join(redacted, ", "), 200)))
	}
	return kept
}

// drift prints what differs, field by field and uncut, and reports whether anything does.
func (s *sheet) drift(old, now *match.Pins, listed []match.Verdict) bool {
	drifts := old.Drift(now)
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
