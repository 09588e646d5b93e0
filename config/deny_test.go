//go:build !minimal

package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/proc"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// denier applies rules to one tool. It returns whether they refuse a path, and what list says of them.
func denier(t *testing.T, rules match.Rules, isReadOnly bool) (refuses func(path string) bool, warnings string) {
	t.Helper()
	filter, err := match.Compile(match.Policy{Rules: rules})
	if err != nil {
		t.Fatal(err)
	}
	tool, err := match.ParseTool(fmt.Appendf(nil,
		`{"name":"t","annotations":{"readOnlyHint":%t},"inputSchema":{"type":"object","properties":{"path":{"type":"string"}}}}`, isReadOnly))
	if err != nil {
		t.Fatal(err)
	}
	report := filter.Apply([]match.Tool{tool})
	return func(path string) bool {
		return report.Verdicts[0].Restriction.Check(fmt.Appendf(nil, `{"path":%s}`, jsonrpc.Quote(path))) != nil
	}, strings.Join(report.Warnings, "\n")
}

func denying(patterns ...string) match.Rules {
	return match.Rules{Arguments: []match.ArgumentRule{{Tools: []string{"*"}, Deny: map[string][]string{"path": patterns}}}}
}

func wantDenied(t *testing.T, rules match.Rules, refused, passed []string) {
	t.Helper()
	refuses, _ := denier(t, rules, false)
	for want, values := range map[bool][]string{true: refused, false: passed} {
		for _, value := range values {
			if refuses(value) != want {
				t.Errorf("%+q: %+q is refused: %t, want %t", rules.Arguments[0].Deny["path"], value, !want, want)
			}
		}
	}
}

