package e2e

import (
	"crypto/tls"
	endian "encoding/binary"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// The parts of RFC 9113 that the tests need.
const (
	h2Preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

	h2Data     = 0
	h2Headers  = 1
	h2Reset    = 3
	h2Settings = 4
	h2Ping     = 6
	h2GoAway   = 7
	h2Window   = 8

	h2InitialWindowSize = 4

	h2EndStream  = 1
	h2Ack        = 1
	h2EndHeaders = 4

	h2NoError       = 0
	h2ProtocolError = 1
	h2RefusedStream = 7
)

// Response headers in HPACK, with names from its static table.
const (
	h2Accepted = "\x08\x03202"
	h2JSON     = "\x88\x0f\x10\x10application/json"
	h2Events   = "\x88\x0f\x10\x11text/event-stream"
)

// h2Wire is Streamable HTTP over HTTP/2, written by hand because net/http lets no
// handler choose how a stream ends. It decodes no headers, so it has no sessions,
// and takes a request without a body for the GET.
type h2Wire struct {
	server *server

	mu      sync.Mutex
	streams map[string]h2Stream // by the request's id; the GET stream is under ""

	// What the relay lets one stream, and all together, send unread.
	streamWindow, connectionWindow atomic.Int64

	pings atomic.Int32 // how many the relay has sent
}

type h2Stream struct {
	conn *tls.Conn
	id   uint32
}

type h2Frame struct {
	kind, flags byte
	stream      uint32
	payload     []byte
}

func newH2Server(t *testing.T) (*server, *h2Wire) {
	s := &server{t: t, inbox: make(chan arrival, 8192)}
	h := &h2Wire{server: s, streams: map[string]h2Stream{}}
	web := httptest.NewUnstartedServer(nil)
	web.EnableHTTP2 = true
	web.Config.ErrorLog = quiet
	web.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": h.serveConn}
	web.StartTLS()
	t.Cleanup(web.Close)
	s.wire = h
	s.flags = []string{"--url", web.URL, "--ca-file", authorityFile(t, web)}
	return s, h
}

func (h *h2Wire) serveConn(_ *http.Server, conn *tls.Conn, _ http.Handler) {
	_, _ = io.CopyN(io.Discard, conn, int64(len(h2Preface)))
	control := h2Stream{conn, 0}
	control.write(h2Settings, 0, "")
	bodies := map[uint32]string{}
	for {
		f, err := readH2Frame(conn)
		if err != nil {
			return
		}
		if f.kind == h2Data {
			bodies[f.stream] += string(f.payload)
		}
		switch {
		case (f.kind == h2Data || f.kind == h2Headers) && f.flags&h2EndStream != 0:
			h.receive(h2Stream{conn, f.stream}, bodies[f.stream])
		case f.kind == h2Settings && f.flags&h2Ack == 0:
			h.noteSettings(f.payload)
			control.write(h2Settings, h2Ack, "")
		case f.kind == h2Window && f.stream == 0:
			h.connectionWindow.Add(int64(endian.BigEndian.Uint32(f.payload)))
		case f.kind == h2Ping && f.flags&h2Ack == 0:
			h.pings.Add(1)
			control.write(h2Ping, h2Ack, string(f.payload))
		}
	}
}

func (h *h2Wire) noteSettings(payload []byte) {
	for setting := range slices.Chunk(payload, 6) {
		if endian.BigEndian.Uint16(setting) == h2InitialWindowSize {
			h.streamWindow.Store(int64(endian.BigEndian.Uint32(setting[2:])))
		}
	}
}

func readH2Frame(from io.Reader) (h2Frame, error) {
	var head [9]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return h2Frame{}, err
	}
	size := endian.BigEndian.Uint32(head[:]) >> 8
	f := h2Frame{head[3], head[4], endian.BigEndian.Uint32(head[5:]), make([]byte, size)}
	_, err := io.ReadFull(from, f.payload)
	return f, err
}

// write sends a frame in one piece, so that goroutines can share the connection.
func (s h2Stream) write(kind, flags byte, payload string) {
	size := bigEndian(uint32(len(payload)))[1:]
	_, _ = io.WriteString(s.conn, size+string([]byte{kind, flags})+bigEndian(s.id)+payload)
}

func bigEndian(n uint32) string { return string(endian.BigEndian.AppendUint32(nil, n)) }

func (h *h2Wire) receive(s h2Stream, body string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	got := open(body)
	switch {
	case body == "":
		h.streams[""] = s
		s.write(h2Headers, h2EndHeaders, h2Events)
		return
	case got.ID == nil || got.Method == "":
		s.write(h2Headers, h2EndHeaders|h2EndStream, h2Accepted)
	default:
		h.streams[string(got.ID)] = s
	}
	h.server.arrive(body, nil)
}

func (h *h2Wire) stream(id string) h2Stream {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.streams[id]
}

func (h *h2Wire) isListenedTo() bool { return h.stream("").conn != nil }

// send puts an answer on its request's stream, and all else on the GET stream.
func (h *h2Wire) send(frame string) {
	e := open(frame)
	if e.Method != "" {
		h.stream("").write(h2Data, 0, "data: "+frame+"\n\n")
		return
	}
	s := h.stream(string(e.ID))
	s.write(h2Headers, h2EndHeaders, h2JSON)
	s.write(h2Data, h2EndStream, frame)
}

func (h *h2Wire) drop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.streams {
		_ = s.conn.Close()
	}
}

func (h *h2Wire) reset(request arrival, code uint32) {
	h.stream(string(request.ID)).write(h2Reset, 0, bigEndian(code))
}

func (h *h2Wire) refuse(request arrival) { h.reset(request, h2RefusedStream) }

// goAwayBefore begins a graceful shutdown that leaves the request unprocessed.
func (h *h2Wire) goAwayBefore(request arrival) {
	s := h.stream(string(request.ID))
	lastProcessed := max(s.id, 2) - 2 // a client's streams have the odd numbers
	h2Stream{s.conn, 0}.write(h2GoAway, 0, bigEndian(lastProcessed)+bigEndian(h2NoError))
}

// goAwayAfter begins a graceful shutdown in which the request may still be processed.
func (h *h2Wire) goAwayAfter(request arrival) {
	s := h.stream(string(request.ID))
	h2Stream{s.conn, 0}.write(h2GoAway, 0, bigEndian(s.id)+bigEndian(h2NoError))
}

// h2TurnAways are the ways in which HTTP/2 says that a request did not run.
var h2TurnAways = map[string]func(*h2Wire, arrival){
	"GOAWAY":         (*h2Wire).goAwayBefore,
	"REFUSED_STREAM": (*h2Wire).refuse,
}
