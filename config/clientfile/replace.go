//go:build !minimal

package clientfile

import (
	"cmp"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Start is how a client starts the relay.
type Start struct {
	Command   string
	Args      []string
	Variables []string // that the relay reads
	Needed    []string // those of them that have no default

	// An entry that already runs the relay may have these of its own.
	Include, Exclude []string
}

// JSONEntry returns the entry that starts the relay. It keeps what the relay does not
// take over from was, which may be nil.
func JSONEntry(start Start, was *Entry) jsonrpc.Value {
	entry := jsonrpc.Value("{}")
	was = cmp.Or(was, new(Entry))
	if was.JSON.Get("type") != nil {
		entry = entry.Replace("type", jsonrpc.Quote("stdio"))
	}
	entry = entry.Replace("command", jsonrpc.Quote(start.Command)).Replace("args", stringList(start.Args))
	if was.FromCodex {
		if was.Disabled {
			return entry.Replace("disabled", jsonrpc.Value("true"))
		}
		return entry
	}
	for _, name := range start.Variables {
		value := was.inputs[name]
		if was.at.withholds && slices.Contains(start.Needed, name) {
			value = "${" + name + "}"
		} else if was.at.withholds {
			value = "${" + name + ":-}" // if it is empty, the relay uses its own default
		}
		if value != "" {
			entry = entry.Replace("env", entry.Get("env").Replace(name, jsonrpc.Quote(value)))
		}
	}
	for key, value := range was.JSON.Members() {
		name, _ := key.Text()
		if name == "tools" && value.IsArray() && was.Include != nil {
			value = jsonrpc.Value(`["*"]`) // Copilot CLI wants the key, and the rules have the list
		}
		if !slices.Contains(TakenOver, name) {
			entry = entry.Replace(name, value)
		}
	}
	return entry
}
