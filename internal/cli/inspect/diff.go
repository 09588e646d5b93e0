//go:build !minimal

package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/compare"
)

// comparison is one run of diff. Its exported field is the JSON output.
type comparison struct {
	Servers []*serverDiff `json:"servers"`

	revision, from, server, config string
	asJSON                         bool
}

// Diff says whether the work tree's policies may allow what those of a git revision refused.
func Diff(_ context.Context, a *app.App, args []string) error {
	c := &comparison{Servers: []*serverDiff{}, revision: "HEAD"}
	err := c.parse(args)
	if err == nil {
		err = c.run(a)
	}
	if err != nil {
		return app.Usage(err)
	}
	return c.print(a)
}

func (c *comparison) parse(args []string) error {
	set := app.NewFlagSet("diff")
	set.SetOutput(io.Discard)
	set.BoolVar(&c.asJSON, "json", false, "")
	for name, target := range map[string]*string{"from": &c.from, "server": &c.server, "config": &c.config} {
		set.Func(name, "", func(value string) error {
			if value == "" || *target != "" {
				return errors.New("it takes one value")
			}
			*target = value
			return nil
		})
	}
	err := set.Parse(args)
	if err == nil && set.NArg() > 0 {
		c.revision = set.Arg(0)
		err = set.Parse(set.Args()[1:])
	}
	if err != nil || set.NArg() > 0 {
		return text.Errorf("%w", cmp.Or(err, errors.New("diff takes one revision"))).WithHint("see `filter-mcp-tools diff --help`")
	}
	return nil
}

func (c *comparison) run(a *app.App) error {
	policy, _ := files.FromTop(c.config, ".")
	from, _ := files.FromTop(c.from, ".")
	top := files.WorkTree(filepath.Dir(cmp.Or(from, policy)))
	if top == "" {
		return text.Errorf("there is no git work tree to compare").WithHint("run diff in the project's repository")
	}
	policy, _ = filepath.Abs(policy)
	from, _ = filepath.Abs(cmp.Or(from, filepath.Join(top, ".mcp.json")))
	h, err := openHistory(top, c.revision)
	if err != nil {
		return err
	}
	defer func() { _ = h.requests.Close() }()
	mayBeAlone := c.config != "" && c.from+c.server == ""
	now, nowErr := readServers(h.now, from, mayBeAlone)
	old, oldErr := readServers(h.then, from, true)
	if err = cmp.Or(nowErr, c.at(oldErr)); err != nil {
		return err
	}
	var running sync.WaitGroup
	for _, e := range now.Entries {
		isPicked := c.server == "" || c.server == e.Name
		// An entry that has left the policy behind is a change to what that policy guards.
		was, _ := old.Entry(e.Name)
		runsPolicy := c.config == "" || runs(e, policy) || runs(was, policy)
		isIgnored := mayBeAlone && old.Path == ""
		if !isPicked || !runsPolicy || isIgnored {
			continue
		}
		s := c.add(e.Name)
		running.Go(func() {
			s.now, s.nowErr = config.AsWritten(h.now, now, e.Name)
			if has(old, e.Name) {
				s.old, s.oldErr = config.AsWritten(h.then, old, e.Name)
			}
			s.compare()
		})
	}
	running.Wait()
	switch {
	case c.server != "" && !has(now, c.server) && !has(old, c.server):
		return text.Errorf("%s has no server %q", from, c.server).WithHint("leave out --server to compare them all")
	case c.config != "" && len(c.Servers) == 0:
		s := c.add(strings.TrimSuffix(filepath.Base(policy), ".json"))
		s.now, s.nowErr = config.PolicyAsWritten(h.now, policy)
		s.old, s.oldErr = config.PolicyAsWritten(h.then, policy)
		s.compare()
	}
	for _, s := range c.Servers {
		if failure := cmp.Or(s.nowErr, c.at(s.oldErr)); failure != nil {
			a.Named(s.Name).Report(failure)
			err = app.ErrReported
		}
	}
	return err
}

func (c *comparison) add(name string) *serverDiff {
	s := &serverDiff{Name: name, More: []compare.Change{}}
	c.Servers = append(c.Servers, s)
	return s
}

// at marks a failure as the revision's.
func (c *comparison) at(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("at %s: %w", c.revision, err)
}

func readServers(source files.Source, path string, mayLack bool) (*clientfile.File, error) {
	file, err := clientfile.ReadIn(source, path)
	isLacking := errors.Is(err, fs.ErrNotExist)
	switch {
	case errors.Is(err, clientfile.ErrNoServers):
		return &clientfile.File{Path: path}, nil
	case isLacking && mayLack:
		return new(clientfile.File), nil
	case isLacking:
		return nil, text.Errorf("%w", err).WithHint("pass a client's file as --from, or a policy as --config")
	}
	return file, err
}

func runs(e *clientfile.Entry, policy string) bool {
	return e != nil && clientfile.IsSameFile(e.ConfigPath(), policy)
}

func has(file *clientfile.File, name string) bool {
	return slices.ContainsFunc(file.Entries, func(e *clientfile.Entry) bool { return e.Name == name })
}

func (c *comparison) print(a *app.App) (refusal error) {
	var lines strings.Builder
	wider := 0
	for _, s := range c.Servers {
		if len(s.More) > 0 {
			wider, refusal = wider+1, app.Refused(app.ErrReported)
			fmt.Fprintln(&lines, text.Escape(s.Name))
		}
		for _, change := range s.More {
			line := change.Message
			if change.Kind == "condition" { // any other message names its tool
				line = fmt.Sprintf("%-47s  %s", line, toolsOf(change))
			}
			fmt.Fprintln(&lines, "  "+text.Escape(line))
		}
	}
	if c.asJSON {
		return cmp.Or(app.Usage(a.PrintJSON(c)), refusal)
	}
	all, revision := text.Plural(len(c.Servers), "server"), text.Escape(c.revision)
	if wider == 0 {
		return app.Usage(a.Print(fmt.Sprintf("Nothing new is allowed since %s, on %s.\n", revision, all)))
	}
	return cmp.Or(app.Usage(a.Print(fmt.Sprintf("%s\n%d of %s may allow more than at %s.\n", &lines, wider, all, revision))), refusal)
}

func toolsOf(change compare.Change) string {
	if len(change.Tools) > 3 {
		return text.Plural(len(change.Tools), "tool")
	}
	return sheet.NameList(change.Tools)
}