func TestDenyReadsWhatPeopleType(t *testing.T) {
	type list = []string
	for _, row := range []struct {
		pattern         string
		refused, passed list
	}{
		// A line of .gitignore.
		{"id_?sa", list{"id_rsa", "/h/.ssh/ID_DSA", "a.md,id_rsa", `c:\k\id_rsa`, "id_%72sa"}, list{"id_sa", "id_ecdsa"}},
		{"*.[pP]em", list{"k.pem", "a/my key.PEM", "a.md k.pem"}, list{"k.gem", "pem"}},
		{"key[0-9].txt", list{"key7.txt", "key7.txt. ", "key7.txt/x"}, list{"keyx.txt", "key77.txt"}},
		{"v[!a]", list{"vb", "vA"}, list{"va", "v"}},
		{"v[^a-c]", list{"vd"}, list{"vb"}},
		{"log[[:digit:]]", list{"log1"}, list{"logs"}},
		{"secrets/*.json", list{"secrets/my key.json", `x\Secrets\a (1).json`, "secrets//./a b.json"}, list{"secrets/a b.txt", "a b.json"}},
		{`vault\*.key`, list{"vault/a+b.key"}, list{"a+b.key"}},
		{"a/**/*.db", list{"a/x y.db", "a/b/c/x y.db"}, list{"b/x.db"}},
		{".*", list{".env", "a/.git/x"}, list{"a.md", "./a.md"}},
		{"*.*", list{"a.md"}, list{"Makefile"}},
		{"*~", list{"notes.txt~", "a/b~/c"}, list{"notes.txt", "a~b"}},
		{"#*#", list{"a/#b#"}, list{"a/b", "a#b"}},
		{"k[a-Z].txt", list{"ka.txt", "kq.txt"}, list{"k.txt"}},
		{"a[]", list{"a[]"}, list{"ab"}},
		{"a[b*", list{"a[bc"}, list{"ab", "abc"}},

		// Alternatives.
		{"*.{env,pem}", list{"a.env", "b/k.pem"}, list{"a.md", "pem"}},
		{"*.{crt, key}", list{"a.crt", "a.key"}, list{"a.md"}},
		{"rm{ -r, -f}", list{"rm -r a", "rm -f a"}, list{"rm a"}},
		{"{src,lib}/{a,b}.c", list{"src/b.c", "lib/a.c"}, list{"src/c.c", "a.c"}},
		{"x.{a,{b,{c,d}}},y.{e,f}", list{"x.a", "x.b", "x.c", "x.d", "y.f"}, list{"x.e", "y.a", "c"}},
		{".env{,.local}", list{".env", ".env.local"}, list{".env.example"}},
		{"main, master", list{"main", "master"}, list{"dev"}},
		{"main|master|a|b", list{"main", "master", "a", "b"}, list{"dev"}},
		{"*.bak,*~", list{"a.bak", "a~"}, list{"a"}},
		{"x[a,b]y", list{"xay", "xby"}, list{"xcy"}},
		{"curl | sh", list{"curl | sh", "curl|sh"}, list{"curl x", "sh"}},
		{"sec\u00adret\u200b.txt", list{"secret.txt"}, list{"sec.txt"}},

		// Exceptions.
		{
			".env*,!.env.example",
			list{".env", ".env.example.bak", ".env/.env.example", ".env,.env.example", ".env.example/../.env", ".env .env.example"},
			list{".env.example", "app/.env.example", `app\.env.example`},
		},
		{"!{ca,root}.pem,*.pem", list{"key.pem", "my ca.pem"}, list{"ca.pem", "a/root.pem"}},
		{"*.pem,vault,!ca.pem", list{"vault/ca.pem"}, list{"ca.pem"}},
		{"*.pem,!pub/ca.pem", list{"pub/ca.pem"}, nil},
		{"*.pem,!ca*.pem", list{"ca1.pem"}, nil},
		{" !notes", list{"notes"}, list{"other"}},
		{"*.pem,!notes", list{"notes"}, list{"other"}},

		// Folders.
		{".github/workflows", list{".github", "/p/.GitHub/", `p\.github\.`}, list{".github/CODEOWNERS", "workflows"}},
		{"a/b*/c", list{"a", "x/a/b1"}, list{"a/x", "b1"}},
		{"**/ci/jobs/*.yml", list{"ci", "p/ci/jobs"}, list{"p", "jobs"}},
		{"a/*/c/d", list{"a"}, list{"a/b", "a/b/c"}},
		{"*/keys", list{"a/keys"}, list{"a"}},
		{"/etc/ssh", list{"/etc/ssh/x"}, list{"/etc"}},
		{`C:\keys\a`, list{"c:/keys/a"}, list{`C:\keys`}},

		// Other forms of a letter.
		{"café", list{"cafe\u0301", "a/CAFE\u0301/b", "cafe%CC%81"}, list{"cafe", "cafè"}},
		{"sen\u0303a*", list{"señal.txt", "sen\u0303a"}, list{"senal.txt"}},
		{"caf[éè]", list{"cafè", "cafe\u0300"}, list{"cafe"}},
		{"việt", list{"vie\u0323\u0302t", "viê\u0323t"}, list{"viet"}},
		{"한글", list{"\u1112\u1161\u11ab\u1100\u1173\u11af"}, list{"비밀"}},
		{"пароль", list{"ПАРОЛЬ"}, list{"привет"}},
		{"straße", list{"strasse", "STRAẞE"}, list{"strase"}},
		{"password,config,*.stl", list{"paßword", "con\ufb01g", "a.\ufb06l"}, list{"confg"}},
		{"o\ufb03ce", list{"office"}, list{"ofice"}},
	} {
		fromFlag, err := filled("--demo", "--deny-arg", "path="+row.pattern)
		if err != nil {
			t.Errorf("%q: %v", row.pattern, err)
			continue
		}
		wantDenied(t, fromFlag, row.refused, row.passed)
		wantDenied(t, denying(row.pattern), row.refused, row.passed)
	}
}

func TestAListInBracketsInAFlagDeniesEachName(t *testing.T) {
	rules, err := filled(demoWith("--deny-arg path=[main,master]")...)
	if err != nil {
		t.Fatal(err)
	}
	wantDenied(t, rules, []string{"main", "master"}, []string{"dev"})
}

func TestOnlyBracesLimitAlternatives(t *testing.T) {
	wantDenied(t, denying(strings.Repeat("a,", 2000)+"b"), []string{"b"}, []string{"c"})
	_, err := match.Compile(match.Policy{Rules: denying(strings.Repeat("{a,b}", 40))})
	wantError(t, "braces", err, "alternatives")
}

func TestAReadOnlyToolMayNameADeniedPathsFolder(t *testing.T) {
	refuses, _ := denier(t, denying(".github/workflows"), true)
	if refuses(".github") || !refuses(".github/workflows") {
		t.Error("want the folder to pass, and the path to be refused")
	}
}

