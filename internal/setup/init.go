//go:build !minimal

// Package setup has the commands that prepare a server for use: init, login and logout.
package setup

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/command"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/survey"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/worktree"
)

// initFlags are the flags that only init has.
type initFlags struct {
	out, name, used                   string
	force, freeze, all, pin, portable bool
	plain                             []string
}

func (f *initFlags) newSet() *flag.FlagSet {
	set := command.NewFlagSet("init")
	set.StringVar(&f.out, "out", "", "")
	set.StringVar(&f.name, "name", "", "")
	set.StringVar(&f.used, "used", "", "")
	set.BoolVar(&f.force, "force", false, "")
	set.BoolVar(&f.freeze, "freeze", false, "")
	set.BoolVar(&f.all, "all", false, "")
	set.BoolVar(&f.pin, "pin", false, "")
	set.BoolVar(&f.portable, "portable", false, "")
	set.Func("plain", "", func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			f.plain = append(f.plain, strings.TrimSpace(name))
		}
		return nil
	})
	return set
}

// check resolves --out, and refuses a --used that would allow more than it seems to, or lose its log.
func (f *initFlags) check(set *flag.FlagSet) (err error) {
	hasUsed := false
	set.Visit(func(given *flag.Flag) { hasUsed = hasUsed || given.Name == "used" })
	switch f.out, err = worktree.Resolve(f.out, "."); {
	case err != nil:
		return err
	case f.out == "":
		return text.Errorf("init needs --out").WithHint("name the config file to write, as in --out filter.json")
	case hasUsed && !f.freeze:
		return text.Errorf("--used needs --freeze").WithHint("pass both, to allow only the tools that were called")
	case hasUsed && f.used == "": // taken as absent, it would allow more
		return text.Errorf("--used is empty").WithHint("look for an unset shell variable")
	case isSameFile(f.used, f.out):
		return text.Errorf("--out names the log of --used").WithHint("give the config a file of its own")
	}
	return nil
}

// Init saves the flags as a config, and prints the lines for a client.
func Init(ctx context.Context, a *command.App, args []string) error {
	flags := new(initFlags)
	set := flags.newSet()
	c, err := a.Parse(set, args)
	if err = cmp.Or(err, flags.check(set)); err != nil {
		return command.Usage(err)
	}
	if flags.all {
		return initAll(ctx, a, flags, set, c, args)
	}
	s := survey.OpenServer(a, c)
	p := &plan{Server: s, flags: flags, from: command.Given(set, "from")}
	serverName := command.Given(set, "server")
	if p.Entry != nil {
		serverName = p.Entry.Name
	}
	stem, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(flags.out), "."), ".")
	p.name = cmp.Or(flags.name, safeName(cmp.Or(serverName, stem)))
	p.configFile, _ = worktree.Resolve(command.Given(set, "config"), ".")
	p.usedName = command.AuditName(set, flags.out)
	if err := p.check(flags.out); err != nil {
		return command.Usage(err)
	}
	if flags.freeze || flags.pin {
		if err := p.consult(ctx); err != nil {
			return err
		}
	}
	err = p.render()
	if err = cmp.Or(err, flags.checkKept("the new entry", p.newEntry, nil)); err != nil {
		return command.Usage(err)
	}
	files := new(atomicfile.Set)
	defer files.Undo()
	if err := p.write(files); err != nil {
		return command.Usage(err)
	}
	files.Keep()
	p.warn()
	return a.Print(p.instructions())
}

// safeName makes a name that every client and file system accepts.
func safeName(name string) string {
	name = cmp.Or(strings.Trim(regexp.MustCompile(`[^\w-]+`).ReplaceAllString(name, "-"), "-"), "filtered")
	if regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)$`).MatchString(name) { // devices, on Windows
		return name + "-server"
	}
	return name
}

func isSameFile(a, b string) bool {
	absoluteA, _ := filepath.Abs(a)
	absoluteB, _ := filepath.Abs(b)
	return a != "" && b != "" && (absoluteA == absoluteB || clientfile.IsSameFile(a, b))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
