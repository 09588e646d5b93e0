package mcp

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Mirror sets the headers that repeat parts of a stateless request.
func Mirror(header http.Header, m jsonrpc.Message, marks []HeaderMark) error {
	header.Set("Mcp-Method", HeaderValue(m.Method))
	var source string
	switch {
	case m.Method == Call || m.Method == "prompts/get":
		source = "name"
	case m.Method == "resources/read":
		source = "uri"
	case strings.HasPrefix(m.Method, "tasks/"):
		source = "taskId"
	default:
		return nil
	}
	fields, err := m.Params.Fields(source, "arguments")
	if err != nil {
		return err
	}
	if name, ok := fields[0].Text(); ok {
		header.Set("Mcp-Name", HeaderValue(name))
	}
	for _, mark := range marks {
		value := fields[1]
		for _, step := range mark.path {
			if value, err = exactMember(value, step); err != nil {
				return err
			}
		}
		if said, ok := primitiveText(value); ok {
			header["Mcp-Param-"+mark.name] = []string{HeaderValue(said)}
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
				return nil, errors.New("the argument " + strconv.Quote(name) + " appears twice")
			}
			found = value
		}
	}
	return found, nil
}

func primitiveText(v jsonrpc.Value) (string, bool) {
	switch said, isString := v.Text(); {
	case isString:
		return said, true
	case v.IsNull() || v.IsObject() || v.IsArray():
		return "", false
	}
	return v.Key(), true // 42.0 as 42; true and false as they are
}

// HeaderValue wraps a value that a header could not carry unchanged.
func HeaderValue(s string) string {
	plain := !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) && s == strings.TrimSpace(s)
	if wrapped := strings.HasPrefix(s, "=?base64?") && strings.HasSuffix(s, "?="); plain && !wrapped {
		return s
	}
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(s)) + "?="
}