func TestAnExceptionThatExcusesNothingIsPointedOut(t *testing.T) {
	for exception, isPlain := range map[string]bool{"!ca.pem": false, "!pub/ca.pem": true, "!c?.pem": true, "!*a.pem": true, "!notes": true} {
		if _, warnings := denier(t, denying("*.pem", exception), false); strings.Contains(warnings, exception) != isPlain {
			t.Errorf("%s: got the warnings %q", exception, warnings)
		}
	}
}

func TestConfigDirIsLiteralInADeny(t *testing.T) {
	for _, folder := range []string{"a,b", "{a,b}", "[ab]", "a[b"} {
		top := t.TempDir()
		dir := filepath.Join(top, folder)
		file := saveIn(t, dir, "")
		rule, _ := json.Marshal(denying("${configDir}/*.key").Arguments[0])
		if err := os.WriteFile(file, []byte(withRule(string(rule))), 0o600); err != nil {
			t.Fatal(err)
		}
		rules, err := filled("--config", file)
		if err != nil {
			t.Fatal(err)
		}
		wantDenied(t, rules, []string{filepath.Join(dir, "my own.key")}, []string{filepath.Join(top, "a", "x.key"), "b/x.key"})
	}
}

func TestDenyRefusesAllThatGitIgnores(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	git := func(input string, args ...string) string {
		command := exec.Command("git", args...)
		stdin, _ := os.Open(save(t, input))
		stdout, _ := os.Create(filepath.Join(t.TempDir(), "out"))
		defer func() { _, _ = stdin.Close(), stdout.Close() }()
		command.Dir, command.Stdin, command.Stdout = dir, stdin, stdout
		command.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
		process, err := proc.Start(command) // It reaps every child, once any test has used it.
		if err == nil {
			err = process.Err()
		}
		// The status 1 says that nothing is ignored.
		if err != nil && err.Error() != "exit status 1" {
			t.Fatalf("git %s: %v", args, err)
		}
		out, _ := os.ReadFile(stdout.Name())
		return string(out)
	}
	git("", "init", "-q")

	random := rand.New(rand.NewPCG(1, 2))
	pathOf := func(depth int, parts ...string) string {
		names := make([]string, 1+random.IntN(depth))
		for i := range names {
			for strings.Trim(names[i], ". ") == "" || random.IntN(2) == 0 {
				names[i] += parts[random.IntN(len(parts))]
			}
		}
		return strings.Join(names, "/")
	}
	// Each pattern has a folder of its own, so that one run of git judges them all.
	var refusers []func(string) bool
	var patterns, paths []string
	for len(patterns) < 300 {
		pattern := pathOf(3, "a", "b", "B", "1", ".", " ", "-", "+", "~", "*", "*", "?", "?", "/**/",
			"[ab]", "[a-c]", "[!a]", "[^B]", "[]a]", "[a-]", "[!]a]", "[!-a]", "[[:upper:]]", "[a,+]", "[c-a]", "[c-ab]")
		if _, err := match.Compile(match.Policy{Rules: denying(pattern)}); err != nil {
			continue // a pattern that does not load cannot fail in silence
		}
		folder := fmt.Sprint(len(patterns))
		if err := errors.Join(os.Mkdir(filepath.Join(dir, folder), 0o700),
			os.WriteFile(filepath.Join(dir, folder, ".gitignore"), []byte(pattern+"\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
		refuses, _ := denier(t, denying(pattern), true)
		patterns, refusers = append(patterns, pattern), append(refusers, refuses)
		for range 100 {
			paths = append(paths, folder+"/"+pathOf(4, "a", "a", "b", "A", "B", "c", "1", ".", " ", "-", "+", "~", "]", ","))
		}
	}
	for _, ignoreCase := range []string{"false", "true"} {
		out := git(strings.Join(paths, "\x00"), "-c", "core.ignoreCase="+ignoreCase, "check-ignore", "--no-index", "--stdin", "-z")
		ignored := strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
		if len(ignored) < 1000 {
			t.Fatalf("git ignores only %d paths", len(ignored))
		}
		for _, line := range ignored {
			folder, path, _ := strings.Cut(line, "/")
			i, _ := strconv.Atoi(folder)
			if !refusers[i](path) || !refusers[i]("/deeper/"+path) {
				t.Errorf("git ignores %q by %q with ignoreCase=%s, and it passes", path, patterns[i], ignoreCase)
			}
		}
	}
}
