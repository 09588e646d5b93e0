//go:build !minimal

package httpwire

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func TestFateOfSession(t *testing.T) {
	for message, want := range map[string]sessionFate{
		"Bad Request: No valid session ID provided":       sessionUnknown,
		"Bad Request: Server not initialized":             sessionUnknown,
		"Bad Request: Mcp-Session-Id header is required":  sessionUnknown,
		"Invalid or expired session ID":                   sessionUnknown,
		"Session not found":                               sessionUnknown,
		"session '4f-a1' is unknown":                      sessionUnknown,
		"Not Found: Session has been terminated":          sessionEnded,
		"Session closed":                                  sessionEnded,
		"Session closed after the payment was submitted":  sessionEnded,
		"Session expired after the payment was submitted": sessionEnded,
		"Session expired: платёж уже отправлен":           sessionEnded,
		"Session a1 has no open page":                     sessionLives,
		"the database session was rolled back":            sessionLives,
		"Resource not found":                              sessionLives,
	} {
		const rpcError = `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":%q}}`
		for _, body := range []string{fmt.Sprintf(rpcError, "1", message), fmt.Sprintf(rpcError, "null", message), message + "\n"} {
			if got := fateOfSession(http.StatusBadRequest, []byte(body), jsonrpc.Value("1")); got != want {
				t.Errorf("%s: got %d, want %d", body, got, want)
			}
		}
	}
}
