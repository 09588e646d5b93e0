// Package gate judges calls by a filter and the server's latest catalog, and it alone
// makes the Pass that lets a request go upstream. It is pure: it has no lock,
// goroutine, clock or I/O, so its caller brings the time.
package gate

// This file guarantees that, under any rule, a call is allowed only if the latest catalog
// lists its tool, the filter keeps that tool, and the arguments pass each restriction on it.

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// The reasons for a refusal that are not the filter's.
const (
	NotListed         = "notListed"
	InvalidHeaderMark = "invalidHeaderMark"
	NoSuchMethod      = "noSuchMethod"
	OtherDefinition   = "otherDefinition"
	Resources         = "resources"
)

// minLifetime keeps a ttlMs of 0 from putting a walk before every call.
const minLifetime = time.Minute

// Stamp is all that decides whether a catalog is still the server's.
type Stamp struct {
	Epoch      uint64 // the connection
	Changes    uint64 // how often the tools may have changed
	Announcing bool   // a stream is open that would tell of a change
	Time       time.Time
}

// Gate holds a filter, and the outcome of the latest walk of the catalog.
type Gate struct {
	filter  *match.Filter
	catalog *Catalog // nil before the first walk, and after one that failed but for a timeout
	failure error    // of the latest walk
	walks   uint64   // how many have ended
}

// New returns a Gate that has no catalog yet.
func New(filter *match.Filter) *Gate { return &Gate{filter: filter} }

// Fill takes the outcome of a walk, which is the fetching of every page of tools/list.
// A timeout says nothing of the tools and shows the client none, so the catalog stays.
func (g *Gate) Fill(c *Catalog, failure error) {
	g.failure = failure
	if !errors.Is(failure, context.DeadlineExceeded) {
		g.catalog = c
	}
	g.walks++
}

// Wait is how long a call has waited for the catalog.
type Wait int

// The values of Wait, in order.
const (
	NotYet   Wait = iota
	Walked        // a walk has just ended, so another at once would show no more
	LastWalk      // and it is the last that the call may wait for
)

// Call is what the gate needs to know of a tools/call.
type Call struct {
	Name       string
	Arguments  jsonrpc.Value
	NameOnly   bool // for a question about the tool, and never for a real call
	NeedsMarks bool // it goes out with Mcp-Param headers
	Wait       Wait
}

// Outcome is what is to become of a call.
type Outcome int

// The outcomes. The zero value lets nothing through.
const (
	Refuse Outcome = iota
	NeedCatalog
	Allow
)

// Decision is an Outcome, with what is needed to carry it out.
type Decision struct {
	Outcome Outcome
	Pass    Pass   // from Admit, for a request that is allowed
	Tool    string // that a call names
	Rule    string // that decided, if one did

	// BadParams is why the request cannot be read with certainty.
	BadParams error

	// Err is why every call is refused: there is no catalog, or the policy refuses it.
	Err error

	// Violation is why the arguments are refused, if the tool itself is kept.
	Violation *arguments.Violation

	// An allowed call goes out with these marks, and on this connection alone.
	marks []mcp.HeaderMark
	epoch uint64
}

// Judge decides a call. Nothing else does. It makes no Pass, so check can ask it too.
func (g *Gate) Judge(call Call, now Stamp) Decision {
	c := g.catalog
	if g.failure != nil {
		call.Wait = min(call.Wait, Walked) // A catalog that outlived a walk serves only while it is fresh.
	}
	if c != nil && !c.serves(call, now) {
		c = nil
	}
	if c != nil && c.report.Err == nil {
		if verdict := c.byName[call.Name]; verdict != nil {
			return c.judgeListed(call, verdict)
		}
	}
	// No tool of a good catalog has this name. A walk may change that, unless one has
	// just ended and was either fresh or a failure.
	wasOutdated := c == nil && g.failure == nil
	walkMayHelp := call.Wait == NotYet || wasOutdated

	// With no rule, a name need not be listed: the catalog only supplies the marks.
	if !g.filter.Restricts() {
		if call.NeedsMarks && walkMayHelp {
			return Decision{Outcome: NeedCatalog}
		}
		return Decision{Outcome: Allow}
	}
	byName := g.filter.JudgeName(call.Name)
	switch {
	case byName.Kept && walkMayHelp:
		return Decision{Outcome: NeedCatalog}
	case c != nil && c.report.Err != nil:
		return Decision{Err: c.report.Err}
	case !byName.Kept:
		return Decision{Rule: byName.Rule} // in any catalog
	case g.failure != nil:
		return Decision{Err: g.failure}
	}
	return Decision{Rule: NotListed}
}

func (c *Catalog) judgeListed(call Call, verdict *match.Verdict) Decision {
	if !verdict.Kept {
		return Decision{Rule: verdict.Rule}
	}
	// A name may have several definitions, and the call could reach any of them.
	for _, restriction := range c.restrictions[call.Name] {
		if call.NameOnly {
			break
		}
		if violation := restriction.Check(call.Arguments); violation != nil {
			return Decision{Rule: violation.Rule, Violation: violation}
		}
	}
	return Decision{Outcome: Allow, Rule: verdict.Rule, marks: c.marks[call.Name], epoch: c.stamp.Epoch}
}

// serves reports whether call may be judged by c.
func (c *Catalog) serves(call Call, now Stamp) bool {
	if call.NeedsMarks && c.marks == nil {
		return false
	}
	// A server that says list_changed at every list must not starve its calls. The
	// catalog is then still the latest, and the Pass keeps it to its connection.
	return call.Wait == LastWalk || c.isFresh(now)
}

func (c *Catalog) isFresh(now Stamp) bool {
	if now.Epoch != c.stamp.Epoch || now.Changes != c.stamp.Changes {
		return false
	}
	age := now.Time.Sub(c.stamp.Time)
	switch {
	case age <= minLifetime:
		return true
	case !math.IsInf(c.pages.ttlMs, 1):
		return float64(age.Milliseconds()) <= c.pages.ttlMs
	}
	// With no ttlMs it lasts until the server says otherwise, if the server can.
	return c.stamp.Announcing && now.Announcing
}

// Explain says why a call to a tool is refused, in words for the model.
func (d Decision) Explain(tool string) string {
	tool = text.Shorten(tool, 200)
	if d.Err != nil {
		return text.Sentence(d.Err)
	}
	if d.Violation != nil {
		return fmt.Sprintf(`"%s" was not called: %s`, tool, d.Violation.Message)
	}
	why := "it is hidden by the filter"
	switch d.Rule {
	case OtherDefinition:
		return "the rules have not judged the version or variant that _meta asks for; leave it out"
	case Resources:
		return "the resource is closed by the filter; --allow-resource PREFIX, or filter.resources in the config, opens it"
	case NotListed:
		why = "the server does not list it"
	case "pins:new", "pins:changed":
		why = "it is new, or differs from its pin"
	case InvalidHeaderMark:
		why = "its definition has an invalid x-mcp-header"
	}
	return fmt.Sprintf(`tool "%s" is not available: %s`, tool, why)
}
