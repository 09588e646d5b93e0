//go:build !minimal

package inspect

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/relay"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/arguments"
)

// listing is one run of list.
type listing struct {
	*command
	show            string
	namesOnly, args bool
	orders          []string

	// These are for one server.
	*app.Survey
	total       summary
	shown, kept []row
}

// List shows what the rules keep of a server's tools.
func List(ctx context.Context, a *app.App, args []string) error {
	l := &listing{command: newCommand(a, "list")}
	l.flags.StringVar(&l.show, "show", "", "")
	l.flags.BoolVar(&l.namesOnly, "names-only", false, "")
	l.flags.BoolVar(&l.args, "args", false, "")
	l.everyValue("sort", &l.orders)
	if err := l.open(args, l.checkFlags); err != nil {
		return err
	}
	l.Fit()
	if l.all {
		return l.listAll(ctx)
	}
	s := l.Servers[0]
	log, err := a.OpenAudit(l.flags, s.Config)
	if err != nil {
		return err
	}
	if err = s.LookPinned(ctx); s.Survey == nil {
		return err
	}
	l.Survey = s.Survey
	if err := log.Record(relay.ListEntry(l.Catalog.Summary())); err != nil {
		a.Log("the audit log cannot be written: " + text.Sentence(err))
	}
	return cmp.Or(l.printOne(), err)
}

func (l *listing) checkFlags() error {
	switch {
	case l.namesOnly && l.asJSON, l.namesOnly && l.args:
		return text.Error("--names-only contradicts --json and --args", "choose one form of output")
	case l.show == "" && l.namesOnly:
		l.show = "kept"
	case !slices.Contains([]string{"", "all", "kept", "removed"}, l.show):
		return text.Errorf("unknown --show %q", l.show).WithHint("it takes all, kept or removed")
	}
	for _, order := range l.orders {
		if order != "tokens" {
			return text.Errorf("unknown --sort %q", order).WithHint("it takes tokens; leave it out for the server's order")
		}
	}
	return nil
}

func (l *listing) printOne() error {
	for _, v := range priced(l.Verdicts) {
		l.total.count(v)
		hiddenBy := "kept"
		if v.Kept {
			l.kept, hiddenBy = append(l.kept, v), "removed"
		}
		if l.show != hiddenBy {
			l.shown = append(l.shown, v)
		}
	}
	if l.orders != nil {
		sort.SliceStable(l.shown, func(i, j int) bool { return l.shown[i].tokens > l.shown[j].tokens })
	}
	switch {
	case l.asJSON:
		return l.printJSON()
	case l.namesOnly:
		for _, v := range l.shown {
			l.Add("%s", v.Name)
		}
	default:
		l.table()
	}
	return l.print()
}

type summary struct {
	Total      int `json:"total"`
	Kept       int `json:"kept"`
	Removed    int `json:"removed"`
	Bytes      int `json:"bytes"`
	KeptBytes  int `json:"keptBytes"`
	Tokens     int `json:"tokens"`
	KeptTokens int `json:"keptTokens"`
}

func (s *summary) count(v row) {
	s.Total++
	s.Bytes += len(v.Definition)
	s.Tokens += v.tokens
	if v.Kept {
		s.Kept++
		s.KeptBytes += len(v.Definition)
		s.KeptTokens += v.tokens
	} else {
		s.Removed++
	}
}

// jsonHead is all of the JSON output that comes before "tools".
type jsonHead struct {
	Server        app.ServerInfo        `json:"server"`
	Summary       summary               `json:"summary"`
	Rules         []match.Count         `json:"rules"`
	ArgumentRules []match.ArgumentCount `json:"argumentRules,omitempty"`
	OpenResources []string              `json:"openResources,omitempty"`
}

