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
	"strings"
	"sync"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match/compare"
)

// comparison is one run of diff.
type comparison struct {
	*command
	revision, from, server, config string
	diffs                          []*serverDiff
}

// Diff says whether the work tree's policies may allow what those of a git revision refused.
func Diff(_ context.Context, a *app.App, args []string) error {
	c := &comparison{command: newCommand(a, "diff"), revision: "HEAD"}
	c.all = true
	set := c.flags
	set.SetOutput(io.Discard)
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
		return text.WithHint(cmp.Or(err, errors.New("diff takes one revision")), "see `filter-mcp-tools diff --help`")
	}
	return c.run()
}

func (c *comparison) run() error {
	policy, _ := files.FromTop(c.config, ".")
	from, _ := files.FromTop(c.from, ".")
	top := files.WorkTree(filepath.Dir(cmp.Or(from, policy)))
	if top == "" {
		return text.Error("there is no git work tree to compare", "run diff in the project's repository")
	}
	policy, _ = filepath.Abs(policy)
	from, _ = filepath.Abs(cmp.Or(from, filepath.Join(top, ".mcp.json")))
	h, err := openHistory(top, c.revision)
	if err != nil {
		return err
	}
	mayBeAlone := c.config != "" && c.from+c.server == ""
	now, nowErr := readServers(h.now, from, mayBeAlone)
	old, oldErr := readServers(h.then, from, true)
	if err = c.either(oldErr, nowErr); err != nil {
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
			before, oldErr := config.AsWritten(h.then, old, e.Name)
			after, nowErr := config.AsWritten(h.now, now, e.Name)
			if !old.Has(e.Name) {
				oldErr = nil
			}
			s.compare(before, after, c.either(oldErr, nowErr))
		})
	}
	running.Wait()
	if c.server != "" && !now.Has(c.server) && !old.Has(c.server) {
		return text.Errorf("%s has no server %q", from, c.server).WithHint("leave out --server to compare them all")
	}
	if c.config != "" && c.diffs == nil {
		before, oldErr := config.PolicyAsWritten(h.then, policy)
		after, nowErr := config.PolicyAsWritten(h.now, policy)
		c.add(strings.TrimSuffix(filepath.Base(policy), ".json")).compare(before, after, c.either(oldErr, nowErr))
	}
	return c.conclude()
}

func (c *comparison) add(name string) *serverDiff {
	s := &serverDiff{Name: name, More: []compare.Change{}}
	c.diffs, c.results = append(c.diffs, s), append(c.results, s)
	return s
}

// either returns the work tree's failure, or else the revision's, marked as such.
func (c *comparison) either(oldErr, nowErr error) error {
	if nowErr != nil || oldErr == nil {
		return nowErr
	}
	return fmt.Errorf("at %s: %w", c.revision, oldErr)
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
		return nil, text.WithHint(err, "pass a client's file as --from, or a policy as --config")
	}
	return file, err
}

func runs(e *clientfile.Entry, policy string) bool {
	return e != nil && clientfile.IsSameFile(e.ConfigPath(), policy)
}

// conclude prints the changes, or else why each server could not be compared.
func (c *comparison) conclude() error {
	var failure, refusal error
	wider := 0
	for _, s := range c.diffs {
		if s.err != nil {
			c.Named(s.Name).Report(s.err)
			failure = app.ErrReported
		}
		if len(s.More) > 0 {
			wider++
			c.Add("%s", s.Name)
		}
		for _, change := range s.More {
			switch {
			case change.Kind != "condition": // its message names its tool
				c.Add("  %s", change.Message)
			case len(change.Tools) > 3:
				c.Add("  %-47s  %d tools", change.Message, len(change.Tools))
			default:
				c.Add("  %-47s  %s", change.Message, text.NameList(change.Tools))
			}
		}
	}
	switch all := text.Plural(len(c.diffs), "server"); {
	case failure != nil:
		return failure
	case wider == 0:
		c.Add("Nothing new is allowed since %s, on %s.", c.revision, all)
	default:
		c.Row()
		c.Add("%d of %s may allow more than at %s.", wider, all, c.revision)
		refusal = app.Refused(app.ErrReported)
	}
	return cmp.Or(app.Usage(c.print()), refusal)
}
