//go:build !minimal

package setup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config/clientfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/terminal"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// initOne saves one server with its policy, and prints the lines for a client.
func (r *request) initOne(ctx context.Context, a *app.App) error {
	p := r.newPlan(a.OpenServer(r.given), r.out)
	p.policy, p.usedName = r.given, app.AuditName(r.given.Set, r.out)
	err := p.planOne()
	if err == nil {
		err = p.draft(ctx)
	}
	if err == nil {
		err = files.Replace(p.outputs...)
	}
	if err != nil {
		return err
	}
	return a.Print(p.report())
}

func (p *plan) planOne() (err error) {
	name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(p.path), "."), ".")
	if p.IsRelayed {
		// Only the file and these flags are saved. All that the entry says stays in the entry.
		p.policy, err = p.Over(p.Entry.ConfigPath(), false)
		p.Entry = nil
	} else if p.Entry != nil {
		name, err = p.Entry.Name, p.Entry.Unfillable
	}
	p.name = cmp.Or(p.name, safeName(name))
	switch e := p.Entry; {
	case err != nil:
		return err
	case !regexp.MustCompile(`^\w[\w-]*$`).MatchString(p.name):
		return text.Errorf("--name %q is not a server's name", p.name).WithHint("clients take letters, digits, _ and -")
	case e == nil:
	// With --force, the file that is replaced may be the entry's config under another name.
	case e.RunsRelay() && p.force, isSameFile(e.ConfigPath(), p.path):
		return text.Errorf("the entry %q already runs the relay, so a config made from it would start itself", e.Name).
			WithHint("to change its rules, edit its config, or pass that as --config")
	}
	program, path, err := spell(p.path, p.portable)
	refs, _ := p.policy.References() // complete reports a fault
	p.start = clientfile.Start{Command: program, Args: append([]string{"proxy", "--config", path}, p.limits...), Variables: refs.Variables}
	err = cmp.Or(err, p.complete())
	p.Pins = p.policy.Pins
	return err
}

// codexAdvice is needed because `codex mcp get` does not print those settings.
const codexAdvice = "From a table that it replaces, keep the lines for required and the approval modes.\n"

// report returns what was written, and the lines for each client.
func (p *plan) report() string {
	done := "Wrote " + p.path + ".\n"
	if p.isPinned {
		done += fmt.Sprintf("Pinned its tools in %s.\n%s", text.Escape(p.Pins), versionRemark)
	}
	done += p.finish()
	if !p.policy.Upstream.NamesServer() {
		return done // its entry is there already
	}
	done += "\nFor Claude Code, run:\n\n"
	was, scope := cmp.Or(p.Entry, new(clientfile.Entry)), ""
	if was.Disabled {
		p.Warnf("the entry is disabled, and `claude mcp add` or another file would turn it on")
	}
	if was.RunsRelay() {
		p.Warnf("the entry already runs the relay, and this config puts a second one in front of it")
	}
	// In another scope, the new entry would stand beside the unfiltered one.
	if was.Scope != "" {
		scope = "--scope " + was.Scope + " "
		done += fmt.Sprintf("claude mcp remove %s%s\n", scope, terminal.ShellQuote(text.Escape(was.Name)))
	}
	done += fmt.Sprintf("claude mcp add %s%s -- %s\n\nFor Codex, add to ~/.codex/config.toml:\n\n%s",
		scope, p.name, terminal.JoinQuoted(p.words("proxy")), clientfile.CodexTable(p.name, p.start, p.Entry))
	if was.FromCodex {
		done += "\n" + codexAdvice
	}
	// A variable can be left unset only if every reference to it has a default.
	p.start.Needed = slices.DeleteFunc(slices.Clone(p.start.Variables), func(name string) bool {
		return !bytes.Contains(p.saved, []byte("${"+name+"}")) && bytes.Contains(p.saved, []byte("${"+name+":-"))
	})
	entry := clientfile.JSONEntry(p.start, p.Entry)
	clients, section := ".mcp.json, Claude Desktop or Cursor", "mcpServers"
	if bytes.Contains(entry, []byte("${input:")) { // no other client fills it
		clients, section = "VS Code", "servers"
	} else if p.portable { // the other two do not start the relay in the project, where :/ is found
		clients = ".mcp.json"
	}
	file, _ := text.JSON(json.RawMessage(fmt.Sprintf(`{%q:{%q:%s}}`, section, p.name, entry))) // the name needs no escape
	return fmt.Sprintf("%s\nFor %s, in place of any unfiltered entry:\n\n%s", done, clients, file)
}