// printJSON encodes one tool at a time, as the whole would be held several times over.
func (l *listing) printJSON() error {
	l.Name, l.Version = l.Secrets.Redact(l.Name), l.Secrets.Redact(l.Version)
	head, err := text.JSON(jsonHead{l.ServerInfo, l.total, l.Counts, l.Arguments, l.OpenResources})
	out := bufio.NewWriter(os.Stdout) // Flush returns any error
	fmt.Fprintf(out, "%s,\n  \"tools\": [", bytes.TrimSuffix(head, []byte("\n}\n")))
	separator, end := "", "]\n}\n"
	for _, v := range l.shown {
		encoded, toolErr := text.JSON(v.asJSON(l.Secrets.Redact))
		_, _ = out.WriteString(separator + "\n    ")
		_, _ = out.Write(bytes.ReplaceAll(bytes.TrimSpace(encoded), []byte("\n"), []byte("\n    ")))
		separator, end, err = ",", "\n  ]\n}\n", cmp.Or(err, toolErr)
	}
	fmt.Fprint(out, end)
	return app.Failed(cmp.Or(err, out.Flush()))
}

type jsonTool struct {
	Name       string          `json:"name"`
	Kept       bool            `json:"kept"`
	IncludedBy []string        `json:"includedBy"`
	ExcludedBy []string        `json:"excludedBy"`
	Reason     string          `json:"reason,omitempty"`
	NarrowedBy []string        `json:"narrowedBy,omitempty"`
	Arguments  []jsonArgument  `json:"arguments,omitzero"`
	Bytes      int             `json:"bytes"`
	Tokens     int             `json:"tokens"`
	Tool       json.RawMessage `json:"tool"`
	Advertised json.RawMessage `json:"advertised,omitempty"`
}

type jsonArgument struct {
	Name  string   `json:"name"`
	Rules []string `json:"rules"`
}

func labels(conditions []*arguments.Condition) []string {
	all := []string{}
	for _, c := range conditions {
		all = append(all, c.Label)
	}
	return all
}

func (v row) asJSON(redact func(string) string) jsonTool {
	tool := jsonTool{
		Name: v.Name, Kept: v.Kept, Reason: v.Reason, Bytes: len(v.Definition), Tokens: v.tokens,
		IncludedBy: append([]string{}, v.IncludedBy...),
		ExcludedBy: append([]string{}, v.ExcludedBy...),
		NarrowedBy: labels(v.limits),
		Tool:       []byte(app.RedactDefinition(v.Definition, redact)),
		Advertised: []byte(app.RedactDefinition(v.Advertised, redact)),
	}
	if v.Kept {
		tool.Arguments = []jsonArgument{}
		for _, argument := range v.arguments() {
			tool.Arguments = append(tool.Arguments, jsonArgument{redact(argument.Name), labels(argument.Conditions)})
		}
	}
	return tool
}

// bytesPerToken fits the o200k tokenizer on real catalogs.
const bytesPerToken = 4.6

// toolTokens estimates what a tool costs. Clients give the model only these fields, and
// without the spaces and needless escapes that a server's encoder may add.
func toolTokens(v match.Verdict) int {
	size := len("{")
	measure := func(said string) string {
		size += len(said) + strings.Count(said, "\n") + strings.Count(said, `"`)
		return ""
	}
	var rest bytes.Buffer
	for _, field := range []string{"name", "description", "inputSchema"} {
		if value := v.Listed().Get(field); value != nil {
			_ = json.Compact(&rest, text.RedactJSON(value, measure)) // it is valid
			size += len(field) + len(`"":,`)
		}
	}
	return int(math.Round(float64(size+rest.Len()) / bytesPerToken))
}

// row is a tool in a report, with its cost and its arguments worked out once.
type row struct {
	match.Verdict
	tokens    int
	limits    []*arguments.Condition
	arguments func() []arguments.Argument
}

func priced(verdicts []match.Verdict) (rows []row) {
	room := listingRoom
	for _, v := range verdicts {
		rows = append(rows, row{v, toolTokens(v), v.Restriction.Conditions(), sync.OnceValue(func() []arguments.Argument { return argumentsOf(v, &room) })})
	}
	return rows
}

func roughTokens(tokens int) string {
	if tokens < 1000 {
		return strconv.Itoa(tokens)
	}
	if tokens < 9950 {
		return fmt.Sprintf("%.1fk", float64(tokens)/1000)
	}
	return fmt.Sprintf("%.0fk", float64(tokens)/1000)
}
