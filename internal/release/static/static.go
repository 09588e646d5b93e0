// Package static builds a program as releases are built.
package static

import (
	"os"
	"os/exec"
)

// Minimal is the entry of Build's env that chooses the minimal build.
const Minimal = "GOFLAGS=-tags=minimal"

// Build compiles pkg to out: static, stripped, and free of paths and of the
// builder's own settings. env may choose the system.
func Build(pkg, out, version string, env ...string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", out,
		"-ldflags=-s -w -buildid= -X github.com/filter-mcp-tools/filter-mcp-tools/internal/cli/app.release="+version, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOENV=off", "GOWORK=off", "GOFLAGS=", "GOEXPERIMENT=", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off")
	cmd.Env, cmd.Stderr = append(cmd.Env, env...), os.Stderr
	return cmd.Run()
}
