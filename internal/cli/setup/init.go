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

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// request is what init is asked for. For one server and for all, it goes the same way: it
// makes a plan for each server, drafts the files of each plan, writes them all at once, and reports.
type request struct {
	out, name, used                   string
	force, freeze, all, pin, portable bool
	plain, skip                       []string

	asksPin bool     // --pin is typed, and not only implied
	limits  []string // the flags that have no key in a config and go in the entry, each before its value

	given      *config.Config // what the other flags say
	labels     []string       // under --all, of their rules
	isUnmet    bool           // under --all, a policy that stays lacks something that they ask for
	clientFile string         // "" if there is none
}

// Init puts the relay in front of the servers of a client's file, or saves one server's config.
func Init(ctx context.Context, a *app.App, args []string) (err error) {
	r, set := new(request), flag.NewFlagSet("init", flag.ContinueOnError)
	set.StringVar(&r.out, "out", "", "")
	set.StringVar(&r.name, "name", "", "")
	set.StringVar(&r.used, "used", "", "")
	set.BoolVar(&r.force, "force", false, "")
	set.BoolVar(&r.freeze, "freeze", false, "")
	set.BoolVar(&r.all, "all", false, "")
	set.BoolVar(&r.pin, "pin", false, "")
	set.BoolVar(&r.portable, "portable", false, "")
	app.Names(set, "plain", &r.plain)
	app.Names(set, "skip", &r.skip)
	r.given, err = a.Parse(set, args)
	if err == nil {
		err = r.check(set)
	}
	if err != nil {
		return err
	}
	if r.all {
		return r.initAll(ctx, a)
	}
	return r.initOne(ctx, a)
}

// check fills in what a bare init implies, resolves the paths, and refuses a --used that
// would allow more than it seems to, or lose its log.
func (r *request) check(set *flag.FlagSet) error {
	isGiven := map[string]bool{}
	set.Visit(func(given *flag.Flag) {
		isGiven[given.Name] = true
		if given.Name == "timeout" || given.Name == "max-message-bytes" {
			r.limits = append(r.limits, "--"+given.Name, given.Value.String())
		}
	})
	for name, value := range map[string]string{"pin": "true", "portable": "true", "out": ":/.mcp"} {
		if r.given.IsBare && !isGiven[name] {
			_ = set.Lookup(name).Value.Set(value)
		}
	}
	out, outErr := files.FromTop(r.out, ".")
	used, err := files.FromTop(r.used, ".")
	switch err = cmp.Or(outErr, err); {
	case err != nil:
		return err
	case out == "":
		return text.Error("init needs --out", "name the config file to write, as in --out filter.json")
	case r.all && strings.HasSuffix(out, ".json"):
		return text.Error("--out names a file, and the servers of a client's file need a folder",
			"name a folder, or one server: by --url, after --, or by --from and --server")
	case isGiven["skip"] && !r.all:
		return text.Error("--skip needs --all", "drop it for one server")
	case isGiven["used"] && !r.freeze:
		return text.Error("--used needs --freeze", "pass both, to allow only the tools that were called")
	case isGiven["used"] && used == "": // taken as absent, it would allow more
		return text.Error("--used is empty", "look for an unset shell variable")
	case isSameFile(used, out):
		return text.Error("--out names the log of --used", "give the config a file of its own")
	}
	r.used, r.asksPin = used, r.pin && isGiven["pin"]
	r.clientFile = cmp.Or(r.given.File, new(clientfile.File)).Path
	r.out, err = filepath.Abs(out)
	return err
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
	isSame := absoluteA == absoluteB || clientfile.IsSameFile(a, b)
	return a != "" && b != "" && isSame
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
