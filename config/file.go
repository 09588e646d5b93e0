// This file guarantees that a config or pins file is read whole or not at all, and that its relative paths
// start at its own folder.

package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

func (c *Config) read(source files.Source, path string) error {
	data, err := source.Read(path, files.MaxBytes)
	if err != nil {
		return err
	}
	if err = c.decode(data); err != nil {
		return in(path, err)
	}
	c.dir, err = filepath.Abs(filepath.Dir(path))
	c.Upstream.anchor(c.dir)
	c.changePaths(
		func(file string) string { return under(c.dir, file) },
		func(program string) string { return c.Upstream.commandUnder(c.dir, program) },
	)
	return err
}

// in says where an error lies, if there is one.
func in(place string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", place, err)
}

// decode reads plain JSON.
func (c *Config) decode(data []byte) error {
	// Members stops at a value that is too deep, and the keys after it would go unchecked.
	if _, isReadable := jsonrpc.Batch(fmt.Appendf(nil, "[%s]", data)); !isReadable {
		return fmt.Errorf("it is nested more than %d deep", jsonrpc.MaxDepth)
	}
	whole := jsonrpc.Value(bytes.TrimSpace(data))
	if err := fileText(data).checkShape(whole, reflect.TypeFor[Config](), "the file"); err != nil {
		return err
	}
	for _, key := range []string{"pins", "auditLog"} {
		if string(whole.Get(key)) == `""` {
			return text.Errorf("%q is empty", key).WithHint("give a path, or remove the key to turn it off")
		}
	}
	err := json.Unmarshal(data, c)
	for i, test := range c.Tests {
		if fault := test.fault(); fault != "" {
			return text.Errorf("test %d %s", i+1, fault).WithHint("see docs/policy.md")
		}
	}
	return err
}

// changePaths replaces the path of each file that the relay opens, and of each program that gives it a header.
func (c *Config) changePaths(file, program func(path string) string) {
	u := &c.Upstream
	c.Pins, c.AuditLog, u.CAFile = file(c.Pins), file(c.AuditLog), file(u.CAFile)
	u.Headers = maps.Clone(u.Headers)
	for name, source := range u.Headers {
		source.File, source.Command = file(source.File), slices.Clone(source.Command)
		if len(source.Command) > 0 {
			source.Command[0] = program(source.Command[0])
		}
		u.Headers[name] = source
	}
}

// anchor makes a child's relative paths start at dir. Its arguments cannot be told
// from paths, so the child starts there too.
func (u *Upstream) anchor(dir string) {
	if u.InheritCwd {
		return
	}
	u.dir, u.Command = dir, u.commandUnder(dir, u.Command)
	if !u.isUnknown(u.Cwd) {
		u.Cwd = under(dir, u.Cwd)
	}
}

func under(dir, path string) string {
	if path == "" || dir == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// startFolder returns where a program starts that is given cwd, which may be "", by one that is in dir.
func startFolder(dir, cwd string) string { return cmp.Or(under(dir, cwd), dir) }

// isUnknown reports whether a variable decides where a child's path starts.
func (u *Upstream) isUnknown(path string) bool { return u.Expand && strings.HasPrefix(path, "${") }

// commandUnder is under, but leaves a bare name to be found on the PATH.
func (u *Upstream) commandUnder(dir, command string) string {
	if filepath.Base(command) == command || u.isUnknown(command) {
		return command
	}
	return under(dir, command)
}

const maxPinsBytes = 256 << 20

// LoadPins reads a pins file. For a missing one, the error is fs.ErrNotExist.
func LoadPins(path string) (*match.Pins, error) { return loadPins(files.ReadFile, path) }

func loadPins(source files.Source, path string) (*match.Pins, error) {
	const restore = "restore it from version control, or delete it and run `filter-mcp-tools pin`"
	data, err := source.Read(path, maxPinsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, text.Errorf("no pins file: %w", err).
			WithHint("create it with `filter-mcp-tools pin` and the same flags or config")
	}
	if err != nil {
		return nil, text.Errorf("the pins file is unreadable: %w", err).WithHint(restore)
	}
	pins, err := match.ParsePins(data)
	if err != nil {
		return nil, text.Errorf("the pins file is unreadable: %s: %w", path, err).WithHint(cmp.Or(text.Hint(err), restore))
	}
	return pins, nil
}
