package relay

import (
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// Why a list or call got no further, where no rule decided.
const (
	reasonError     = "error"
	reasonCancelled = "cancelled"
	reasonNoID      = "noId"
)

// maxToolName is MCP's bound on a tool's name. With no rule, a longer one is allowed too.
const maxToolName = 128

// ListEntry describes a list of a catalog, for the audit log.
func ListEntry(c *gate.Catalog) audit.Entry {
	kept, total := 0, len(c.Verdicts)
	for i := range c.Verdicts {
		if c.Verdicts[i].Kept {
			kept++
		}
	}
	e := audit.Entry{Event: audit.List, Allowed: c.Err == nil, Kept: &kept, Total: &total}
	if !e.Allowed {
		e.Rule = reasonError
	}
	return e
}

// record logs the decision on a list or a call.
func (r *Relay) record(req *request, e audit.Entry) error {
	if r.Audit == nil || !isGuarded(req.method) {
		return nil
	}
	req.recorded.Store(true)
	e.Event = audit.Call
	if req.method == mcp.List {
		e.Event = audit.List
	}
	switch {
	case e.Tool != "": // the caller has redacted it
	case e.Allowed && len(req.tool) <= maxToolName:
		e.Tool = req.tool
	default:
		e.Tool = r.Transport.Redact(req.tool) // it may be anything that a client wrote
	}
	if err := r.Audit.Record(e); err != nil {
		err = fmt.Errorf("the audit log cannot be written: %w", err)
		r.Transport.Log(text.Sentence(err))
		return err
	}
	return nil
}

// recordUndecided logs a list or call that ends before any decision on it.
func (r *Relay) recordUndecided(req *request, reason string) {
	if !req.recorded.Load() {
		_ = r.record(req, audit.Entry{Rule: reason}) // nothing went out
	}
}
