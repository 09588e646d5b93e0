package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// linkedProject makes a project in real/, which link/ leads to, and returns the folder of both.
func linkedProject(t *testing.T) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("a symlink needs a privilege there")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, file := range []string{"real/docs/a.md", "real/.env", "real/.env.example", "real/private/key", "store/pkg/a.md", "other/a"} {
		writeFile(t, dir+"/"+file, "")
	}
	for link, target := range map[string]string{
		"link": "real", "real/docs/index.md": "../README.md", "real/docs/notes": "../.env", "real/docs/latest.md": "a.md",
		"real/docs/run.md": "run.sh", "real/docs/sample": "../.env.example", "real/docs/.env.example": "../.env",
		"real/docs/loop": "loop", "real/docs/key": "../private/key", "real/docs/pkg": "../../store/pkg", "real/in": "docs",
	} {
		must(t, os.Symlink(target, dir+"/"+link))
	}
	return dir
}

func TestRulesJudgeWhereLinksLead(t *testing.T) {
	t.Parallel()
	dir := linkedProject(t)
	long := strings.Repeat("x", 300)
	// A $ stands for dir. The relay runs in real/, unless the server is given that folder.
	for name, test := range map[string]struct{ rules, transport, serverArgument, passes, refused string }{
		"under": {
			rules:   "--arg-under=path=docs",
			passes:  "docs/a.md docs/latest.md docs/new/a.md docs/a.md/x docs/" + long,
			refused: "docs/index.md docs/notes docs/loop docs/pkg/a.md in/a.md",
		},
		"like": {rules: "--arg-like=path=docs/*.md", passes: "docs/latest.md docs/new.md", refused: "docs/index.md docs/run.md"},
		"deny": {
			rules:   "--deny-arg=path=.env*",
			passes:  "docs/latest.md docs/pkg/a.md docs/a.md/x " + long,
			refused: "docs/notes in/notes $/link/docs/notes docs/nope/../notes ./docs//notes ~/real/docs/notes file://$/real/docs/notes docs/loop",
		},
		"an exception": {
			rules:   "--deny-arg=path=.env*,!.env.example",
			passes:  ".env.example $/link/.env.example",
			refused: "docs/sample docs/.env.example docs/notes",
		},
		"a lead that leaves the folder": {rules: "--arg-under=path=docs --arg-under=path=$/store", passes: "docs/pkg/a.md", refused: "docs/index.md"},
		"the home":                      {rules: "--arg-under=path=~/real/docs", passes: "~/real/docs/latest.md", refused: "~/real/docs/index.md"},
		"a prefix under a link": {
			rules: "--arg-under=path=$/link/docs", passes: "$/link/docs/a.md $/link/docs/latest.md", refused: "$/link/docs/index.md $/real/docs/a.md",
		},
		"a pattern under a link": {rules: "--arg-like=path=$/link/docs/*.md", passes: "$/link/docs/latest.md", refused: "$/link/docs/run.md"},
		"a denial under a link": {
			rules: "--deny-arg=path=$/link/private/*", passes: "$/link/docs/a.md", refused: "$/link/private/key $/real/private/key $/real/docs/key",
		},
		"a folder among the arguments": {rules: "--deny-arg=path=.env*", serverArgument: "$/link", passes: "docs/latest.md", refused: "docs/notes"},
		"a folder in a flag":           {rules: "--deny-arg=path=.env*", serverArgument: "--root=../real", passes: "docs/a.md", refused: "docs/notes"},
		"a folder in the home":         {rules: "--deny-arg=path=.env*", serverArgument: "~/real", passes: "docs/a.md", refused: "docs/notes"},
		"no child":                     {rules: "--deny-arg=path=.env*", transport: "http", passes: "docs/notes ~/real/docs/notes", refused: "$/real/docs/notes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fill := strings.NewReplacer("$", dir).Replace
			s := newServer(t, cmp.Or(test.transport, "stdio")).serve(writeTool)
			args, folder := s.with(strings.Fields(fill("HOME=$ proxy "+test.rules))...), dir+"/real"
			if test.serverArgument != "" {
				args, folder = append(args, fill(test.serverArgument)), dir+"/other"
			}
			cmd := command(args...)
			cmd.Dir = folder
			c := start(t, cmd).handshake()
			for _, path := range strings.Fields(test.passes) {
				c.ask(callWith(1, "write", pathArgument(fill(path))), ran(1, "write"))
			}
			for _, path := range strings.Fields(test.refused) {
				c.ask(callWith(2, "write", pathArgument(fill(path))), refusal(2, "path"))
			}
			c.end(0)
			s.served("tools/call write", len(strings.Fields(test.passes)))
		})
	}
}

func TestALinkThatIsMadeBetweenCallsIsSeen(t *testing.T) {
	t.Parallel()
	docs := linkedProject(t) + "/real/docs"
	c := minimalProxy(t, newServer(t, "stdio").serve(writeTool).with("--arg-under=path="+docs)...).handshake()
	c.ask(callWith(1, "write", pathArgument(docs+"/new")), ran(1, "write"))
	must(t, os.Symlink("../.env", docs+"/new"))
	c.ask(callWith(2, "write", pathArgument(docs+"/new")), refusal(2, "path…symlinks"))
	c.end(0)
}
