//go:build !minimal

// Package inspect has the commands that only show what a policy does: list and check.
package inspect

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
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

// listFlags are the flags that only list has.
type listFlags struct {
	show                         string
	namesOnly, asJSON, all, args bool
	orders                       *[]string
}

func (f *listFlags) newSet() *flag.FlagSet {
	set := app.NewFlagSet("list")
	set.StringVar(&f.show, "show", "", "")
	set.BoolVar(&f.namesOnly, "names-only", false, "")
	set.BoolVar(&f.asJSON, "json", false, "")
	set.BoolVar(&f.all, "all", false, "")
	set.BoolVar(&f.args, "args", false, "")
	f.orders = app.EveryValue(set, "sort")
	return set
}

func (f *listFlags) check() error {
	switch {
	case f.namesOnly && (f.asJSON || f.args):
		return text.Errorf("--names-only contradicts --json and --args").WithHint("choose one form of output")
	case f.show == "" && f.namesOnly:
		f.show = "kept"
	case f.show != "" && f.show != "all" && f.show != "kept" && f.show != "removed":
		return text.Errorf("unknown --show %q", f.show).WithHint("it takes all, kept or removed")
	}
	for _, order := range *f.orders {
		if order != "tokens" {
			return text.Errorf("unknown --sort %q", order).WithHint("it takes tokens; leave it out for the server's order")
		}
	}
	return nil
}

// List shows what the rules keep of a server's tools.
func List(ctx context.Context, a *app.App, args []string) error {
	flags := new(listFlags)
	set := flags.newSet()
	c, err := a.Parse(set, args)
	if err = cmp.Or(err, flags.check()); err != nil {
		return app.Usage(err)
	}
	if flags.all {
		return listAll(ctx, a, flags, c)
	}
	s := app.OpenServer(a, c)
	log, err := a.OpenAudit(set, s.Config)
	if err != nil {
		return app.Usage(err)
	}
	if err := s.LookPinned(ctx); s.Found == nil {
		return err
	}
	found := s.Found
	if err := log.Record(relay.ListEntry(found.Catalog.Summary())); err != nil {
		a.Log("the audit log cannot be written: " + text.Sentence(err))
	}
	all := priced(found.Verdicts)
	shown := slices.Clone(all)
	if flags.show == "kept" || flags.show == "removed" {
		shown = slices.DeleteFunc(shown, func(v row) bool { return v.Kept != (flags.show == "kept") })
	}
	if len(*flags.orders) > 0 {
		sort.SliceStable(shown, func(i, j int) bool { return shown[i].tokens > shown[j].tokens })
	}
	switch {
	case flags.asJSON:
		err = reportOf(a, found, shown, summarize(all)).print(a)
	case flags.namesOnly:
		var names strings.Builder
		for _, v := range shown {
			names.WriteString(text.Escape(v.Name) + "\n")
		}
		err = a.Print(names.String())
	default:
		err = a.Print(table(a, found, all, shown, flags.args))
	}
	return cmp.Or(err, app.Refused(found.Err))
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

func summarize(verdicts []row) summary {
	s := summary{Total: len(verdicts)}
	for _, v := range verdicts {
		s.Bytes += len(v.Definition)
		s.Tokens += v.tokens
		if v.Kept {
			s.Kept++
			s.KeptBytes += len(v.Definition)
			s.KeptTokens += v.tokens
		}
	}
	s.Removed = s.Total - s.Kept
	return s
}

type jsonReport struct {
	Server        app.ServerInfo        `json:"server"`
	Summary       summary               `json:"summary"`
	Rules         []match.Count         `json:"rules"`
	ArgumentRules []match.ArgumentCount `json:"argumentRules,omitempty"`
	OpenResources []string              `json:"openResources,omitempty"`
	Tools         []jsonTool            `json:"tools"`
}

// print encodes one tool at a time, as the whole would be held several times over.
func (r jsonReport) print(a *app.App) error {
	tools := r.Tools
	r.Tools = nil
	head, err := text.JSON(r)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	_, _ = out.Write(append(head[:bytes.LastIndex(head, []byte("null"))], '[')) // Flush returns any error
	separator, end := "", "]\n}\n"
	for _, tool := range tools {
		encoded, toolErr := text.JSON(tool)
		_, _ = out.WriteString(separator + "\n    ")
		_, _ = out.Write(bytes.ReplaceAll(bytes.TrimSpace(encoded), []byte("\n"), []byte("\n    ")))
		separator, end, err = ",", "\n  ]\n}\n", cmp.Or(err, toolErr)
	}
	_, _ = out.WriteString(end)
	return cmp.Or(err, out.Flush())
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

func reportOf(a *app.App, found *app.Survey, shown []row, total summary) jsonReport {
	redact := a.Secrets.Redact
	report := jsonReport{
		Server: found.Server, Summary: total, Rules: found.Counts, ArgumentRules: found.Arguments, Tools: []jsonTool{},
		OpenResources: found.OpenResources,
	}
	report.Server.Name, report.Server.Version = redact(found.Server.Name), redact(found.Server.Version)
	for _, v := range shown {
		tool := jsonTool{
			Name: v.Name, Kept: v.Kept, Reason: v.Reason, Bytes: len(v.Definition), Tokens: v.tokens,
			Tool:       json.RawMessage(app.RedactDefinition(v.Definition, redact)),
			IncludedBy: append([]string{}, v.IncludedBy...), ExcludedBy: append([]string{}, v.ExcludedBy...),
		}
		if tool.NarrowedBy = labels(v.Restriction.Conditions()); v.Kept {
			tool.Arguments = []jsonArgument{}
			for _, argument := range v.arguments() {
				tool.Arguments = append(tool.Arguments, jsonArgument{redact(argument.Name), labels(argument.Conditions)})
			}
		}
		if v.Advertised != nil {
			tool.Advertised = json.RawMessage(app.RedactDefinition(v.Advertised, redact))
		}
		report.Tools = append(report.Tools, tool)
	}
	return report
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
	arguments func() []arguments.Argument
}

func priced(verdicts []match.Verdict) (rows []row) {
	room := listingRoom
	for _, v := range verdicts {
		rows = append(rows, row{v, toolTokens(v), sync.OnceValue(func() []arguments.Argument { return argumentsOf(v, &room) })})
	}
	return rows
}

func roughTokens(tokens int) string {
	switch {
	case tokens < 1000:
		return strconv.Itoa(tokens)
	case tokens < 9950:
		return fmt.Sprintf("%.1fk", float64(tokens)/1000)
	}
	return fmt.Sprintf("%.0fk", float64(tokens)/1000)
}
