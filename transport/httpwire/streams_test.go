//go:build !minimal

package httpwire

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/transport/wire"
)

type quietSession struct{ wire.Session }

func (quietSession) Announcing(bool)  {}
func (quietSession) Revision() string { return "" }

func TestTheGetStreamsBackoffDoubles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Second)
		defer cancel()
		start := time.Now()
		var tries []float64
		refuse := func(context.Context, string, string) (net.Conn, error) {
			tries = append(tries, time.Since(start).Seconds())
			return nil, errors.New("refused")
		}
		s := &streamable{client: &client{
			Settings: new(wire.Settings),
			Server:   &Server{URL: &url.URL{Scheme: "http", Host: "127.0.0.1"}},
			Session:  quietSession{},
		}}
		s.cookies, _ = cookiejar.New(nil)
		s.pool.Store(&http.Transport{DialContext: refuse})
		s.listen(ctx, func() {})
		if diff := cmp.Diff([]float64{0, 1, 3, 7, 15, 31, 61, 91}, tries); diff != "" {
			t.Error(diff)
		}
	})
}
