package cli

import (
	"context"
	"encoding/json"
	"flag"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/relay"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// listFlags are the flags that only list has.
type listFlags struct {
	show                   string
	namesOnly, asJSON, all bool
	orders                 *[]string
}

func (f *listFlags) newSet() *flag.FlagSet {
	set := newFlagSet("list")
	set.StringVar(&f.show, "show", "", "")
	set.BoolVar(&f.namesOnly, "names-only", false, "")
	set.BoolVar(&f.asJSON, "json", false, "")
	set.BoolVar(&f.all, "all", false, "")
	f.orders = everyValue(set, "sort")
	return set
}

func (f *listFlags) check() error {
	switch {
	case f.namesOnly && f.asJSON:
		return text.Errorf("--names-only contradicts --json").WithHint("choose one form of output")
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

func (a *app) list(ctx context.Context, args []string) error {
	flags := new(listFlags)
	set := flags.newSet()
	c, err := a.parse(set, args)
	if err == nil {
		err = withCode(exitUsage, flags.check())
	}
	if err != nil {
		return err
	}
	if flags.all {
		return a.listAll(ctx, flags, set, c, args)
	}
	s, err := a.prepare(ctx, set, c)
	if err != nil {
		return err
	}
	found, err := a.survey(ctx, s)
	if err != nil {
		return err
	}
	if err := s.audit.Record(relay.ListEntry(found.Catalog)); err != nil {
		a.log("the audit log cannot be written: " + text.Sentence(err))
	}
	var shown []match.Verdict
	for _, v := range found.Verdicts {
		if v.Kept && flags.show != "removed" || !v.Kept && flags.show != "kept" {
			shown = append(shown, v)
		}
	}
	if len(*flags.orders) > 0 {
		shown = dearestFirst(shown)
	}
	switch {
	case flags.asJSON:
		err = a.printJSON(a.jsonReport(found, shown))
	case flags.namesOnly:
		var names strings.Builder
		for _, v := range shown {
			names.WriteString(text.Escape(v.Name) + "\n")
		}
		err = a.print(names.String())
	default:
		err = a.print(a.table(found, shown, s.Filter))
	}
	if err != nil {
		return err
	}
	return withCode(exitPolicy, found.Err)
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

func summarize(verdicts []match.Verdict) summary {
	s := summary{Total: len(verdicts)}
	for _, v := range verdicts {
		tokens := toolTokens(v)
		s.Bytes += len(v.Definition)
		s.Tokens += tokens
		if v.Kept {
			s.Kept++
			s.KeptBytes += len(v.Definition)
			s.KeptTokens += tokens
		}
	}
	s.Removed = s.Total - s.Kept
	return s
}

type jsonReport struct {
	Server        serverInfo            `json:"server"`
	Summary       summary               `json:"summary"`
	Rules         []match.Count         `json:"rules"`
	ArgumentRules []match.ArgumentCount `json:"argumentRules,omitempty"`
	Tools         []jsonTool            `json:"tools"`
}

type jsonTool struct {
	Name       string          `json:"name"`
	Kept       bool            `json:"kept"`
	IncludedBy []string        `json:"includedBy"`
	ExcludedBy []string        `json:"excludedBy"`
	Reason     string          `json:"reason,omitempty"`
	NarrowedBy []string        `json:"narrowedBy,omitempty"`
	Bytes      int             `json:"bytes"`
	Tokens     int             `json:"tokens"`
	Tool       json.RawMessage `json:"tool"`
	Advertised json.RawMessage `json:"advertised,omitempty"`
}

func (a *app) jsonReport(found *survey, shown []match.Verdict) jsonReport {
	redact := a.secrets.Redact
	report := jsonReport{
		Server:  serverInfo{redact(found.server.Name), redact(found.server.Version), found.server.ProtocolVersion},
		Summary: summarize(found.Verdicts), Rules: found.Counts, ArgumentRules: found.Arguments, Tools: []jsonTool{},
	}
	for _, v := range shown {
		tool := jsonTool{
			Name: v.Name, Kept: v.Kept, Reason: v.Reason, Bytes: len(v.Definition), Tokens: toolTokens(v),
			Tool:       json.RawMessage(redactDefinition(v.Definition, redact)),
			IncludedBy: append([]string{}, v.IncludedBy...), ExcludedBy: append([]string{}, v.ExcludedBy...),
		}
		for _, c := range v.Restriction.Conditions() {
			tool.NarrowedBy = append(tool.NarrowedBy, c.Label)
		}
		if v.Advertised != nil {
			tool.Advertised = json.RawMessage(redactDefinition(v.Advertised, redact))
		}
		report.Tools = append(report.Tools, tool)
	}
	return report
}
