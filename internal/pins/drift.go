//go:build !minimal

package pins

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// findDrift compares two sets of pins. The tools in changed count even if their pins
// are the same: a change that redaction covers up is drift all the same.
func findDrift(old, now *match.Pins, changed []string) []match.Drift {
	drifts := old.Drift(now)
	seen := map[string]bool{}
	for _, d := range drifts {
		seen[d.Name] = true
	}
	for _, name := range changed {
		if !seen[name] {
			seen[name] = true
			drifts = append(drifts, match.Drift{Name: name})
		}
	}
	return drifts
}

// driftSummary is the output of pin --check --json.
type driftSummary struct {
	Added   []string      `json:"added"`
	Gone    []string      `json:"gone"`
	Changed []changedTool `json:"changed"`
}

type changedTool struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
}

func summarizeDrift(drifts []match.Drift) driftSummary {
	summary := driftSummary{Added: []string{}, Gone: []string{}, Changed: []changedTool{}}
	for _, d := range drifts {
		switch {
		case d.Added:
			summary.Added = append(summary.Added, d.Name)
		case d.Gone:
			summary.Gone = append(summary.Gone, d.Name)
		default:
			tool := changedTool{Name: d.Name, Fields: []string{}}
			for _, change := range d.Changes {
				if change.Path != "" {
					tool.Fields = append(tool.Fields, change.Path)
				}
			}
			summary.Changed = append(summary.Changed, tool)
		}
	}
	return summary
}

// sharedDrift is the changes that just these tools have in common.
type sharedDrift struct {
	names   []string
	changes []match.Change
}

// splitShared takes out the changes that several tools have, and returns what is left
// of each tool. An added tool stays whole, as it is reviewed whole.
func splitShared(drifts []match.Drift) (shared []*sharedDrift, own []match.Drift) {
	sharers := map[match.Change][]string{}
	for _, d := range drifts {
		for _, change := range d.Changes {
			if !d.Added {
				sharers[change] = append(sharers[change], d.Name)
			}
		}
	}
	groups := map[string]*sharedDrift{}
	for _, d := range drifts {
		rest := d
		rest.Changes = nil
		for _, change := range d.Changes {
			names := sharers[change]
			switch {
			case d.Added || len(names) == 1:
				rest.Changes = append(rest.Changes, change)
			case d.Name == names[0]:
				key := fmt.Sprintf("%q", names)
				if groups[key] == nil {
					groups[key] = &sharedDrift{names: names}
					shared = append(shared, groups[key])
				}
				groups[key].changes = append(groups[key].changes, change)
			}
		}
		if rest.Changes != nil || len(d.Changes) == 0 {
			own = append(own, rest)
		}
	}
	return shared, own
}

// printDrift prints what differs from the old pins, field by field and uncut.
func (r *review) printDrift(drifts []match.Drift) {
	if len(drifts) == 0 {
		return
	}
	s := r.report
	shared, own := splitShared(drifts)
	for _, group := range shared {
		s.Line(sheet.Bold, "changed: "+text.Escape(strings.Join(group.names, ", ")))
		printChanges(s, group.changes)
	}
	rules := map[string]string{}
	for _, v := range r.found.Verdicts {
		rules[v.Name] = v.Rule
	}
	for _, d := range own {
		printToolDrift(s, d, rules[d.Name])
	}
	summary := summarizeDrift(drifts)
	s.Line(sheet.Bold, fmt.Sprintf("%d added, %d gone, %d changed", len(summary.Added), len(summary.Gone), len(summary.Changed)))
	if old, now := r.old.ProtocolVersion(), r.now.ProtocolVersion(); old != now {
		s.Line(sheet.Yellow, text.Escape("The server spoke MCP "+old+", and now speaks "+now+"."))
	}
}

func printToolDrift(s *sheet.Sheet, d match.Drift, rule string) {
	kind := "changed"
	if d.Added {
		kind = "added"
	} else if d.Gone {
		kind = "gone"
	}
	s.Line(sheet.Bold, kind+": "+text.Escape(d.Name))
	if d.Gone && rule != "" {
		s.Line(sheet.Plain, "  still listed, but no longer kept: "+text.Escape(rule))
	}
	if !d.Gone && len(d.Changes) == 0 {
		s.Line(sheet.Plain, "  where its pin has [redacted], it has a secret that is not one of your own values as you gave it")
	}
	// The heading has an added tool's name already.
	printChanges(s, slices.DeleteFunc(d.Changes, func(c match.Change) bool { return d.Added && c.Path == "name" }))
}

func printChanges(s *sheet.Sheet, changes []match.Change) {
	for _, change := range changes {
		s.Line(sheet.Plain, "  "+text.Escape(cmp.Or(change.Path, "(every definition under this name)")))
		if change.Old != "" {
			s.Line(sheet.Red, "    - "+text.Escape(change.Old))
		}
		if change.New != "" {
			s.Line(sheet.Green, "    + "+text.Escape(change.New))
		}
	}
	s.Line(sheet.Plain, "")
}
