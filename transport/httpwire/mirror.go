//go:build !minimal

package httpwire

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
)

// nameSources are the params that Mcp-Name repeats.
var nameSources = map[string]string{mcp.Call: "name", "prompts/get": "name", "resources/read": "uri"}

// mirror sets the headers that repeat parts of a stateless request.
func mirror(header http.Header, m jsonrpc.Message, marks []mcp.HeaderMark) error {
	header.Set("Mcp-Method", headerValue(m.Method))
	source := nameSources[m.Method]
	if strings.HasPrefix(m.Method, "tasks/") {
		source = "taskId"
	}
	if source == "" {
		return nil
	}
	fields, err := m.Params.Fields(source, "arguments")
	if err != nil {
		return err
	}
	if name, ok := fields[0].Text(); ok {
		header.Set("Mcp-Name", headerValue(name))
	}
	for _, mark := range marks {
		value := fields[1]
		for _, step := range mark.Path {
			if value, err = exactMember(value, step); err != nil {
				return err
			}
		}
		if !value.IsNull() && !value.IsObject() && !value.IsArray() {
			// A key spells 42.0 as 42, a boolean as it is, and a string as its text after a quote.
			header["Mcp-Param-"+mark.Name] = []string{headerValue(strings.TrimPrefix(value.Key(), `"`))}
		}
	}
	return nil
}

// exactMember is Get for arguments, where a schema may have both "id" and "ID".
func exactMember(object jsonrpc.Value, name string) (jsonrpc.Value, error) {
	var found jsonrpc.Value
	for key, value := range object.Members() {
		if said, _ := key.Text(); said == name {
			if found != nil {
				return nil, fmt.Errorf("the argument %q appears twice", name)
			}
			found = value
		}
	}
	return found, nil
}

// IsPrintable reports whether s is all printable ASCII, which a header can carry.
func IsPrintable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' })
}

// headerValue wraps a value that a header could not carry unchanged.
func headerValue(s string) string {
	plain := IsPrintable(s) && s == strings.TrimSpace(s)
	if wrapped := strings.HasPrefix(s, "=?base64?") && strings.HasSuffix(s, "?="); plain && !wrapped {
		return s
	}
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(s)) + "?="
}
