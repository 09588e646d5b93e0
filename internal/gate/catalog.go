package gate

import (
	"fmt"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/arguments"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Catalog is a server's whole list of tools, judged. It is immutable.
type Catalog struct {
	match.Report
	*Pages

	byName       map[string]*match.Verdict
	restrictions map[string][]*arguments.Restriction
	marks        map[string][]mcp.HeaderMark // nil if they were not needed
	stamp        Stamp
}

// NewCatalog judges a finished walk. The stamp's counts are those at the walk's
// start, so that a change during it leaves the catalog stale.
func NewCatalog(pages *Pages, filter *match.Filter, needsMarks bool, stamp Stamp) *Catalog {
	c := &Catalog{Pages: pages, stamp: stamp, byName: make(map[string]*match.Verdict, len(pages.tools))}
	c.restrictions = map[string][]*arguments.Restriction{}
	var defects []string
	if needsMarks {
		defects = c.readMarks()
	}
	c.Report = filter.Apply(c.tools)
	c.tools = nil // the verdicts have them
	c.Warnings = append(c.Warnings, defects...)
	for i := range slices.Backward(c.Verdicts) {
		v := &c.Verdicts[i]
		c.byName[v.Name] = v
		if v.Restriction != nil {
			c.restrictions[v.Name] = append(c.restrictions[v.Name], v.Restriction)
		}
	}
	return c
}

func (c *Catalog) readMarks() (defects []string) {
	c.marks = map[string][]mcp.HeaderMark{}
	for i, tool := range c.tools {
		marks, err := mcp.HeaderMarks(tool.Definition)
		if err != nil {
			c.tools[i].Defect = InvalidHeaderMark
			defects = append(defects, fmt.Sprintf("tool %q is removed: %v", tool.Name, err))
		}
		c.marks[tool.Name] = marks
	}
	return defects
}

// Result splices the kept tools into one page. It is the only source of a list
// for the client.
func (c *Catalog) Result() jsonrpc.Value {
	out := append(make(jsonrpc.Value, 0, c.size), '{')
	for _, m := range c.members {
		if m.name == "nextCursor" {
			continue
		}
		out = append(append(separate(out), m.key...), ':')
		if m.name != "tools" {
			out = append(out, m.value...)
			continue
		}
		out = append(out, '[')
		for i := range c.Verdicts {
			if v := &c.Verdicts[i]; v.Kept {
				out = append(separate(out), v.Listed()...)
			}
		}
		out = append(out, ']')
	}
	return append(out, '}')
}

// separate adds a comma, unless an object or array has only just opened.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '{' || last == '[' {
		return out
	}
	return append(out, ',')
}
