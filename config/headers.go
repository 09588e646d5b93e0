package config

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// headers are transport.Credentials that come from Sources.
type headers struct {
	resolver
	sources map[string]Source

	reading sync.Mutex
	current atomic.Pointer[http.Header]
}

func (h *headers) load(ctx context.Context) error {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(h.sources)) {
		value, err := h.read(ctx, name, h.sources[name])
		if err != nil {
			return fmt.Errorf("header %s: %w", name, err)
		}
		header.Set(name, value)
	}
	h.current.Store(&header)
	return nil
}

func (h *headers) Header(context.Context) (http.Header, error) { return *h.current.Load(), nil }

// Renew reads the sources again after a 401, once for all the requests that were
// refused with the same values.
func (h *headers) Renew(ctx context.Context, sent http.Header, refusal *http.Response) (bool, error) {
	if refusal.StatusCode != http.StatusUnauthorized || len(h.sources) == 0 {
		return false, nil
	}
	h.reading.Lock()
	defer h.reading.Unlock()
	for name := range *h.current.Load() {
		if h.current.Load().Get(name) != sent.Get(name) {
			return true, nil
		}
	}
	return true, h.load(ctx)
}
