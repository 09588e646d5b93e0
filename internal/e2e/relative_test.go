package e2e

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"
)

// inCheckout splits words, and puts the checkout's folder for each TOP in them.
func (c checkout) inCheckout(words string) (args []string) {
	for word := range strings.FieldsSeq(words) {
		args = append(args, strings.ReplaceAll(word, "TOP", c.dir))
	}
	return args
}

func needUnixPaths(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the paths and their lists are written for Unix")
	}
}

func TestAPathStaysAbsoluteWhereARelativeOneWouldMeanAnother(t *testing.T) {
	t.Parallel()
	needUnixPaths(t)
	for given, want := range map[string]string{
		"--stdio-env DB=TOP/db -- none TOP/a --b=TOP/b":             "./a --b=./b DB=./db",
		"--stdio-env PATH=TOP/bin -- none TOP/a":                    "./a PATH=TOP/bin",
		"--stdio-env LIBS=TOP/a:/usr/lib -- none":                   "LIBS=TOP/a:/usr/lib",
		"--stdio-env DB=TOP/db -- none --directory TOP/sub TOP/doc": "--directory ./sub TOP/doc DB=TOP/db",
		"-- none --directory=sub TOP/doc":                           "--directory=sub TOP/doc",
		"-- none -C TOP TOP/doc":                                    "-C . ./doc",
		"-- none run -w TOP image TOP/doc":                          "run -w TOP image TOP/doc",
		"-- none run -v TOP:TOP image TOP/doc":                      "run -v TOP:TOP image TOP/doc",
	} {
		c := newCheckout(t)
		c.run(c.inCheckout("init --out .mcp/a.json "+given)...).is(t, 0, "…", "…")
		var saved struct {
			Upstream struct {
				Args []string
				Env  map[string]string
			}
		}
		must(t, json.Unmarshal([]byte(c.read(".mcp/a.json")), &saved))
		words := saved.Upstream.Args
		for name, value := range saved.Upstream.Env {
			words = append(words, name+"="+value)
		}
		like(t, strings.ReplaceAll(strings.Join(words, " "), c.dir, "TOP"), want)
	}
}

func TestInitWarnsOfAVariableThatItMakesRelative(t *testing.T) {
	t.Parallel()
	needUnixPaths(t)
	c := newCheckout(t)
	c.run(c.inCheckout("init --out .mcp/a.json --plain DB,LIB --stdio-env DB=TOP/db --stdio-env LIB=/usr/lib -- none")...).
		is(t, 0, "…", "filter-mcp-tools: warning: env DB is saved as a path from the server's working folder; "+
			"if the server reads it from another, write ${DB} in its place\n")
}

func TestInitAsksTheServerAsItWillBeSaved(t *testing.T) {
	t.Parallel()
	needUnixPaths(t)
	c := newCheckout(t)
	c.write("docs/a", "")
	script := `cd / && test -d "$1" && exec "$0" proxy --demo`
	c.run("list", "--", "sh", "-c", script, binary, c.dir+"/docs").is(t, 0, "…", "…")
	c.run("init", "--pin", "--out", ".mcp/a.json", "--", "sh", "-c", script, binary, c.dir+"/docs").is(t, 1, "", "…")
	c.wrote("")
}

func TestPortableFindsThisMachineInAList(t *testing.T) {
	t.Parallel()
	needUnixPaths(t)
	for list, code := range map[string]int{
		"TOP/a.jar:TOP/b.jar": 2, "a.jar:TOP/b.jar": 2, "a.jar:/home/me/b.jar": 2, "./docs:/home/meow": 0,
	} {
		c := newCheckout(t)
		got := c.run(c.inCheckout("HOME=/home/me init --portable --out .mcp/a.json -- none -cp " + list)...)
		if got.code != code {
			t.Errorf("%s: exit code %d, want %d: %s", list, got.code, code, got.stderr)
		}
	}
}
