package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/worktree"
)

func (a *app) init(ctx context.Context, args []string) error {
	flags := new(initFlags)
	set := flags.newSet()
	c, err := a.parse(set, args)
	switch {
	case err != nil:
		return err
	case flags.out == "":
		return withCode(exitUsage, text.Errorf("init needs --out").WithHint("name the config file to write, as in --out filter.json"))
	}
	if flags.out, err = worktree.Resolve(flags.out, "."); err != nil {
		return withCode(exitUsage, err)
	}
	if err := checkUsedFlag(set, flags.freeze, flags.out); err != nil {
		return withCode(exitUsage, err)
	}
	if flags.all {
		return a.initAll(ctx, flags, set, c, args)
	}
	p := &plan{server: &server{app: a, config: c}, flags: flags, from: given(set, "from")}
	serverName := given(set, "server")
	if p.from != "" {
		if p.entry, err = clientfile.ReadEntry(p.from, serverName); err != nil {
			return withCode(exitUsage, err)
		}
		serverName = p.entry.Name
	}
	p.name = cmp.Or(flags.name, safeName(cmp.Or(serverName, stem(flags.out))))
	p.configFile, _ = worktree.Resolve(given(set, "config"), ".")
	p.usedName = auditName(set, flags.out)
	if err := p.check(flags.out); err != nil {
		return withCode(exitUsage, err)
	}
	if flags.freeze || flags.pin {
		if err := p.consult(ctx); err != nil {
			return err
		}
	}
	files := new(atomicfile.Set)
	defer files.Undo()
	if err := p.render(files); err != nil {
		return withCode(exitUsage, err)
	}
	entry := clientfile.JSONEntry(p.start, p.entry)
	if err := flags.checkKept("the new entry", entry, nil); err != nil {
		return withCode(exitUsage, err)
	}
	if err := p.write(files); err != nil {
		return withCode(exitUsage, err)
	}
	files.Keep()
	p.warn()
	return a.print(p.instructions(entry))
}

// stem is a file's name up to its first dot.
func stem(path string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(path), "."), ".")
	return name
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
	infoA, _ := os.Stat(a)
	infoB, _ := os.Stat(b)
	absoluteA, _ := filepath.Abs(a)
	absoluteB, _ := filepath.Abs(b)
	return a != "" && b != "" && (absoluteA == absoluteB || os.SameFile(infoA, infoB))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
