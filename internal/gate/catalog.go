// This file guarantees that a list for the client holds only tools that the filter keeps.
// A catalog that cannot be read whole and with certainty is an error, and gives no list.

package gate

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// Catalog is a server's whole list of tools, judged. It gives out only copies, so
// nothing outside the gate can change a verdict.
type Catalog struct {
	report match.Report
	pages  *Pages

	byName       map[string]*match.Verdict
	restrictions map[string][]*arguments.Restriction
	marks        map[string][]mcp.HeaderMark // nil if they were not needed
	stamp        Stamp
}

// NewCatalog judges a finished walk. The stamp's counts are those at the walk's
// start, so that a change during it leaves the catalog stale.
func NewCatalog(pages *Pages, filter *match.Filter, needsMarks bool, stamp Stamp) *Catalog {
	c := &Catalog{pages: pages, stamp: stamp, byName: make(map[string]*match.Verdict, len(pages.tools))}
	c.restrictions = map[string][]*arguments.Restriction{}
	var defects []string
	if needsMarks {
		defects = c.readMarks()
	}
	c.report = filter.Apply(pages.tools)
	pages.tools = nil // the verdicts have them
	c.report.Warnings = append(c.report.Warnings, defects...)
	for i := range slices.Backward(c.report.Verdicts) {
		v := &c.report.Verdicts[i]
		c.byName[v.Name] = v
		if v.Restriction != nil {
			c.restrictions[v.Name] = append(c.restrictions[v.Name], v.Restriction)
		}
	}
	return c
}

func (c *Catalog) readMarks() (defects []string) {
	c.marks = map[string][]mcp.HeaderMark{}
	for i, tool := range c.pages.tools {
		marks, err := mcp.HeaderMarks(tool.Definition)
		if err != nil {
			c.pages.tools[i].Defect = InvalidHeaderMark
			defects = append(defects, fmt.Sprintf("tool %q is removed: %v", tool.Name, err))
		}
		c.marks[tool.Name] = marks
	}
	return defects
}

// Report returns the verdicts on all the tools, for the commands that show them.
func (c *Catalog) Report() match.Report {
	report := c.report
	report.Verdicts = slices.Clone(report.Verdicts)
	return report
}

// Summary is all that the relay needs to know of a catalog.
type Summary struct {
	Kept, Total int
	Warnings    []string
	Err         error // why the policy refuses the whole catalog
}

// Summary counts the tools, and names none.
func (c *Catalog) Summary() Summary {
	s := Summary{Total: len(c.report.Verdicts), Warnings: slices.Clone(c.report.Warnings), Err: c.report.Err}
	for _, v := range c.report.Verdicts {
		if v.Kept {
			s.Kept++
		}
	}
	return s
}

// Result splices the kept tools into one page. It is the only source of a list
// for the client. It is nil if the policy refuses the whole catalog.
func (c *Catalog) Result() jsonrpc.Value {
	if c.report.Err != nil {
		return nil
	}
	out := append(make(jsonrpc.Value, 0, c.pages.size), '{')
	for _, m := range c.pages.members {
		if m.name == "nextCursor" {
			continue
		}
		out = append(append(text.Separate(out), m.key...), ':')
		if m.name != "tools" {
			out = append(out, m.value...)
			continue
		}
		out = append(out, '[')
		for _, v := range c.report.Verdicts {
			if v.Kept {
				out = append(text.Separate(out), v.Listed()...)
			}
		}
		out = append(out, ']')
	}
	return append(out, '}')
}

// The bounds on one catalog.
const (
	maxPages        = 1000
	maxTools        = 100_000
	maxCatalogBytes = 64 << 20
	maxMembers      = 100 // of a result, since they are searched one by one
)

// Pages gathers the results of one walk of tools/list.
type Pages struct {
	tools   []match.Tool
	members []member // of the results, over all pages
	size    int
	ttlMs   float64 // the smallest; +Inf if no page had one

	firstTools jsonrpc.Value
	cursors    map[string]bool
	lastCursor string
}

type member struct {
	name       string
	key, value jsonrpc.Value
}

// NewPages starts a walk.
func NewPages() *Pages { return &Pages{ttlMs: math.Inf(1), cursors: map[string]bool{}} }

// Add takes a result, which it keeps. It returns the next page's cursor, or nil
// after the last.
func (p *Pages) Add(result jsonrpc.Value) (next jsonrpc.Value, err error) {
	const unreadable = "the server's catalog is unreadable: "
	fields, err := result.Fields("tools", "nextCursor", "resultType")
	listed, next := fields[0], fields[1]
	cursor, isCursor := next.Text()
	switch kind, _ := fields[2].Text(); {
	case err != nil:
		return nil, fmt.Errorf(unreadable+"%w", err)
	case !listed.IsArray() && string(listed) != "null": // Go servers write no tools as null
		return nil, errors.New(unreadable + "it has no tools array")
	case !isCursor && !next.IsNull():
		return nil, errors.New(unreadable + "its nextCursor is not a string")
	case fields[2] != nil && kind != "complete":
		return nil, errors.New(unreadable + `its resultType is not "complete"`)
	}
	// Some servers write "" for "no more", and read it as "from the start".
	if len(p.cursors) == 0 {
		p.firstTools = listed
	} else if p.lastCursor == "" && bytes.Equal(listed, p.firstTools) {
		return nil, nil
	}
	p.size += len(result)
	if p.size > maxCatalogBytes {
		return nil, fmt.Errorf("the server's catalog is over the limit of %d MiB", maxCatalogBytes>>20)
	}
	if err := errors.Join(p.addTools(listed), p.mergeMembers(result)); err != nil {
		return nil, fmt.Errorf(unreadable+"%w", err)
	}
	switch {
	case next.IsNull(), cursor == "" && p.cursors[""]:
		return nil, nil
	case p.cursors[cursor]:
		return nil, errors.New("the server's catalog never ends: a cursor came twice")
	case len(p.cursors)+1 == maxPages:
		return nil, fmt.Errorf("the server's catalog is over the limit of %d pages", maxPages)
	}
	p.cursors[cursor], p.lastCursor = true, cursor
	return next, nil
}

func (p *Pages) addTools(listed jsonrpc.Value) error {
	for definition := range listed.Elements() {
		tool, err := match.ParseTool(definition)
		if err != nil {
			return err
		}
		if len(p.tools) == maxTools {
			return fmt.Errorf("it is over the limit of %d tools", maxTools)
		}
		p.tools = append(p.tools, tool)
	}
	return nil
}

// mergeMembers keeps the first value of each member, but the most cautious of
// the two that govern caching.
func (p *Pages) mergeMembers(result jsonrpc.Value) error {
	for key, value := range result.Members() {
		name, _ := key.Text()
		i := slices.IndexFunc(p.members, func(m member) bool { return m.name == name })
		if i < 0 {
			i = len(p.members)
			p.members = append(p.members, member{name, key, value})
		}
		if i == maxMembers {
			return fmt.Errorf("it has over %d members", maxMembers)
		}
		switch name {
		case "ttlMs":
			if ms, err := strconv.ParseFloat(string(value), 64); err == nil && ms < p.ttlMs {
				p.ttlMs, p.members[i].value = ms, value
			}
		case "cacheScope":
			if scope, _ := value.Text(); scope == "private" {
				p.members[i].value = value
			}
		}
	}
	return nil
}
