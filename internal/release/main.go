// Command release builds the static archives and their checksums. The same
// source, version and Go release give the same bytes in any folder.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/release/static"
)

const program = "filter-mcp-tools"

func main() {
	version := flag.String("version", "v0.0.0-devel", "what --version prints")
	out := flag.String("out", "dist", "the folder to write to")
	targets := flag.String("targets", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64", "the systems to build for")
	flag.Parse()
	log.SetFlags(0)
	if err := release(*version, *out, strings.Split(*targets, ",")); err != nil {
		log.Fatal("release: ", err)
	}
}

// A build is the binary of one archive.
type build struct {
	system, arch string
	minimal      bool
}

// buildsFor adds the minimal build to each Linux target, since it is meant for containers.
func buildsFor(targets []string) (builds []build) {
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		builds = append(builds, build{system: system, arch: arch})
		if system == "linux" {
			builds = append(builds, build{system: system, arch: arch, minimal: true})
		}
	}
	return builds
}

// String is the end of the archive's name. The word "minimal" comes last, so that a
// pattern such as *_linux_amd64.tar.gz finds the full build alone.
func (b build) String() string {
	if b.minimal {
		return b.system + "_" + b.arch + "_minimal"
	}
	return b.system + "_" + b.arch
}

func release(version, out string, targets []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, b := range buildsFor(targets) {
		name, archive, err := pack(version, b)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", b, err)
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	fmt.Printf("%s", sums)
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums, 0o644)
}

func pack(version string, b build) (name string, archive []byte, err error) {
	scratch, err := os.MkdirTemp("", "release")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	binary, extension, write := filepath.Join(scratch, program), "tar.gz", tarGz
	if b.system == "windows" {
		binary, extension, write = binary+".exe", "zip", zipped
	}
	env := []string{"GOOS=" + b.system, "GOARCH=" + b.arch}
	if b.minimal {
		env = append(env, static.Minimal)
	}
	if err := static.Build(".", binary, version, env...); err != nil {
		return "", nil, err
	}
	files := []file{{name: filepath.Base(binary), path: binary, mode: 0o755}}
	docs, _ := filepath.Glob("docs/*.md")
	examples, _ := filepath.Glob("examples/*.json")
	for _, path := range slices.Concat([]string{"README.md", "SECURITY.md", "CHANGELOG.md", "config/schema.json"}, docs, examples) {
		files = append(files, file{name: filepath.ToSlash(path), path: path, mode: 0o644})
	}
	for i := range files {
		if files[i].data, err = os.ReadFile(files[i].path); err != nil {
			return "", nil, err
		}
	}
	unlinkAbsent(files)
	archive, err = write(files)
	return fmt.Sprintf("%s_%s_%s.%s", program, version, b, extension), archive, err
}
