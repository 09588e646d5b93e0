//go:build !minimal

package setup

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// This file decides what init --all does with one entry, and with its policy.

// adopt plans to wrap an entry. It writes a policy unless one is there.
func (p *plan) adopt() (err error) {
	e := p.Entry
	p.policy, p.Upstream = p.Config, config.Upstream{}
	args, err := p.entryArgs()
	if err != nil {
		return err
	}
	// A run that was killed may have left the very policy that --freeze makes, which draft finds out.
	mayBeRedone := p.freeze && !p.force
	if !exists(p.path) || mayBeRedone {
		err = p.complete()
	} else {
		err = p.useOld()
	}
	if p.unmet != "" {
		return p.inTheWay(p.unmet)
	}
	if err == nil {
		err = p.given.File.Wrap(e, args[0], args[1:], config.SecretNames(e))
	}
	if err == nil {
		p.Config, err = config.OfRelay(e, p.policy)
	}
	return err
}

func (p *plan) inTheWay(unmet string) error {
	return text.Errorf("%s is there already, and %s", shown(p.path), unmet).WithHint("pass --force to rewrite it")
}

// entryArgs returns the relay's command line, but for what comes from the entry.
func (p *plan) entryArgs() ([]string, error) {
	program, path, err := p.spell(p.path)
	args := []string{program, "proxy", "--config", path}
	// These flags say how to reach the server, which a policy does not.
	for name, value := range clientfile.Flags(p.given.Args) {
		switch {
		case name == "header", strings.HasPrefix(name, "stdio-"):
			return nil, text.Errorf("--%s has no place in a policy", name).WithHint("write it in the entry")
		case name == "oauth":
			args = append(args, "--oauth="+app.Given(p.given.Set, name))
		case name == "ca-file":
			file, _ := files.FromTop(value, ".")
			file, _ = filepath.Abs(file)
			if _, shared, outside := p.spell(file); outside == nil {
				file = shared
			}
			args = append(args, "--ca-file", file)
		case name == "transport", name == "header-env", strings.HasPrefix(name, "oauth-"):
			args = append(args, "--"+name, value)
		}
	}
	return append(args, p.limits...), err
}

func (p *plan) spell(path string) (program, file string, err error) {
	if program, file, err = spell(path, p.portable); err == nil && p.portable {
		file, err = p.Entry.PortablePath(path, file)
	}
	return program, file, err
}

// revisit plans for an entry that already runs the relay. Only its policy and pins can change.
func (p *plan) revisit() (err error) {
	p.policy = new(*p.given)
	if p.path == "" {
		p.policy = new(config.Config)
		p.unmet = p.lacks(p.policy)
	} else if err := p.useOld(); err != nil {
		return err
	}
	for limit := range slices.Chunk(p.limits, 2) {
		if !strings.Contains(strings.Join(p.Entry.Args, "=")+"=", strings.Join(limit, "=")[1:]+"=") { // one dash will do
			p.unmet = cmp.Or(p.unmet, "lacks "+limit[0]+", which belongs in the entry")
		}
	}
	if p.unmet != "" {
		p.Warnf("its policy %s", p.unmet)
		p.isUnmet = true
	}
	switch {
	case !p.hasWork():
	case p.policy.Upstream.NamesServer():
		p.Config = p.policy
	default:
		p.Config, err = config.OfRelay(p.Entry, p.policy)
	}
	return err
}

// useOld takes the policy that is there. If it does not fit the flags, --force adds them
// to it; otherwise unmet says how it falls short.
func (p *plan) useOld() error {
	old, err := config.Load(p.path)
	isGone := !exists(p.path)
	switch {
	case isGone && p.force:
		old = new(config.Config)
	case isGone: // a new one would let through what it hid
		return text.WithHint(err, "restore it, or pass --force for a new policy")
	case err != nil:
		return err
	}
	unmet := p.lacks(old)
	if old.Upstream.NamesServer() && !p.Entry.RunsRelay() {
		unmet, old.Upstream = "names a server of its own", config.Upstream{}
	}
	addsPins := p.pin && old.Pins == ""
	isFit := unmet == "" && !addsPins && !isGone
	if isFit || !p.force {
		p.policy, p.unmet = old, unmet
		_, err = old.Labels() // a fault would stop the relay
		return err
	}
	// With --config, the flags are a whole policy, which takes the old one's place.
	if app.Given(p.given.Set, "config") == "" && !isGone {
		p.policy, err = p.given.Over(p.path, true)
		if err != nil {
			return err
		}
	}
	excused := slices.Concat(p.policy.MayMatchNothing, p.labels)
	p.policy.Upstream, p.policy.MayMatchNothing = old.Upstream, slices.Compact(slices.Sorted(slices.Values(excused)))
	return p.complete()
}

// lacks says what the flags ask for and a policy lacks, or is "".
func (r *request) lacks(c *config.Config) string {
	unmet := c.Lacks(r.given)
	if r.asksPin && c.Pins == "" {
		unmet = append(unmet, "pins")
	}
	if r.freeze {
		unmet = append(unmet, "the names of --freeze")
	}
	if len(unmet) == 0 {
		return ""
	}
	return "lacks " + strings.Join(unmet, ", ")
}

// startOf says how another client starts the relay of an entry, with none of the entry's values.
func (d *adoption) startOf(e *clientfile.Entry) clientfile.Start {
	path := e.ConfigPath()
	policy, _ := config.Load(path) // the relay reports a fault when it starts
	if p := d.plans[e]; p != nil {
		policy = p.policy
	}
	policy = cmp.Or(policy, new(config.Config))
	from, _ := filepath.Abs(d.clientFile)
	isPortable := e.Command == app.Program && files.WorkTree(from) != "" && files.WorkTree(cmp.Or(path, from)) != ""
	program, fromFile, _ := spell(from, isPortable)
	_, configFile, _ := spell(path, isPortable)
	args := []string{"proxy", "--config", configFile}
	isFoundAlone := isSameFile(from, filepath.Join(files.WorkTree(path), ".mcp.json"))
	addsNothing := len(e.Args) == len(args) && e.Cwd == "" && len(e.Env) == 0
	switch {
	case policy.Upstream.NamesServer() && addsNothing:
	case path == "", policy.Upstream.NamesServer(): // only the entry has all of its rules
		args = []string{"proxy", "--from", fromFile, "--server", e.Name}
	case !isFoundAlone:
		args = append(args, "--from", fromFile)
	}
	// Codex passes on only the variables that it is told of.
	own, _ := policy.References()
	return clientfile.Start{
		Command: program, Args: args, Variables: append(own.Variables, config.Placeholders(e)...), Include: e.Include, Exclude: e.Exclude,
	}
}
