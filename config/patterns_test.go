//go:build !minimal

package config

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestPatternAndRangeFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--arg-like t:url=http://h:*/**,a=b":    `{"tools":["t"],"like":{"url":["http://h:*/**","a=b"]}}`,
		"--deny-arg *path*=.env*,.git":          `{"tools":["*"],"deny":{"*path*":[".env*",".git"]}}`,
		"--arg-range a.b?=-0.5..1e3":            `{"tools":["*"],"range":{"a.b":[-0.5,1e3]},"optional":["a.b"]}`,
		"--arg-like x=a --arg-like x=b":         `{"tools":["*"],"like":{"x":["a","b"]}}`,
		"--arg-range x=1..2 --arg-range y=3..3": `{"tools":["*"],"range":{"x":[1,2]}},{"tools":["*"],"range":{"y":[3,3]}}`,
	} {
		wantFilter(t, demoWith(flags), "", `{"arguments":[`+want+`]}`)
	}
}

func TestAFlagWithAListOfNames(t *testing.T) {
	for flags, want := range map[string]string{
		"--arg-like t,u:to,cc?=a": `{"tools":["t","u"],"like":{"to,cc":["a"]},"optional":["cc"]}`,
		"--forbid-arg a,*b":       `{"tools":["*"],"forbid":["a,*b"]}`,
		"--forbid-arg a?b":        `{"tools":["*"],"forbid":["a?b"]}`,
		// Another flag adds to the values of the one name that it shares.
		"--allow-arg x?,y?=a --allow-arg x=b": `{"tools":["*"],"allow":{"x":["a","b"]}},` +
			`{"tools":["*"],"allow":{"y":["a"]},"optional":["y"]}`,
	} {
		wantFilter(t, demoWith(flags), "", `{"arguments":[`+want+`]}`)
	}
}

func TestBadPatternAndRangeFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"--arg-like x=":                         "takes [GLOB:]NAME=A,B",
		"--deny-arg x=a,":                       "stray comma",
		"--arg-like x,=a":                       "stray comma",
		"--forbid-arg x?,y":                     "takes [GLOB:]NAME",
		"--arg-like x=a**":                      "not a whole segment",
		"--arg-like x=https://a*.example/**":    "in its host",
		"--arg-like x=https://a.example/?q=*":   "? or #",
		"--arg-like x=docs/../*":                "segment",
		"--arg-like x=${configDir}/*":           "cannot hold ${configDir}",
		"--arg-like a.*=b":                      "both * and .",
		"--deny-arg x=/":                        "no word",
		"--arg-range x=5":                       "takes [GLOB:]NAME=MIN..MAX",
		"--arg-range x=..5":                     "takes [GLOB:]NAME=MIN..MAX",
		"--arg-range x=5..1":                    "the smaller first",
		"--arg-range x=1..2..3":                 "two numbers",
		"--arg-range x=1..5,000":                "two numbers",
		"--arg-range x=false..true":             "two numbers",
		"--arg-range x=1..2 --arg-range x=3..4": "one range",
	} {
		_, err := filled(demoWith(flags)...)
		wantError(t, flags, err, want)
	}
}

func TestBadPatternAndRangeRules(t *testing.T) {
	for members, want := range map[string]string{
		`"like":{"x":[]}`:                         "empty",
		`"deny":{"x":[""]}`:                       "empty",
		`"deny":{"x":[7]}`:                        "must be a string",
		`"like":{"x,":["a"]}`:                     "names no argument",
		`"like":{"x,y":["a"]},"optional":["z"]`:   `makes "z" optional`,
		`"range":{"x":[1]}`:                       "two numbers",
		`"range":{"x":[1,2,3]}`:                   "two numbers",
		`"range":{"x":"1..2"}`:                    "must be a list",
		`"range":{},"forbid":["x"]`:               "empty",
		`"allow":{"x":["a"]},"onDisk":true`:       `has "onDisk", but no`,
		`"deny":{"x":["a"]},"ondisk":true`:        `unknown key "ondisk"`,
		`"forbid":["x"],"extraArguments":["key"]`: `it belongs under "filter"`,
	} {
		_, err := filled("--config", save(t, withRule(`{"tools":["*"],`+members+`}`)))
		wantError(t, members, err, want)
	}
}

