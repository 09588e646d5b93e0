package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// The bounds on one catalog.
const (
	maxPages        = 1000
	maxTools        = 100_000
	maxCatalogBytes = 64 << 20
)

// minLifetime keeps a ttlMs of 0 from putting a walk before every call.
const minLifetime = time.Minute

// Catalog is a server's whole list of tools, judged.
type Catalog struct {
	match.Report

	byName    map[string]*match.Verdict
	marks     map[string][]transport.HeaderMark // nil if they are not needed
	members   []member                          // of the result, over all pages
	size      int                               // of all pages
	epoch     uint64
	fetchedAt time.Time
	ttlMs     float64 // the smallest; +Inf if no page had one
}

type member struct {
	name       string
	key, value jsonrpc.Value
}

// Fetch walks every page of the catalog, asking with params, and judges it.
// Both list and proxy decide here.
func Fetch(ctx context.Context, up *transport.Upstream, filter *match.Filter, params jsonrpc.Value) (*Catalog, error) {
	c, tools, err := walkPages(ctx, up, params)
	if _, again := errors.AsType[*transport.TurnedAway](err); again {
		c, tools, err = walkPages(ctx, up, params) // from the start: cursors belong to a session
	}
	if err != nil {
		return nil, err
	}
	var defects []string
	if up.UsesHeaderMarks(params) {
		defects = c.readMarks(tools)
	}
	c.Report = filter.Apply(tools)
	c.Warnings = append(c.Warnings, defects...)
	c.byName = make(map[string]*match.Verdict, len(tools))
	for i := range slices.Backward(c.Verdicts) {
		c.byName[c.Verdicts[i].Name] = &c.Verdicts[i]
	}
	return c, nil
}

func (c *Catalog) readMarks(tools []match.Tool) (defects []string) {
	c.marks = map[string][]transport.HeaderMark{}
	for i, tool := range tools {
		var err error
		if c.marks[tool.Name], err = transport.HeaderMarks(tool.Definition); err != nil {
			tools[i].Defect = invalidHeaderMark
			defects = append(defects, fmt.Sprintf("tool %q is removed: %v", tool.Name, err))
		}
	}
	return defects
}

func walkPages(ctx context.Context, up *transport.Upstream, params jsonrpc.Value) (*Catalog, []match.Tool, error) {
	c := &Catalog{epoch: up.Epoch(), fetchedAt: time.Now(), ttlMs: math.Inf(1)}
	var tools []match.Tool
	var first jsonrpc.Value
	seen := map[string]bool{}
	for range maxPages {
		result, err := Ask(ctx, up, c.epoch, methodList, params)
		if err != nil {
			return nil, nil, err
		}
		// Some servers write "" for "no more", and read it as "from the start".
		if first == nil {
			first = result
		} else if string(params.Get("cursor")) == `""` && bytes.Equal(result.Get("tools"), first.Get("tools")) {
			return c, tools, nil
		}
		if c.size += len(result); c.size > maxCatalogBytes {
			return nil, nil, fmt.Errorf("the server's catalog is over the limit of %d MiB", maxCatalogBytes>>20)
		}
		next, err := c.addPage(result, &tools)
		if err != nil {
			return nil, nil, fmt.Errorf("the server's catalog is unreadable: %w", err)
		}
		cursor, _ := next.Text()
		switch {
		case next.IsNull(), cursor == "" && seen[""]:
			return c, tools, nil
		case seen[cursor]:
			return nil, nil, errors.New("the server's catalog never ends: a cursor came twice")
		}
		seen[cursor] = true
		params = params.Replace("cursor", next)
	}
	return nil, nil, fmt.Errorf("the server's catalog is over the limit of %d pages", maxPages)
}

// addPage takes in one result, and returns its cursor.
func (c *Catalog) addPage(result jsonrpc.Value, tools *[]match.Tool) (jsonrpc.Value, error) {
	fields, err := result.Fields("tools", "nextCursor", "resultType")
	if err != nil {
		return nil, err
	}
	listed, next := fields[0], fields[1]
	_, isCursor := next.Text()
	switch kind, _ := fields[2].Text(); {
	case !listed.IsArray() && string(listed) != "null": // Go servers write no tools as null
		return nil, errors.New("it has no tools array")
	case !isCursor && !next.IsNull():
		return nil, errors.New("its nextCursor is not a string")
	case fields[2] != nil && kind != "complete":
		return nil, errors.New(`its resultType is not "complete"`)
	}
	for definition := range listed.Elements() {
		tool, err := match.ParseTool(definition)
		if err != nil {
			return nil, err
		}
		if *tools = append(*tools, tool); len(*tools) > maxTools {
			return nil, fmt.Errorf("it is over the limit of %d tools", maxTools)
		}
	}
	return next, c.mergeMembers(result)
}

// maxMembers bounds the names in a result, which are searched one by one.
const maxMembers = 100

// mergeMembers keeps the first value of each member, but the most cautious of
// the two that govern caching.
func (c *Catalog) mergeMembers(result jsonrpc.Value) error {
	for key, value := range result.Members() {
		name, _ := key.Text()
		i := slices.IndexFunc(c.members, func(m member) bool { return m.name == name })
		if i < 0 {
			if i = len(c.members); i == maxMembers {
				return fmt.Errorf("it has over %d members", maxMembers)
			}
			c.members = append(c.members, member{name, key, value})
		}
		switch name {
		case "ttlMs":
			if ms, err := strconv.ParseFloat(string(value), 64); err == nil && ms < c.ttlMs {
				c.ttlMs, c.members[i].value = ms, value
			}
		case "cacheScope":
			if scope, _ := value.Text(); scope == "private" {
				c.members[i].value = value
			}
		}
	}
	return nil
}

// result splices the kept tools' own bytes into one page.
func (c *Catalog) result() jsonrpc.Value {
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
				out = append(separate(out), v.Definition...)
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

func (c *Catalog) expired() bool {
	if math.IsInf(c.ttlMs, 1) {
		return false
	}
	age := time.Since(c.fetchedAt)
	return age > minLifetime && float64(age.Milliseconds()) > c.ttlMs
}
