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

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// initFlags are the flags that only init has.
type initFlags struct {
	out, name, used                   string
	force, freeze, all, pin, portable bool
	plain, skip                       []string

	asksPin bool // --pin is typed, and not only implied
}

func (f *initFlags) newSet() *flag.FlagSet {
	set := app.NewFlagSet("init")
	set.StringVar(&f.out, "out", "", "")
	set.StringVar(&f.name, "name", "", "")
	set.StringVar(&f.used, "used", "", "")
	set.BoolVar(&f.force, "force", false, "")
	set.BoolVar(&f.freeze, "freeze", false, "")
	set.BoolVar(&f.all, "all", false, "")
	set.BoolVar(&f.pin, "pin", false, "")
	set.BoolVar(&f.portable, "portable", false, "")
	app.Names(set, "plain", &f.plain)
	app.Names(set, "skip", &f.skip)
	return set
}

// limitFlags have no key in a config, so they go in the client's entry.
var limitFlags = []string{"timeout", "max-message-bytes"}

// check fills in what a bare init implies, resolves the paths, and refuses a --used that
// would allow more than it seems to, or lose its log.
func (f *initFlags) check(set *flag.FlagSet, isBare bool) error {
	isGiven := map[string]bool{}
	set.Visit(func(given *flag.Flag) { isGiven[given.Name] = true })
	for name, value := range map[string]string{"pin": "true", "portable": "true", "out": ":/.mcp"} {
		if isBare && !isGiven[name] {
			_ = set.Lookup(name).Value.Set(value)
		}
	}
	out, outErr := files.FromTop(f.out, ".")
	used, err := files.FromTop(f.used, ".")
	switch err = cmp.Or(outErr, err); {
	case err != nil:
		return err
	case out == "":
		return text.Errorf("init needs --out").WithHint("name the config file to write, as in --out filter.json")
	case f.all && strings.HasSuffix(out, ".json"):
		return text.Errorf("--out names a file, and the servers of a client's file need a folder").
			WithHint("name a folder, or one server: by --url, after --, or by --from and --server")
	case isGiven["skip"] && !f.all:
		return text.Errorf("--skip needs --all").WithHint("drop it for one server")
	case isGiven["used"] && !f.freeze:
		return text.Errorf("--used needs --freeze").WithHint("pass both, to allow only the tools that were called")
	case isGiven["used"] && used == "": // taken as absent, it would allow more
		return text.Errorf("--used is empty").WithHint("look for an unset shell variable")
	case isSameFile(used, out):
		return text.Errorf("--out names the log of --used").WithHint("give the config a file of its own")
	}
	f.used, f.asksPin = used, f.pin && isGiven["pin"]
	f.out, err = filepath.Abs(out)
	return err
}

// Init puts the relay in front of the servers of a client's file, or saves one server's config.
func Init(ctx context.Context, a *app.App, args []string) error {
	flags := new(initFlags)
	set := flags.newSet()
	c, err := a.Parse(set, args)
	if err != nil {
		return err
	}
	if err := flags.check(set, c.IsBare); err != nil {
		return app.Usage(err)
	}
	if flags.all {
		return initAll(ctx, a, flags, c)
	}
	return initOne(ctx, a, flags, c)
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
