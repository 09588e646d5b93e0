// Package mcp holds the facts of the protocol that several packages need.
package mcp

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// The methods that the relay does more with than pass on.
const (
	Discover    = "server/discover"
	Initialize  = "initialize"
	Initialized = "notifications/initialized"
	Cancelled   = "notifications/cancelled"
	List        = "tools/list"
	Call        = "tools/call"
	ListChanged = "notifications/tools/list_changed"
	Listen      = "subscriptions/listen"
	SetLevel    = "logging/setLevel"
	Read        = "resources/read"
	Subscribe   = "resources/subscribe"
	Unsubscribe = "resources/unsubscribe"
)

// ErrCancelledByServer ends a subscriptions/listen that gets no answer.
var ErrCancelledByServer = errors.New("the server ended the subscription")

// MetaPrefix starts the keys of _meta that belong to the protocol.
const MetaPrefix = "io.modelcontextprotocol/"

// Version returns the revision that a stateless request names in its _meta, or ""
// for a request that belongs to a session.
func Version(params jsonrpc.Value) string {
	version, _ := params.Get("_meta", MetaPrefix+"protocolVersion").Text()
	return version
}

// PicksDefinition reports whether a request's _meta asks for another version or variant
// of the tools than the server's usual one. Where parsers could disagree, it may.
func PicksDefinition(meta jsonrpc.Value) bool {
	picks, metaErr := meta.Fields("fastmcp", MetaPrefix+"server-variant")
	version, err := picks[0].Fields("version")
	return metaErr != nil || err != nil || !version[0].IsNull() || !picks[1].IsNull()
}

// Cancellation builds the notification that withdraws a request.
func Cancellation(id jsonrpc.Value, reason string) jsonrpc.Message {
	params := jsonrpc.Value("{}").Replace("requestId", id).Replace("reason", jsonrpc.Quote(reason))
	return jsonrpc.NewRequest(nil, Cancelled, params)
}

// NewID returns a request id that nobody can guess. It is an integer, since some
// servers take nothing else, and has the 14 digits that every JSON library keeps.
func NewID() jsonrpc.Value {
	const least = 10_000_000_000_000
	// This generator is ChaCha8 with a seed from the system, so earlier ids tell nothing.
	return strconv.AppendUint(nil, least+rand.Uint64N(9*least), 10)
}

// Texts returns a string, or the strings of an array, as a schema's "type" may be either.
func Texts(v jsonrpc.Value) (all []string) {
	for _, element := range slices.AppendSeq([]jsonrpc.Value{v}, v.Elements()) {
		if said, ok := element.Text(); ok {
			all = append(all, said)
		}
	}
	return all
}
