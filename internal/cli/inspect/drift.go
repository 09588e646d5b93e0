//go:build !minimal

package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// findDrift compares two sets of pins. The tools in changed count even if their pins
// are the same: a change that redaction covers up is drift all the same.
func findDrift(old, now *match.Pins, changed []string) []match.Drift {
	drifts := old.Drift(now)
	unlisted := text.Set(changed)
	for _, d := range drifts {
		delete(unlisted, d.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(unlisted)) {
		drifts = append(drifts, match.Drift{Name: name})
	}
	return drifts
}

// driftSummary is one server in the output of pin --check --json.
type driftSummary struct {
	Name    string        `json:"name,omitempty"`
	Added   []string      `json:"added"`
	Gone    []string      `json:"gone"`
	Changed []changedTool `json:"changed"`
	Error   string        `json:"error,omitempty"`
}

type changedTool struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
}

func (r *review) summarize(drifts []match.Drift) driftSummary {
	summary := driftSummary{r.nameOf(r.Server), []string{}, []string{}, []changedTool{}, r.Why()}
	for _, d := range drifts {
		switch {
		case d.Added:
			summary.Added = append(summary.Added, d.Name)
		case d.Gone:
			summary.Gone = append(summary.Gone, d.Name)
		default:
			summary.Changed = append(summary.Changed, changedTool{d.Name, fieldsOf(d)})
		}
	}
	return summary
}

func fieldsOf(d match.Drift) []string {
	fields := []string{}
	for _, change := range d.Changes {
		if change.Path != "" {
			fields = append(fields, change.Path)
		}
	}
	return fields
}

// groupShared takes the changes that several tools have out of each, and puts them first,
// under all their names. An added tool stays whole, as it is reviewed whole.
func groupShared(drifts []match.Drift) []match.Drift {
	sharers := map[match.Change][]string{}
	for _, d := range drifts {
		for _, change := range d.Changes {
			if !d.Added {
				sharers[change] = append(sharers[change], d.Name)
			}
		}
	}
	var shared, own []match.Drift
	groups := map[string]int{} // the index in shared, for each set of tools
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
				if _, isKnown := groups[key]; !isKnown {
					groups[key] = len(shared)
					shared = append(shared, match.Drift{Name: strings.Join(names, ", ")})
				}
				group := &shared[groups[key]]
				group.Changes = append(group.Changes, change)
			}
		}
		if rest.Changes != nil || len(d.Changes) == 0 {
			own = append(own, rest)
		}
	}
	return append(shared, own...)
}

// printDrift prints what differs from the old pins, field by field and uncut.
func (r *review) printDrift(drifts []match.Drift) {
	if drifts == nil {
		return
	}
	for _, d := range groupShared(drifts) {
		r.printToolDrift(d)
		r.Row()
	}
	summary := r.summarize(drifts)
	r.Line(bold, "%d added, %d gone, %d changed", len(summary.Added), len(summary.Gone), len(summary.Changed))
	if old, now := r.old.ProtocolVersion(), r.now.ProtocolVersion(); old != now {
		r.Line(yellow, "The server spoke MCP %s, and now speaks %s.", old, now)
	}
}

func (r *review) printToolDrift(d match.Drift) {
	switch {
	case d.Gone:
		r.Line(bold, "gone: %s", d.Name)
		if listed := r.listed[d.Name]; listed != nil {
			r.Add("  still listed, but no longer kept: %s", listed[len(listed)-1].Rule)
		}
		return
	case d.Added:
		r.Line(bold, "added: %s", d.Name)
	default:
		r.Line(bold, "changed: %s", d.Name)
	}
	if len(d.Changes) == 0 {
		r.Add("  where its pin has [redacted], it has a secret that is not one of your own values as you gave it")
	}
	for _, change := range d.Changes {
		if d.Added && change.Path == "name" { // the heading has it
			continue
		}
		r.Add("  %s", cmp.Or(change.Path, "(every definition under this name)"))
		if change.Old != "" {
			// A stored pin may hold a key, such as an inherited one.
			r.Line(red, "    - %s", r.Secrets.RedactKeys(change.Old))
		}
		if change.New != "" {
			r.Line(green, "    + %s", change.New)
		}
	}
}
