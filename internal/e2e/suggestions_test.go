package e2e

import (
	"strings"
	"testing"
)

func TestNothingFarIsSuggested(t *testing.T) {
	t.Parallel()
	config := writeFile(t, t.TempDir()+"/filter.json", `{"filter":{"budget":1}}`)
	list(t, "--config", config).is(t, 2, "", "…unknown key \"budget\"…\nhint: the keys here are …exclude, …")
	for args, want := range map[string]string{
		"list --demo --max-tokens 5":               "…unknown flag --max-tokens\nhint: see `filter-mcp-tools list --help`\n",
		"upgrade":                                  "…unknown command \"upgrade\"\nhint: see `filter-mcp-tools --help`\n",
		"list --demo --exclude shell":              "…matches no tool\n",
		"list --demo --forbid-arg docs_read:color": "…has the argument \"color\"\nhint: …",
		"check --demo --tool shell":                "…the server lists no such tool\n…",
	} {
		got := run(t, strings.Fields(args)...)
		like(t, got.stdout+got.stderr, want)
	}
}
