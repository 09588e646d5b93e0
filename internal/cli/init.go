package cli

import (
	"cmp"
	"context"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

func (a *app) init(ctx context.Context, args []string) error {
	set := newFlagSet("init")
	out, name := set.String("out", "", ""), set.String("name", "", "")
	force, freeze := set.Bool("force", false, ""), set.Bool("freeze", false, "")
	set.String("used", "", "")
	c, err := a.parse(set, args)
	if err == nil {
		err = checkOutput(*out, *force, set, c)
	}
	if err == nil {
		byName := c.Filter
		byName.Arguments = nil // they may hold variables, and Config.References checks them
		_, err = match.Compile(match.Policy{Rules: byName})
	}
	var entry *clientEntry
	if err == nil {
		entry, err = newClientEntry(c, *out, cmp.Or(*name, defaultName(set.Lookup("server").Value.String(), *out)))
	}
	if err != nil {
		return withCode(exitUsage, err)
	}
	log, err := usedLog(set, *freeze, *out)
	if err != nil {
		return withCode(exitUsage, err)
	}
	used, err := readUsage(log, auditName(set, *out))
	if err != nil {
		return err
	}
	if *freeze {
		if err := a.freeze(ctx, c, used); err != nil {
			return err
		}
	}
	if err := c.Save(*out); err != nil {
		return withCode(exitUsage, err)
	}
	if literals := entry.Literals; literals != nil {
		a.log("warning: " + *out + " has mode 0600, as it holds a literal value for " + strings.Join(literals, ", ") +
			"; to share the file, write ${VAR} in its place")
	}
	if strings.Contains(entry.Command, "go-build") {
		a.log("warning: this binary is a temporary one of `go run`; run `go install .` and then init again")
	}
	return a.print(entry.instructions(c))
}

func checkOutput(out string, force bool, set *flag.FlagSet, c *config.Config) error {
	if out == "" {
		return text.Errorf("init needs --out").WithHint("name the config file to write, as in --out filter.json")
	}
	absolute, _ := filepath.Abs(out)
	existing, err := os.Stat(out)
	for _, other := range []string{set.Lookup("from").Value.String(), c.Pins, c.AuditLog} {
		if info, _ := os.Stat(other); other == absolute || os.SameFile(info, existing) {
			return text.Errorf("--out names the client's file, the pins or the audit log").WithHint("give the config a file of its own")
		}
	}
	if err == nil && !force {
		return text.Errorf("%s exists", out).WithHint("pass --force to replace it")
	}
	return nil
}

// defaultName makes a name that every client accepts.
func defaultName(server, out string) string {
	file, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(out), "."), ".")
	return cmp.Or(strings.Trim(regexp.MustCompile(`[^\w-]+`).ReplaceAllString(cmp.Or(server, file), "-"), "-"), "filtered")
}
