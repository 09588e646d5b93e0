//go:build !minimal

package setup

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/audit"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/survey"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// freeze replaces the include rules with the names that are kept today. If used
// is not nil, it takes only those that were called. It returns the tools that it took.
func freeze(a *command.App, c *config.Config, found *survey.Survey, used *usage) ([]match.Verdict, error) {
	kept := found.Kept()
	if len(kept) == 0 {
		return nil, command.WithCode(command.ExitPolicy, text.Errorf("no tools are kept, so there are none to freeze").
			WithHint("preview the rules with `list`"))
	}
	if used != nil {
		warnOfHiddenUse(a, found.Verdicts, used)
		var err error
		if kept, err = onlyUsed(a, kept, used); err != nil {
			return nil, command.WithCode(command.ExitPolicy, err)
		}
	}
	rules := c.Filter
	if rules.IgnoreCase { // it would loosen the names, and the excludes may depend on it
		rules.Exclude, rules.ExcludeGlob, rules.ExcludeRegex = nil, nil, nil
		// The globs of these must go on covering what they do, so the names opt out instead.
		rules.IgnoreCase = rules.Arguments != nil || rules.ReadOnlyExcept != nil
	}
	rules.Include, rules.IncludeGlob, rules.IncludeRegex = nil, nil, nil
	for _, v := range kept {
		switch {
		case rules.IgnoreCase:
			rules.IncludeRegex = append(rules.IncludeRegex, "(?-i)^"+regexp.QuoteMeta(v.Name)+"$")
		case !text.IsPlainName(v.Name):
			rules.IncludeRegex = append(rules.IncludeRegex, "^"+regexp.QuoteMeta(v.Name)+"$")
		default:
			rules.Include = append(rules.Include, v.Name)
		}
	}
	rules.Include = slices.Compact(slices.Sorted(slices.Values(rules.Include)))
	c.Filter = rules
	return kept, nil
}

// usage is what an audit log says of one server.
type usage struct {
	path    string
	called  map[string]bool // the tools with an allowed call, as the log spells them
	damaged int             // lines
}

// checkUsedFlag refuses a --used that would allow more than it seems to, or lose its log.
func checkUsedFlag(set *flag.FlagSet, freeze bool, out string) error {
	isGiven := false
	set.Visit(func(f *flag.Flag) { isGiven = isGiven || f.Name == "used" })
	switch path := command.Given(set, "used"); {
	case !isGiven:
		return nil
	case !freeze:
		return text.Errorf("--used needs --freeze").WithHint("pass both, to allow only the tools that were called")
	case path == "": // as if absent, it would allow more
		return text.Errorf("--used is empty").WithHint("look for an unset shell variable")
	case isSameFile(path, out):
		return text.Errorf("--out names the log of --used").WithHint("give the config a file of its own")
	}
	return nil
}

// readUsage finds the allowed calls that a log has under a server's name. With no
// path there is no usage.
func readUsage(path, name string) (*usage, error) {
	if path == "" {
		return nil, nil
	}
	calls, damaged, err := readCalls(path)
	if err != nil {
		return nil, command.WithCode(command.ExitUsage, text.Errorf("the audit log cannot be read: %w", err).
			WithHint("give --used the file that the relay's --audit-log wrote"))
	}
	called, err := callsUnder(calls, path, name)
	if err != nil {
		return nil, command.WithCode(command.ExitUsage, err)
	}
	return &usage{path: path, called: called, damaged: damaged}, nil
}

// callsByName holds the tools with an allowed call, for each name that has a line.
type callsByName map[string]map[string]bool

func readCalls(path string) (calls callsByName, damaged int, err error) {
	log, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = log.Close() }()
	calls = callsByName{}
	damaged, err = audit.Read(log, func(e audit.Entry) {
		if calls[e.Name] == nil {
			calls[e.Name] = map[string]bool{}
		}
		// A later refusal takes nothing back: a retry's line looks like any other call's.
		if e.Event == audit.Call && e.Allowed {
			calls[e.Name][e.Tool] = true
		}
	})
	return calls, damaged, err
}

func callsUnder(calls callsByName, path, name string) (map[string]bool, error) {
	called := calls[""]
	delete(calls, "")
	if len(calls) > 0 { // a line with no name may then be any server's
		called = calls[name]
	}
	switch {
	case called == nil && len(calls) == 0:
		return nil, text.Errorf("%s has no audit lines", path).
			WithHint("give --used the file that the relay's --audit-log wrote, in UTF-8")
	case called == nil:
		return nil, text.Errorf("%s has no line under the name %q", path, name).
			WithHint("pass the --server or --config that the relay ran with; the log has " + sheet.NameList(slices.Sorted(maps.Keys(calls))))
	case len(called) == 0:
		return nil, text.Errorf("%s has no allowed call for %q", path, name).
			WithHint("use the server through the relay for a while, or leave out --used")
	}
	return called, nil
}

// onlyUsed narrows the kept tools to those that the log shows to have been called.
func onlyUsed(a *command.App, kept []match.Verdict, used *usage) ([]match.Verdict, error) {
	if used.damaged > 0 {
		a.Log(fmt.Sprintf("warning: skipped %s in %s", text.Plural(used.damaged, "damaged line"), used.path))
	}
	// The log cuts a long name, so one spelling may stand for several tools.
	owners := map[string]map[string]bool{}
	for _, v := range kept {
		spelling := audit.ShortName(v.Name)
		if owners[spelling] == nil {
			owners[spelling] = map[string]bool{}
		}
		owners[spelling][v.Name] = true
	}
	var called []match.Verdict
	var unclear []string
	for _, v := range kept {
		switch spelling := audit.ShortName(v.Name); {
		case !used.called[spelling]:
		case len(owners[spelling]) > 1:
			unclear = append(unclear, v.Name)
		default:
			called = append(called, v)
		}
	}
	if unclear != nil {
		a.Log(fmt.Sprintf("warning: the log cuts long names, and cannot tell apart %s, so they are left out: %s",
			text.Plural(len(unclear), "tool"), sheet.NameList(unclear)))
	}
	if called == nil {
		return nil, text.Errorf("no kept tool has an allowed call in %s", used.path).
			WithHint("check that the log is this server's, and preview the rules with `list`")
	}
	return called, nil
}

// warnOfHiddenUse names the tools in use that a frozen list would lack for good, such
// as those that differ from their pins.
func warnOfHiddenUse(a *command.App, verdicts []match.Verdict, used *usage) {
	var hidden []string
	for _, v := range verdicts {
		if !v.Kept && used.called[audit.ShortName(v.Name)] {
			hidden = append(hidden, v.Name)
		}
	}
	if hidden != nil {
		a.Log("warning: left out, though the log has calls, as the rules or pins now hide them: " + sheet.NameList(hidden))
	}
}
