package e2e

import (
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/filter-mcp-tools/filter-mcp-tools/"

// goList returns the words that `go list` prints, without the module's own path.
func goList(t *testing.T, args ...string) []string {
	t.Helper()
	noteSources()
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = root
	out, err := cmd.Output()
	if err != nil || len(out) == 0 {
		t.Fatalf("go list %s: %v", args, err)
	}
	return strings.Fields(strings.ReplaceAll(string(out), module, "./"))
}

func importsOf(t *testing.T, pkg string) []string {
	return goList(t, "-f", `{{join .Imports " "}}`, pkg)
}

func TestTheGateDoesNoIO(t *testing.T) {
	t.Parallel()
	forbid(t, "the gate", goList(t, "-deps", "./internal/gate"), `net(/.*)?|os/exec|crypto/.*|\./(transport|config).*`)
	// Package fmt needs os, so that can be ruled out only among the direct imports.
	for _, pkg := range []string{"./internal/gate", "./match", "./match/compare", "./match/arguments", "./jsonrpc/mcp", "./jsonrpc"} {
		forbid(t, pkg, importsOf(t, pkg), `os(/.*)?|io(/.*)?|syscall|log(/.*)?|path/filepath|bufio`)
	}
}

func TestOnlyTheDoorHoldsTheUpstream(t *testing.T) {
	t.Parallel()
	forbid(t, "the relay", importsOf(t, "./internal/relay"), `\./(transport|config|match|internal/proc).*|net(/.*)?|os/exec|syscall|reflect`)
	// Others name the transport for its options, so their files are read.
	var holders []string
	for _, file := range goList(t, "-deps", "-f", `{{if not .Standard}}{{range .GoFiles}}{{$.ImportPath}}/{{.}} {{end}}{{end}}`, ".") {
		if regexp.MustCompile(`transport\.(New|Upstream)\b|\S "` + module + `transport"`).MatchString(readFile(t, path.Join(root, file))) {
			holders = append(holders, file)
		}
	}
	if !slices.Equal(holders, []string{"./internal/door/door.go"}) {
		t.Errorf("the upstream is held by %s", holders)
	}
}

func TestTheMinimalBuildLinksNoNetwork(t *testing.T) {
	t.Parallel()
	// Of net, only the two packages that parse text may be there.
	linked := slices.DeleteFunc(goList(t, "-deps", "-tags", "minimal", "."), func(pkg string) bool { return pkg == "net/url" || pkg == "net/netip" })
	forbid(t, "the minimal build", linked, `net(/.*)?|crypto/(tls|x509)|.*/(oauth|httpwire|web|clientfile|demo|survey|report|setup|pins)`)
}

func forbid(t *testing.T, who string, imports []string, pattern string) {
	t.Helper()
	for _, pkg := range imports {
		if regexp.MustCompile(`^(` + pattern + `)$`).MatchString(pkg) {
			t.Errorf("%s imports %s", who, pkg)
		}
	}
}
