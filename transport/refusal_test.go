package transport

import (
	"fmt"
	"net/http"
	"testing"
)

func TestSessionIsGone(t *testing.T) {
	for message, want := range map[string]bool{
		"Bad Request: No valid session ID provided":      true,
		"Bad Request: Server not initialized":            true,
		"Bad Request: Mcp-Session-Id header is required": true,
		"Invalid or expired session ID":                  true,
		"Session not found":                              true,
		"Not Found: Session has been terminated":         true,
		"session '4f-a1' is unknown":                     true,
		"Session a1 has no open page":                    false,
		"the database session was rolled back":           false,
		"Resource not found":                             false,
	} {
		for _, id := range []string{"1", "null"} {
			body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%q}}`, id, message)
			if got := sessionIsGone(http.StatusBadRequest, body, &outgoing{key: "1"}); got != want {
				t.Errorf("%s: got %t", body, got)
			}
		}
	}
}
