//go:build !minimal

package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc/mcp"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/compare"
)

// serverDiff is what one server may allow that it did not. Its exported fields are the JSON output.
type serverDiff struct {
	Name string           `json:"name"`
	More []compare.Change `json:"more"`

	err error
}

func (s *serverDiff) note(kind, message string) {
	s.More = append(s.More, compare.Change{Kind: kind, Tools: []string{}, Message: message})
}

// compare takes a nil old for a new server, and err if a side could not be read.
func (s *serverDiff) compare(old, now *config.Written, err error) {
	switch {
	case err != nil:
		s.err = err
	case old == nil && now.Filters:
		s.note("server", "a new server")
	case old == nil:
		s.note("server", "a new server, which does not run the relay")
	case old.Filters && !now.Filters:
		s.note("server", "the entry no longer runs the relay")
	default:
		s.compareServers(old, now)
		s.comparePolicies(old, now)
	}
}

func (s *serverDiff) compareServers(old, now *config.Written) {
	if old.Filters == now.Filters {
		s.compareSettings(old.Settings(), now.Settings())
	} else {
		s.compareSettings(old.Server(), now.Server())
	}
	if !reflect.DeepEqual(old.Around, now.Around) {
		s.note("server", `the server changed: the file's "sandbox", or one of its "inputs"`)
	}
	if old.Entry.Disabled && !now.Entry.Disabled {
		s.note("server", "the server is turned on")
	}
	if len(s.More) == 0 && startsUnseenRelay(now.Upstream) {
		s.err = text.Error("its command starts a relay whose files cannot be followed",
			"make filter-mcp-tools the entry's command, with one config, or compare that file with --config")
	}
}

// startsUnseenRelay reports whether the server is a relay with files of its own, as in a shell's command line.
func startsUnseenRelay(u config.Upstream) bool {
	_, flags, _ := strings.Cut(fmt.Sprint(u.Command, u.Args), app.Program)
	_, flags, _ = strings.Cut(flags, "proxy")
	return strings.Contains(flags, "-config") || strings.Contains(flags, "-pins") || strings.Contains(flags, "-from")
}

func (s *serverDiff) comparePolicies(old, now *config.Written) {
	// A client's lists narrow what the relay keeps, and cannot be joined with its rules.
	if !reflect.DeepEqual(old.Lists, now.Lists) {
		s.compareRules(compare.Policy{Rules: old.Lists, Pins: now.Pinned}, compare.Policy{Rules: now.Lists, Pins: now.Pinned})
	}
	if !old.Filters {
		return
	}
	if old.AuditLog != "" && old.AuditLog != now.AuditLog {
		s.note("setting", "the audit log is turned off or moved")
	}
	oldDir, _ := old.ConfigDir()
	if dir, isUsed := now.ConfigDir(); isUsed && dir != oldDir {
		s.note("setting", "the config has moved, and ${configDir} with it")
	}
	s.compareRules(compare.Policy{Rules: old.Filter, Pins: old.Pinned}, compare.Policy{Rules: now.Filter, Pins: now.Pinned})
}

func (s *serverDiff) compareRules(old, now compare.Policy) {
	changes, err := compare.Widenings(old, now)
	s.err = cmp.Or(s.err, err)
	for _, change := range changes {
		var secrets secret.Set
		secrets.Scan("", change.Message)
		change.Message = secrets.Redact(change.Message)
		s.More = append(s.More, change)
	}
}

func (s *serverDiff) compareSettings(old, now config.Settings) {
	all := maps.Clone(old)
	maps.Copy(all, now)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if bytes.Equal(old[path], now[path]) {
			continue
		}
		name := strings.TrimPrefix(strings.ReplaceAll(path, `"`, ""), ".")
		kind, lead := "setting", "a setting changed"
		if place, rest, _ := strings.Cut(name, "."); place == "entry" || place == "upstream" {
			kind, lead, name = "server", "the server changed", rest
		}
		s.note(kind, fmt.Sprintf("%s: %s %s -> %s", lead, name, shown(name, old[path]), shown(name, now[path])))
	}
}

// shown returns a setting's value with what may be secret redacted.
func shown(name string, value jsonrpc.Value) string {
	words := mcp.Texts(value)
	if word, isText := value.Text(); isText {
		words = []string{word}
	}
	var secrets secret.Set
	secrets.ScanArgs(words)
	for _, word := range append(words, string(value)) {
		secrets.AddVariable(name, word)
		_, fallback, _ := strings.Cut(word, ":-") // a variable's default is a value too
		secrets.AddVariable(name, strings.TrimSuffix(fallback, "}"))
		if strings.Contains(strings.ToLower(name), "header") {
			secrets.Add(word)
		}
		if target, err := url.Parse(word); err == nil && target.Host != "" {
			secrets.AddURL(target)
			secrets.AddPath(target)
		}
	}
	return cmp.Or(secrets.Redact(string(value)), "none")
}
