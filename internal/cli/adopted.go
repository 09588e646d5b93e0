package cli

import (
	"errors"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/worktree"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport"
)

// checkAdopted says what the flags do not do for the entries that already run the
// relay. If there is no other entry, a success would pass for a tighter policy.
func (a *app) checkAdopted(d *adoption) error {
	isUnmet := false
	for _, e := range d.file.Entries {
		if !e.RunsRelay() {
			continue
		}
		if unmet := d.unmet(e); len(unmet) > 0 {
			a.named(e.Name).log("warning: it does not get " + strings.Join(unmet, ", "))
			isUnmet = true
		}
	}
	if !isUnmet || d.servers != nil {
		return nil
	}
	return text.Errorf("every server already runs the relay, so these flags would change nothing").
		WithHint("edit its config, or run init --config FILE --out FILE --force with them")
}

// unmet names what the flags ask for and an adopted entry's config lacks.
func (d *adoption) unmet(e *clientfile.Entry) []string {
	c, err := relayConfig(e)
	if err != nil {
		c = new(config.Config)
	}
	has, _ := labelsOf(c)
	unmet := slices.DeleteFunc(slices.Clone(d.labels), func(label string) bool { return slices.Contains(has, label) })
	lacksValues := false
	for _, rule := range d.shared.Filter.Arguments { // a label leaves out the values
		lacksValues = lacksValues || !slices.ContainsFunc(c.Filter.Arguments, func(own match.ArgumentRule) bool { return reflect.DeepEqual(own, rule) })
	}
	for _, asked := range []struct {
		name    string
		isUnmet bool
	}{
		{"these argument rules", lacksValues && len(unmet) == 0},
		{"--read-only", d.shared.Filter.ReadOnly && !c.Filter.ReadOnly},
		{"--pin", d.flags.pin && c.Pins == ""},
		{"--freeze", d.flags.freeze},
		{"--ignore-case", d.shared.Filter.IgnoreCase && !c.Filter.IgnoreCase},
		{"--audit-log", d.shared.AuditLog != "" && !isSameFile(d.shared.AuditLog, c.AuditLog)},
		{"--timeout", d.shared.Timeout != transport.DefaultTimeout && d.shared.Timeout != c.Timeout},
		{"--max-message-bytes", d.shared.MaxMessageBytes != transport.DefaultMaxMessageBytes && d.shared.MaxMessageBytes != c.MaxMessageBytes},
	} {
		if asked.isUnmet {
			unmet = append(unmet, asked.name)
		}
	}
	return unmet
}

// warnOfRenames names the values that Codex cannot make, as it fills in nothing.
func (a *app) warnOfRenames(d *adoption) {
	for _, e := range d.file.Entries {
		runsRelay := e.RunsRelay()
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			if value := e.Env[name]; runsRelay && strings.Contains(value, "${") && value != "${"+name+"}" {
				a.named(e.Name).log("warning: Codex will pass on its own " + name + ", not the value that the entry makes")
			}
		}
	}
}

// codexTables has a table for each server behind the relay, and none for an unfiltered one.
func (d *adoption) codexTables(starts map[*clientfile.Entry]clientfile.Start) string {
	var tables []string
	for _, e := range d.file.Entries {
		start, isNew := starts[e]
		if e.RunsRelay() {
			start = startOf(e)
		} else if !isNew {
			continue
		}
		tables = append(tables, clientfile.CodexTable(safeName(e.Name), start, e))
	}
	return strings.Join(tables, "\n")
}

// startOf describes an entry that already runs the relay.
func startOf(e *clientfile.Entry) clientfile.Start {
	start := clientfile.Start{Command: e.Command, Args: e.Args, Cwd: e.Cwd, Env: map[string]string{}, Include: e.Include, Exclude: e.Exclude}
	if c, err := relayConfig(e); err == nil {
		refs, _ := c.References() // the relay reports a bad placeholder when it starts
		start.Variables = refs.Variables
	}
	for name, value := range e.Env {
		if strings.Contains(value, "${") { // Codex fills in nothing, but can pass it on
			start.Variables = append(start.Variables, name)
		} else {
			start.Env[name] = value
		}
	}
	return start
}

// relayConfig reads what an entry that already runs the relay gives it.
func relayConfig(e *clientfile.Entry) (*config.Config, error) {
	args, ok := e.RelayArgs()
	if !ok {
		return nil, errors.New("it does not run the relay")
	}
	args, path := slices.Clone(args), e.ConfigPath()
	for i, arg := range args {
		if path != "" && (arg == path || strings.HasSuffix(arg, "-config="+path)) {
			args[i] = strings.TrimSuffix(arg, path) + configOf(e)
			break
		}
	}
	return config.Parse(newFlagSet("proxy"), args)
}

// configOf returns the file that an entry gives as --config, or "".
func configOf(e *clientfile.Entry) string {
	path, _ := worktree.Resolve(e.ConfigPath(), e.Dir)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.Dir, path)
}
