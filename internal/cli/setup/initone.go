//go:build !minimal

package setup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/sheet"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// initOne saves one server with its policy, and prints the lines for a client.
func initOne(ctx context.Context, a *app.App, flags *initFlags, c *config.Config) (err error) {
	p := &plan{
		Server: app.OpenServer(a, c), flags: flags, from: cmp.Or(c.File, new(clientfile.File)),
		path: flags.out, file: files.Observe(flags.out), policy: c, usedName: app.AuditName(c.Set, flags.out),
	}
	if err := p.planOne(); err != nil {
		return app.Usage(err)
	}
	if flags.freeze || flags.pin {
		if err := p.consult(ctx); err != nil {
			return err
		}
	}
	if err = p.render(); err == nil {
		err = files.Replace(p.files()...)
	}
	if err != nil {
		return app.Usage(err)
	}
	p.finish()
	if p.Entry != nil && p.Entry.Disabled {
		p.Log("warning: the entry is disabled, and `claude mcp add` or another file would turn it on")
	}
	if p.Entry != nil && p.Entry.RunsRelay() {
		p.Log("warning: the entry already runs the relay, and this config puts a second one in front of it")
	}
	// A variable can be left unset only if every reference to it has a default.
	p.start.Needed = slices.DeleteFunc(slices.Clone(p.start.Variables), func(name string) bool {
		return !bytes.Contains(p.saved, []byte("${"+name+"}")) && bytes.Contains(p.saved, []byte("${"+name+":-"))
	})
	return a.Print(p.instructions())
}

func (p *plan) planOne() (err error) {
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(p.path), "."), ".")
	if p.Config.IsRelayed {
		// Only the file and these flags are saved. All that the entry says stays in the entry.
		p.policy, err = p.Config.Over(p.Entry.ConfigPath(), false)
		p.Entry = nil
	} else if p.Entry != nil {
		name, err = p.Entry.Name, p.Entry.Unfillable
	}
	p.name = cmp.Or(p.flags.name, safeName(name))
	switch e := p.Entry; {
	case err != nil:
		return err
	case !clientName().MatchString(p.name):
		return text.Errorf("--name %q is not a server's name", p.name).WithHint("clients take letters, digits, _ and -")
	// With --force, the file that is replaced may be the entry's config under another name.
	case e != nil && e.RunsRelay() && p.flags.force, e != nil && isSameFile(e.ConfigPath(), p.path):
		return text.Errorf("the entry %q already runs the relay, so a config made from it would start itself", e.Name).
			WithHint("to change its rules, edit its config, or pass that as --config")
	}
	program, path, err := spell(p.path, p.flags.portable)
	refs, _ := p.policy.References() // complete reports a fault
	p.start = clientfile.Start{Command: program, Args: []string{"proxy", "--config", path}, Variables: refs.Variables}
	for _, name := range limitFlags {
		if value := app.Given(p.Config.Set, name); value != "" {
			p.start.Args = append(p.start.Args, "--"+name, value)
		}
	}
	err = cmp.Or(err, p.complete())
	p.Config.Pins = p.policy.Pins
	return err
}

var clientName = text.Pattern(`^\w[\w-]*$`)

// codexAdvice is needed because `codex mcp get` does not print those settings.
const codexAdvice = "From a table that it replaces, keep the lines for required and the approval modes.\n"

func (p *plan) instructions() string {
	entry := clientfile.JSONEntry(p.start, p.Entry)
	var b strings.Builder
	fmt.Fprintf(&b, "Wrote %s.\n", p.path)
	if p.pins != nil {
		fmt.Fprintf(&b, "Pinned its tools in %s.\n%s", text.Escape(p.Config.Pins), versionRemark)
	}
	if b.WriteString(p.nextSteps()); !p.policy.Upstream.NamesServer() {
		return b.String() // its entry is there already
	}
	b.WriteString("\nFor Claude Code, run:\n\n")
	// In another scope, the new entry would stand beside the unfiltered one.
	scope := ""
	if p.Entry != nil && p.Entry.Scope != "" {
		scope = "--scope " + p.Entry.Scope + " "
		fmt.Fprintf(&b, "claude mcp remove %s%s\n", scope, sheet.ShellQuote(text.Escape(p.Entry.Name)))
	}
	fmt.Fprintf(&b, "claude mcp add %s%s -- %s\n", scope, p.name, sheet.JoinQuoted(p.words("proxy")))

	fmt.Fprintf(&b, "\nFor Codex, add to ~/.codex/config.toml:\n\n%s", clientfile.CodexTable(p.name, p.start, p.Entry))
	if p.Entry != nil && p.Entry.FromCodex {
		b.WriteString("\n" + codexAdvice)
	}
	clients, section := ".mcp.json, Claude Desktop or Cursor", "mcpServers"
	if bytes.Contains(entry, []byte("${input:")) { // no other client fills it
		clients, section = "VS Code", "servers"
	} else if p.flags.portable { // the other two do not start the relay in the project, where :/ is found
		clients = ".mcp.json"
	}
	named := jsonrpc.Value("{}").Replace(p.name, entry)
	file, _ := text.JSON(json.RawMessage(jsonrpc.Value("{}").Replace(section, named))) // it is valid
	return fmt.Sprintf("%s\nFor %s, in place of any unfiltered entry:\n\n%s", &b, clients, file)
}
