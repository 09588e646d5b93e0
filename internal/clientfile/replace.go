package clientfile

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Start is how a client starts the relay.
type Start struct {
	Command   string
	Args      []string
	Env       map[string]string
	Variables []string // that the relay reads
	Needed    []string // those of them that have no default

	// An entry that already runs the relay may have these of its own.
	Cwd              string
	Include, Exclude []string
}

// JSONEntry returns the entry that starts the relay. It keeps what the relay does not
// take over from was, which may be nil.
func JSONEntry(start Start, was *Entry) jsonrpc.Value {
	entry := jsonrpc.Value("{}")
	isJSON := was != nil && !was.FromCodex
	if isJSON && was.raw.Get("type") != nil {
		entry = entry.Replace("type", jsonrpc.Quote("stdio"))
	}
	entry = entry.Replace("command", jsonrpc.Quote(start.Command)).Replace("args", stringList(start.Args))
	if was != nil && was.FromCodex && was.Disabled {
		return entry.Replace("disabled", jsonrpc.Value("true"))
	}
	if !isJSON {
		return entry
	}
	env := jsonrpc.Value("{}")
	for _, name := range start.Variables {
		value := was.inputs[name]
		if was.at.withholds && slices.Contains(start.Needed, name) {
			value = "${" + name + "}"
		} else if was.at.withholds {
			value = cmp.Or(was.passed[name], "${"+name+":-}")
		}
		if value != "" {
			env = env.Replace(name, jsonrpc.Quote(value))
			entry = entry.Replace("env", env)
		}
	}
	for key, value := range was.raw.Members() {
		name, _ := key.Text()
		if name == "tools" && value.IsArray() && was.Include != nil {
			value = jsonrpc.Value(`["*"]`) // Copilot CLI wants the key, and the rules have the list
		}
		if !slices.Contains(takenOver, name) {
			entry = entry.Replace(name, value)
		}
	}
	return entry
}

// With returns the file with other values for some of its entries, and all else kept.
func (f *File) With(entries map[*Entry]jsonrpc.Value) ([]byte, error) {
	whole := f.json
	for _, e := range f.Entries {
		if e.FromCodex {
			whole, e.section = jsonrpc.Value("{}"), []string{"mcpServers"}
		}
		if entries[e] != nil {
			whole = replaceAt(whole, append(slices.Clone(e.section), e.Name), entries[e])
		}
	}
	return text.JSON(json.RawMessage(whole), "  ")
}

func replaceAt(object jsonrpc.Value, path []string, value jsonrpc.Value) jsonrpc.Value {
	if len(path) > 1 {
		inner := append(valuesAt(object, path[:1]), nil)[0] // nil if it is absent
		value = replaceAt(inner, path[1:], value)
	}
	return object.Replace(path[0], value)
}
