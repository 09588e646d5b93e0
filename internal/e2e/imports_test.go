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

// layers has the tree's rows from the top down. A package imports only from its own row and those below.
var layers = [][]string{
	{"./internal/cli"},
	{"./internal/gate", "./internal/door", "./internal/relay", "./internal/audit"},
	{"./config"},
	{"./transport"},
	{"./match"},
	{"./internal/secret", "./internal/files", "./internal/proc", "./internal/text"},
	{"./jsonrpc"},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(owners []string) bool {
		return slices.ContainsFunc(owners, func(owner string) bool { return strings.HasPrefix(pkg+"/", owner+"/") })
	})
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	rows := goList(t, "-deps", "-f", `{{if not .Standard}}{{.ImportPath}}/,{{join .Imports ","}}{{end}}`, ".")
	if len(rows) > 28 {
		t.Errorf("the binary has %d packages", len(rows))
	}
	for _, row := range rows {
		pkg, imports, _ := strings.Cut(row, ",")
		if layerOf(pkg) < 0 && pkg != "./" {
			t.Errorf("%s lies under no owner", pkg)
		}
		for other := range strings.SplitSeq(imports, ",") {
			if strings.HasPrefix(other, "./") && layerOf(other) < layerOf(pkg) {
				t.Errorf("%s imports %s, which lies above it", pkg, other)
			}
		}
	}
}

func TestTheGateDoesNoIO(t *testing.T) {
	t.Parallel()
	forbid(t, "the gate", goList(t, "-deps", "./internal/gate"), `net(/.*)?|os/exec|crypto/.*|\./(transport|config).*`)
	// Package fmt needs os, so that can be ruled out only among the direct imports.
	for _, pkg := range []string{"./internal/gate", "./match", "./match/arguments", "./match/compare", "./jsonrpc/mcp"} {
		forbid(t, pkg, importsOf(t, pkg), `os(/.*)?|io(/.*)?|syscall|log(/.*)?|path/filepath|bufio`)
	}
}

func TestOnlyTheDoorHoldsTheUpstream(t *testing.T) {
	t.Parallel()
	forbid(t, "the relay", importsOf(t, "./internal/relay"), `\./(transport|config|internal/proc).*|\./match|net(/.*)?|os/exec|syscall|reflect`)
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
	forbid(t, "the minimal build", linked, `net(/.*)?|crypto/(tls|x509)|.*/(oauth|httpwire|clientfile|demo|compare|inspect|setup|terminal)`)
}

func forbid(t *testing.T, who string, imports []string, pattern string) {
	t.Helper()
	for _, pkg := range imports {
		if regexp.MustCompile(`^(` + pattern + `)$`).MatchString(pkg) {
			t.Errorf("%s imports %s", who, pkg)
		}
	}
}
