// This file guarantees that a Pass is made only for a request that the rules allow, and
// that it holds the very bytes that were judged. A tools/list never gets one.

package gate

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Frame is a message of the client's that every parser reads alike. Only Read fills
// one, so its method and params are always those of its bytes.
type Frame struct {
	message jsonrpc.Message

	// The gate itself counts the walks that a call has waited for, so that no caller
	// can have a stale catalog used sooner.
	isWaiting bool
	lastWalk  uint64
	walks     int
}

// Read checks one message. The Frame keeps raw, and an error is a *jsonrpc.FrameError.
func Read(raw []byte) (*Frame, error) {
	m, err := jsonrpc.Parse(raw)
	if err == nil && !utf8.Valid(raw) {
		// A decoder that drops bad bytes would read other keys.
		err = &jsonrpc.FrameError{
			Code: jsonrpc.ParseError, Reason: "not UTF-8",
			IDs: []jsonrpc.Value{m.ID}, HasMethod: !m.IsResponse(), HasAnswer: m.IsResponse(),
		}
	}
	if err != nil {
		return nil, err
	}
	return &Frame{message: m}, nil
}

// Message returns what the frame says.
func (f *Frame) Message() jsonrpc.Message { return f.message }

// Keep gives the frame bytes of its own, for when it must outlive the reader's buffer.
func (f *Frame) Keep() { f.message = f.message.Clone() }

// IsGuarded reports whether a lenient server could take method for one that the gate
// judges: tools/call, tools/list, and resources/read if the filter closes any resource.
func IsGuarded(method string, filter *match.Filter) bool {
	isClosedRead := Resembles(method, mcp.Read) && filter.OpenResources() != nil
	return isClosedRead || Resembles(method, mcp.Call) || Resembles(method, mcp.List)
}

// Resembles reports whether a lenient server could take what is written for method.
func Resembles(written, method string) bool {
	written, _, _ = strings.Cut(written, "\x00")
	return strings.EqualFold(strings.TrimSpace(written), method)
}

// Pass lets one request go upstream. Only Admit makes one, and it holds the bytes that
// were judged. The zero value lets nothing through.
type Pass struct {
	gate    *Gate
	walks   uint64 // how many had ended when it was made
	message jsonrpc.Message
	marks   []mcp.HeaderMark
	epoch   uint64
}

// Redeem returns what a Pass lets through: the request, its header marks, and the one
// connection that it is for, or 0 for any. A Pass is void at another gate, and once
// the catalog that judged it has been replaced.
func (g *Gate) Redeem(p Pass) (m jsonrpc.Message, marks []mcp.HeaderMark, epoch uint64, ok bool) {
	if p.gate != g || p.walks != g.walks {
		return jsonrpc.Message{}, nil, 0, false
	}
	return p.message, p.marks, p.epoch, true
}

// Admit decides a request of any method. A tools/list never gets a Pass: it waits for
// the catalog, which answers it. With listWaits, a call waits for one more walk than it
// must, as that list may show the client that the tool is gone.
func (g *Gate) Admit(f *Frame, now Stamp, needsMarks, listWaits bool) (d Decision) {
	m := f.message
	name, arguments, meta, err := readParams(m)
	isAboutTools := m.Method == mcp.Call || m.Method == mcp.List
	switch {
	case err != nil:
		return Decision{BadParams: err}
	case isAboutTools && g.filter.JudgesDefinitions() && mcp.PicksDefinition(meta):
		// A list counts too, or one variant's catalog would judge the calls to another.
		return Decision{Rule: OtherDefinition, Tool: name}
	case m.Method == mcp.List:
		return Decision{Outcome: NeedCatalog}
	case m.Method == mcp.Call:
		d = g.Judge(Call{Name: name, Arguments: arguments, NeedsMarks: needsMarks, Wait: g.waitOf(f, listWaits)}, now)
		d.Tool = name
	case !m.IsRequest():
		return Decision{Rule: NoSuchMethod}
	case !IsGuarded(m.Method, g.filter):
		d = Decision{Outcome: Allow}
	case m.Method == mcp.Read:
		d = g.judgeRead(m.Params)
	default:
		return Decision{Rule: NoSuchMethod}
	}
	if d.Outcome == Allow {
		d.Pass = Pass{g, g.walks, m, d.marks, d.epoch}
	}
	return d
}

// judgeRead decides a resources/read under a filter that closes resources.
func (g *Gate) judgeRead(params jsonrpc.Value) Decision {
	switch uri, isText := params.Get("uri").Text(); {
	case !isText:
		return Decision{BadParams: errors.New(`they need one "uri", spelled so`)}
	case g.filter.MayRead(uri):
		return Decision{Outcome: Allow, Rule: Resources}
	}
	return Decision{Rule: Resources}
}

// maxWalks is how many walks a call waits for while the tools keep changing.
const maxWalks = 3

// waitOf says how long a call has waited, and counts a walk that has ended since it last asked.
func (g *Gate) waitOf(f *Frame, listWaits bool) Wait {
	hasWalked := f.isWaiting && f.lastWalk != g.walks
	f.isWaiting, f.lastWalk = true, g.walks
	if !hasWalked {
		return NotYet
	}
	f.walks++
	limit := maxWalks
	if listWaits {
		limit++
	}
	if f.walks >= limit {
		return LastWalk
	}
	return Walked
}

// membersRead are the params that the relay reads, beside _meta.
var membersRead = map[string][]string{
	mcp.Call:        {"name", "arguments"},
	mcp.List:        {"cursor"},
	mcp.Subscribe:   {"uri"},
	mcp.Unsubscribe: {"uri"},
}

// readParams returns a call's tool and arguments, and any request's _meta. It fails if a member
// that the relay reads is ambiguous, the request's revision included.
func readParams(m jsonrpc.Message) (tool string, arguments, meta jsonrpc.Value, err error) {
	fields, err := m.Params.Fields(append([]string{"_meta"}, membersRead[m.Method]...)...)
	if err == nil && fields[0] != nil {
		_, err = fields[0].Fields(mcp.MetaPrefix + "protocolVersion")
	}
	if m.Method == mcp.List && !m.Params.IsNull() && !m.Params.IsObject() {
		err = errors.New("they are not an object")
	}
	if err != nil || m.Method != mcp.Call {
		return "", nil, fields[0], err
	}
	tool, isNamed := fields[1].Text()
	if !isNamed {
		return "", nil, nil, errors.New("they need a tool's name")
	}
	return tool, fields[2], fields[0], nil
}
