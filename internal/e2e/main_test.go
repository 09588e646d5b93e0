package e2e

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const root = "../.."

var binary, self string

var long = flag.Bool("long", false, "also run the tests that take long or measure memory")

func needLong(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
}

// roles are what the test binary can be as a child process.
var roles = map[string]func(args []string){
	"bridge": bridge,
	"print":  func(args []string) { fmt.Println(args[0]) },
	"cat": func(args []string) {
		data, _ := os.ReadFile(args[0])
		_, _ = os.Stdout.Write(data)
	},
	"fail": func(args []string) {
		fmt.Fprintln(os.Stderr, os.ExpandEnv(args[0]))
		os.Exit(7)
	},
}

// play returns the command line of a role.
func play(role string, args ...string) []string { return append([]string{self, "play", role}, args...) }

func TestMain(m *testing.M) {
	self, _ = os.Executable()
	if len(os.Args) > 2 && os.Args[1] == "play" {
		roles[os.Args[2]](os.Args[3:])
		return
	}
	dir, err := os.MkdirTemp("", "e2e")
	if err == nil {
		binary = filepath.Join(dir, "filter-mcp-tools.exe")
		err = build(binary, "")
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func build(out, tags string) error {
	race := fmt.Sprintf("-race=%t", underRace())
	cmd := exec.Command("go", "build", "-buildvcs=false", race, "-tags="+tags, "-o", out, ".")
	cmd.Dir, cmd.Stderr = root, os.Stderr
	return cmd.Run()
}

// minimalBinary is built by the first test that needs it, since few do.
var minimalBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(filepath.Dir(binary), "minimal.exe")
	return path, build(path, "minimal")
})

// minimalCommand is command for the minimal build.
func minimalCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	path, err := minimalBinary()
	must(t, err)
	cmd := command(args...)
	cmd.Path, cmd.Args[0] = path, path
	return cmd
}

// minimalProxy is proxy for the minimal build.
func minimalProxy(t *testing.T, flags ...string) *client {
	t.Helper()
	return start(t, minimalCommand(t, append([]string{"proxy"}, flags...)...))
}

// noteSources tells the test cache, which watches what running tests look at but
// cannot see what `go build` read, that the sources are inputs.
var noteSources = sync.OnceFunc(func() {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "testdata"}, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(path) == ".go":
			_, _ = os.Stat(path)
		}
		return nil
	})
})

func underRace() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// bridge is a stdio server whose other end is the test. It first tells the test
// where it runs.
func bridge(args []string) {
	conn, err := net.Dial("tcp", args[0])
	if err != nil {
		panic(err)
	}
	dir, _ := os.Getwd()
	_, _ = fmt.Fprintf(conn, "%d\t%s\t%s\t%s\n", os.Getpid(), dir, os.Getenv("GREETING"), strings.Join(args[1:], "|"))
	go func() {
		_, _ = io.Copy(conn, os.Stdin)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(os.Stdout, conn)
}
