//go:build !minimal

// This file looks at a server as a client would, or at all those of a client's file.

package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/terminal"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/door"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/gate"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

const (
	statelessVersion = "2026-07-28"
	sessionVersion   = "2025-11-25"
	probeTime        = 3 * time.Second

	// Servers show more tools to a client that declares these.
	usualCapabilities = `{"roots":{},"sampling":{},"elicitation":{"form":{},"url":{}}}`
	appsExtension     = `{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}`
)

// ServerInfo is what a server says of itself.
type ServerInfo struct {
	Name            string `json:"name"`
	Version         string `json:"version"`
	ProtocolVersion string `json:"protocolVersion"`
}

// Survey is one look at a server, as a client would take it.
type Survey struct {
	ServerInfo
	Catalog *gate.Catalog
	match.Report

	// OpenResources is match.Filter's.
	OpenResources []string
}

// Idle returns those of the labels whose rules have no effect on the tools.
func (s *Survey) Idle(labels []string) []string {
	matches := map[string]int{}
	for _, c := range s.Counts {
		matches[c.Rule] += c.Matches
	}
	for _, c := range s.Arguments {
		matches[c.Rule] += c.Narrowed + c.Hidden
	}
	for _, v := range s.Verdicts {
		matches["descriptions:"+v.Name]++
	}
	return slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return matches[label] > 0 })
}

// Tools returns all that were found, kept or not.
func (s *Survey) Tools() (tools []match.Tool) {
	for _, v := range s.Verdicts {
		tools = append(tools, v.Tool)
	}
	return tools
}

// Kept returns the verdicts of the tools that the rules keep.
func (s *Survey) Kept() []match.Verdict {
	return slices.DeleteFunc(slices.Clone(s.Verdicts), func(v match.Verdict) bool { return !v.Kept })
}

// Fetch connects to the server of Setup, and judges its catalog into Survey. It calls no tool.
func (s *Server) Fetch(ctx context.Context) error {
	opts := s.Setup.Options
	answers := make(chan *jsonrpc.Message, 4096) // as many as the session lets a server have open
	opts.Receive = func(m jsonrpc.Message) {
		if s.Verbose {
			s.Trace("server", m)
		}
		if m.IsRequest() {
			select {
			case answers <- new(politeAnswer(m.Clone())):
			default:
			}
		}
	}
	up := door.Open(opts)
	defer func() { _ = up.Close(ctx) }()
	asking, stop := context.WithCancel(ctx)
	go func() {
		for {
			select {
			case answer := <-answers:
				tell(up, *answer)
			case <-asking.Done():
				return
			}
		}
	}()

	var isConnected atomic.Bool
	go s.announceWait(asking, &isConnected)
	found := &Survey{OpenResources: opts.Filter.OpenResources()}
	params, err := found.open(asking, up, s.MCPApps)
	if err == nil {
		isConnected.Store(true)
		if s.Verbose {
			s.Log(fmt.Sprintf("connected to %s on %s", found.Name, found.ProtocolVersion))
		}
		found.Catalog, err = up.Walk(asking, params)()
	}
	stop()
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if err == nil {
		// A report passes a catalog through several forms, and the old ones must not pile up.
		debug.SetGCPercent(25)
		s.Survey, found.Report = found, found.Catalog.Report()
		s.warn(found.Warnings)
	}
	return err
}

// open probes for the stateless revision and falls back to initialize, as the
// clients do. It returns the params for later requests.
func (s *Survey) open(ctx context.Context, up *door.Door, withApps bool) (jsonrpc.Value, error) {
	capabilities := jsonrpc.Value(usualCapabilities)
	if withApps {
		capabilities = capabilities.Replace("extensions", jsonrpc.Value(appsExtension))
	}
	client := fmt.Sprintf(`{"name":%q,"version":%q}`, Program, Version())
	stateless := fmt.Appendf(nil, `{"_meta":{"io.modelcontextprotocol/protocolVersion":%q,`+
		`"io.modelcontextprotocol/clientInfo":%s,"io.modelcontextprotocol/clientCapabilities":%s}}`,
		statelessVersion, client, capabilities)

	// The probe stays open: a stateless server may only be slow to start.
	var discovered jsonrpc.Value
	probed := make(chan struct{})
	go func() {
		discovered, _ = up.Ask(context.WithoutCancel(ctx), mcp.Discover, stateless)
		close(probed)
	}()
	isStateless := func(wait time.Duration) bool {
		select {
		case <-probed:
			s.describe(discovered.Get("_meta", "io.modelcontextprotocol/serverInfo"), statelessVersion)
			return slices.Contains(mcp.Texts(discovered.Get("supportedVersions")), statelessVersion)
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
		err = text.WithHint(refusal, "run with --verbose to see what the server sends")
	}
	if err != nil {
		return nil, err
	}
	negotiated, _ := result.Get("protocolVersion").Text()
	s.describe(result.Get("serverInfo"), negotiated)
	tell(up, jsonrpc.NewRequest(nil, mcp.Initialized, nil))
	return jsonrpc.Value("{}"), nil
}

func (s *Survey) describe(info jsonrpc.Value, protocolVersion string) {
	s.Name, _ = info.Get("name").Text()
	s.Version, _ = info.Get("version").Text()
	s.ProtocolVersion = protocolVersion
}

var politeResults = map[string]string{"ping": `{}`, "roots/list": `{"roots":[]}`, "elicitation/create": `{"action":"decline"}`}

// politeAnswer declines whatever a server asks of a client that only looks.
func politeAnswer(m jsonrpc.Message) jsonrpc.Message {
	if result := politeResults[m.Method]; result != "" {
		return jsonrpc.NewResult(m.ID, jsonrpc.Value(result))
	}
	if m.Method == "sampling/createMessage" {
		return jsonrpc.NewError(m.ID, -1, "sampling is declined: this client only lists tools")
	}
	return jsonrpc.NewError(m.ID, jsonrpc.MethodNotFound, "this client only lists tools")
}

func tell(up *door.Door, m jsonrpc.Message) {
	if f, err := gate.Read(m.Raw); err == nil {
		up.Tell(f)
	}
}

// announceWait tells a person at a terminal what a long wait is for, unless ctx ends first.
// It logs one plain line: a line that is redrawn or erased would take with
// it whatever a child or another survey wrote meanwhile.
func (s *Server) announceWait(ctx context.Context, isConnected *atomic.Bool) {
	isSigningIn := s.Prompt.Pasted != nil // then the wait is for the person
	if !proc.IsTerminal(os.Stderr) || terminal.IsNullDevice(os.Stderr) || isSigningIn {
		return
	}
	time.Sleep(time.Second)
	for ctx.Err() == nil && terminal.HidesTyping(os.Stderr) {
		time.Sleep(time.Second)
	}
	what := "answer"
	if isConnected.Load() {
		what = "list its tools"
	}
	if ctx.Err() == nil {
		s.Log(fmt.Sprintf("waiting for %s to %s", s.Upstream.Name(), what))
	}
}