func TestVariablesInPatternsAndRanges(t *testing.T) {
	t.Setenv("DOMAIN", "acme.example")
	t.Setenv("MOST", "50")
	wantFilter(t, demoWith("--arg-like to=*@${DOMAIN} --deny-arg q=${NO_SUCH_WORD:-a,b} --arg-range n=${LEAST:-1}..${MOST}"), "",
		`{"arguments":[{"tools":["*"],"like":{"to":["*@acme.example"]}},{"tools":["*"],"deny":{"q":["a,b"]}},`+
			`{"tools":["*"],"range":{"n":["1","50"]}}]}`)
	for flags, want := range map[string]string{
		"--arg-like x=${NO_SUCH_VARIABLE}*":    "NO_SUCH_VARIABLE is not set",
		"--deny-arg x=a,${NO_SUCH_VARIABLE}":   "NO_SUCH_VARIABLE is not set",
		"--arg-range x=1..${NO_SUCH_VARIABLE}": "NO_SUCH_VARIABLE is not set",
		"--arg-range x=1..${DOMAIN}":           "two numbers",
		"--arg-range x=51..${MOST}":            "the smaller first",
	} {
		_, err := filled(demoWith(flags)...)
		wantError(t, flags, err, want)
	}
}

func TestARangeIsCheckedAsFarAsItsVariablesAllow(t *testing.T) {
	for ends, isSound := range map[string]bool{
		"${A}..${B}": true, "7..${B}": true, "${A}..-7": true, "many..${B}": false, "${A}..many": false,
	} {
		c, err := parse(demoWith("--arg-range x=" + ends)...)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.References(); (err == nil) != isSound {
			t.Errorf("%s: got %v", ends, err)
		}
	}
}

func TestALinkedConfigDirCountsInBothSpellings(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a symlink needs a privilege there")
	}
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	path := saveIn(t, dir+"/real/.mcp", "replaced")
	const value = `{"x":["${configDir}/../a"]}`
	rule := withRule(`{"tools":["*"],"allow":` + value + `,"under":` + value + `,"like":` + value + `,"deny":` + value + `}`)
	for _, err := range []error{os.WriteFile(path, []byte(rule), 0o600), os.Symlink("real", dir+"/link")} {
		if err != nil {
			t.Fatal(err)
		}
	}
	const both = `{"x":["DIR/real/a","DIR/link/a"]}`
	wantFilter(t, []string{"--config", dir + "/link/.mcp/filter.json"}, dir,
		`{"arguments":[{"tools":["*"],"allow":{"x":["DIR/link/a"]},"under":`+both+`,"like":`+both+`,"deny":`+both+`}]}`)

	// The steps up are taken first, so a link to the config's own folder leads nowhere else.
	if err := os.Symlink("real/.mcp", dir+"/settings"); err != nil {
		t.Fatal(err)
	}
	saveIn(t, dir+"/real/.mcp", "${configDir}/../a")
	wantPrefix(t, dir+"/settings/filter.json", dir, "DIR/a")
}

func TestTheStoredPatternsOpenWhole(t *testing.T) {
	t.Setenv("TEAM", "core")
	t.Setenv("MOST", "")
	dir, _ := filepath.Abs("../testdata")
	dir, _ = filepath.EvalSymlinks(dir)
	wantFilter(t, []string{"--config", dir + "/formats/config-v1-patterns.json"}, dir,
		`{"arguments":[{"tools":["*_file"],"like":{"*path*,source":["DIR/docs/**/*.md"]},`+
			`"deny":{"*path*":[".env*","core.pem"]},"optional":["source"],"onDisk":true},`+
			`{"tools":["refund"],"range":{"amount":[0.5,5000],"items.count":[1,"9"]},"forbid":["note,*url"]}],`+
			`"extraArguments":["trace_id"]}`)
}
