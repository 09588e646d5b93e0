package relay

import (
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
)

// Why a list or call got no further, where no rule decided.
const (
	reasonError     = "error"
	reasonCancelled = "cancelled"
	reasonNoID      = "noId"
)

// AuditEntry describes a list of this catalog.
func (c *Catalog) AuditEntry() audit.Entry {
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
	if e.Event = audit.Call; req.method == methodList {
		e.Event = audit.List
	}
	if e.Tool = req.tool; !e.Allowed {
		e.Tool = r.Transport.Redact(e.Tool) // it may be anything that a client wrote
	}
	if err := r.Audit.Record(e); err != nil {
		err = fmt.Errorf("the audit log cannot be written: %w", err)
		r.Transport.Log(err.Error())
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
