package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

const (
	statelessVersion = "2026-07-28"
	sessionVersion   = "2025-11-25"
	probeTime        = 3 * time.Second

	// Servers show more tools to a client that declares these.
	usualCapabilities = `{"roots":{},"sampling":{},"elicitation":{"form":{},"url":{}}}`
	appsExtension     = `{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}`
)

type serverInfo struct {
	Name            string `json:"name"`
	Version         string `json:"version"`
	ProtocolVersion string `json:"protocolVersion"`
}

// survey is one look at a server, as a client would take it.
type survey struct {
	server serverInfo
	*gate.Catalog
}

func (a *app) survey(ctx context.Context, s *setup) (*survey, error) {
	questions := make(chan *jsonrpc.Message, 4096) // as many as the session lets a server have open
	opts := a.transportOptions(s.Config)
	opts.Receive = func(m jsonrpc.Message) {
		if s.Verbose {
			a.trace("server", m)
		}
		if m.IsRequest() {
			select {
			case questions <- new(politeAnswer(m.Clone())):
			default:
			}
		}
	}
	up := door.Open(door.Options{Endpoint: s.endpoint, Filter: s.filter, Transport: opts})
	defer func() { _ = up.Close(ctx) }()
	asking, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for {
			select {
			case answer := <-questions:
				tell(up, *answer)
			case <-asking.Done():
				return
			}
		}
	}()

	var connected atomic.Bool
	stopAnnouncing := a.announceWait(func() string {
		if connected.Load() {
			return s.Upstream.Name() + " to list its tools"
		}
		return s.Upstream.Name() + " to answer"
	})
	found := new(survey)
	params, err := found.open(asking, up, s.MCPApps)
	if err == nil {
		connected.Store(true)
		if s.Verbose {
			a.log(fmt.Sprintf("connected to %s on %s", found.server.Name, found.server.ProtocolVersion))
		}
		found.Catalog, err = up.Walk(asking, params)()
	}
	stopAnnouncing()
	if ctx.Err() != nil {
		return nil, errors.New("interrupted")
	}
	if err != nil {
		return nil, err
	}
	for _, warning := range found.Warnings {
		a.log("warning: " + warning)
	}
	return found, nil
}

// open probes for the stateless revision and falls back to initialize, as the
// clients do. It returns the params for later requests.
func (s *survey) open(ctx context.Context, up *door.Door, withApps bool) (jsonrpc.Value, error) {
	capabilities := jsonrpc.Value(usualCapabilities)
	if withApps {
		capabilities = capabilities.Replace("extensions", jsonrpc.Value(appsExtension))
	}
	client := fmt.Sprintf(`{"name":%q,"version":%q}`, program, version())
	stateless := jsonrpc.Value(fmt.Sprintf(`{"_meta":{"io.modelcontextprotocol/protocolVersion":%q,`+
		`"io.modelcontextprotocol/clientInfo":%s,"io.modelcontextprotocol/clientCapabilities":%s}}`,
		statelessVersion, client, capabilities))

	// The probe stays open: a stateless server may only be slow to start.
	probe := make(chan jsonrpc.Value, 1)
	go func() {
		result, _ := up.Ask(context.WithoutCancel(ctx), mcp.Discover, stateless)
		probe <- result
	}()
	isStateless := func(wait time.Duration) bool {
		select {
		case result := <-probe:
			probe <- result // for a second look
			s.describe(result.Get("_meta", "io.modelcontextprotocol/serverInfo"), statelessVersion)
			return slices.ContainsFunc(slices.Collect(result.Get("supportedVersions").Elements()), func(v jsonrpc.Value) bool {
				offered, _ := v.Text()
				return offered == statelessVersion
			})
		case <-time.After(wait):
		case <-ctx.Done():
		}
		return false
	}
	if isStateless(probeTime) {
		return stateless, nil
	}
	result, err := up.Ask(ctx, mcp.Initialize,
		fmt.Appendf(nil, `{"protocolVersion":%q,"capabilities":%s,"clientInfo":%s}`, sessionVersion, capabilities, client))
	if refusal, ok := errors.AsType[*door.ServerError](err); ok {
		if isStateless(100 * time.Millisecond) {
			return stateless, nil
		}
		err = text.Errorf("%w", refusal).WithHint("run with --verbose to see what the server sends")
	}
	if err != nil {
		return nil, err
	}
	negotiated, _ := result.Get("protocolVersion").Text()
	s.describe(result.Get("serverInfo"), negotiated)
	tell(up, jsonrpc.NewRequest(nil, mcp.Initialized, nil))
	return jsonrpc.Value("{}"), nil
}

func (s *survey) describe(info jsonrpc.Value, protocolVersion string) {
	s.server.Name, _ = info.Get("name").Text()
	s.server.Version, _ = info.Get("version").Text()
	s.server.ProtocolVersion = protocolVersion
}

// politeAnswer declines whatever a server asks of a client that only looks.
func politeAnswer(m jsonrpc.Message) jsonrpc.Message {
	switch m.Method {
	case "ping":
		return jsonrpc.NewResult(m.ID, jsonrpc.Value(`{}`))
	case "roots/list":
		return jsonrpc.NewResult(m.ID, jsonrpc.Value(`{"roots":[]}`))
	case "elicitation/create":
		return jsonrpc.NewResult(m.ID, jsonrpc.Value(`{"action":"decline"}`))
	case "sampling/createMessage":
		return jsonrpc.NewError(m.ID, -1, "sampling is declined: this client only lists tools")
	}
	return jsonrpc.NewError(m.ID, jsonrpc.MethodNotFound, "this client only lists tools")
}

func tell(up *door.Door, m jsonrpc.Message) {
	if f, err := gate.Read(m.Raw); err == nil {
		up.Tell(f)
	}
}
