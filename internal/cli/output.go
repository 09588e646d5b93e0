package cli

import (
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

func (a *app) print(s string) error {
	_, err := a.stdout.WriteString(s)
	return err
}

func (a *app) printJSON(v any) error {
	encoded, err := text.JSON(v, "  ")
	if err != nil {
		return err
	}
	return a.print(string(encoded))
}

// safe makes any text fit to print.
func (a *app) safe(s string) string { return text.Escape(a.secrets.Redact(s)) }

func (a *app) log(line string) { a.stderr.write(program + ": " + a.safe(a.prefix+line) + "\n") }

func (a *app) report(err error) {
	a.log(err.Error())
	if hint := text.Hint(err); hint != "" {
		a.stderr.write("hint: " + a.safe(hint) + "\n")
	}
}

// trace logs a frame's envelope, and nothing of what it carries.
func (a *app) trace(from string, m jsonrpc.Message) {
	what := m.Method
	if m.Result != nil {
		what = "result"
	} else if m.Error != nil {
		what = "error " + string(m.Error.Get("code"))
	}
	switch {
	case len(m.ID) > maxTracedID:
		what += " id=(too long to show)"
	case m.ID != nil:
		what += " id=" + string(m.ID)
	}
	a.log(fmt.Sprintf("from %s: %.200s, %d bytes", from, a.secrets.Redact(what), len(m.Raw)))
}

// maxTracedID spares the copies that redacting a huge id takes.
const maxTracedID = 4 << 10
