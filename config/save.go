//go:build !minimal

// This file writes a config and its pins, so that they mean the same when they are read again.

package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// Text writes the config, so that it means the same when it is loaded from path. Paths within
// that file's folder or git work tree become relative, so that they can be shared.
func (c *Config) Text(path string) ([]byte, error) {
	saved := *c
	dir, dirErr := filepath.Abs(filepath.Dir(path))
	here, hereErr := os.Getwd()
	if err := cmp.Or(dirErr, hereErr, saved.moveTo(dir)); err != nil {
		return nil, err
	}
	local := func(path string) string {
		relative, err := filepath.Rel(dir, path)
		isShared := filepath.IsLocal(relative) || files.Holds(files.WorkTree(dir), path)
		if err != nil || !isShared {
			return path
		}
		return filepath.ToSlash(relative)
	}
	command := func(path string) string {
		relative := local(path)
		if relative != path && !strings.HasPrefix(relative, "../") {
			return "./" + relative
		}
		return relative
	}
	u := &saved.Upstream
	if u.Command != "" && !u.InheritCwd {
		// Relative arguments need the child to start where it would have.
		cwd := cmp.Or(u.Cwd, u.dir, here)
		u.Command, u.Cwd = command(u.commandUnder(cwd, u.Command)), local(cwd)
		if u.Cwd == "." {
			u.Cwd = ""
		}
	}
	u.dir = "" // or a policy would get an empty upstream
	saved.changePaths(local, command)
	return text.JSON(saved)
}

// respell returns a value as a file in dir must have it, for ${configDir} to name the same
// folder. One that starts with one of the tops is written from ${configDir} too.
func (c *Config) respell(template, dir string, tops ...string) (string, error) {
	before, folder, after, err := c.cutConfigDir(template)
	for _, top := range tops {
		if rest, ok := strings.CutPrefix(template, top); ok && top != "" && isBelow(rest) {
			before, folder, after = "", tops[0], rest
		}
	}
	relative, onAnotherDrive := filepath.Rel(dir, folder)
	switch {
	case err != nil || folder == "":
		return template, err
	case strings.Contains(cmp.Or(relative, folder), "${"):
		return template, text.Errorf("the folder %s would be read as a variable", cmp.Or(relative, folder)).
			WithHint("save the config beside the one that it comes from")
	case onAnotherDrive != nil:
		return before + folder + after, nil
	}
	return before + strings.TrimSuffix("${configDir}/"+filepath.ToSlash(relative), "/.") + after, nil
}

// isBelow reports whether rest may follow ${configDir} and mean the same. A .. there would be resolved.
func isBelow(rest string) bool {
	rest = filepath.ToSlash(rest) + "/"
	return rest[0] == '/' && !strings.HasPrefix(rest, "/../")
}

// moveTo respells the rules and the tests for a file in dir.
func (c *Config) moveTo(dir string, tops ...string) (failure error) {
	c.Filter, failure = mapValues(c.Filter, func(template string, _ bool) ([]string, error) {
		value, err := c.respell(template, dir, tops...)
		return []string{value}, err
	})
	c.Tests = slices.Clone(c.Tests)
	for i, test := range c.Tests {
		arguments, err := test.mapValues(func(said string) (string, error) { return c.respell(said, dir, tops...) })
		failure = cmp.Or(failure, err)
		if arguments != nil {
			c.Tests[i].Arguments = new(json.RawMessage(arguments))
		}
	}
	c.dir = dir
	return failure
}

// AnchorRules writes each value of a rule or test that lies in the git work tree from
// ${configDir}, as a file in dir would have it. That file then means the same in any checkout.
func (c *Config) AnchorRules(dir string) error {
	top := files.WorkTree(dir)
	return c.moveTo(dir, top, files.FindFolder(top).Real)
}

// SavePins creates or replaces a pins file, atomically.
func SavePins(file files.File, pins *match.Pins) error {
	data, err := text.JSON(pins)
	if err != nil {
		return err
	}
	if len(data) > maxPinsBytes {
		return fmt.Errorf("the pins would be over the limit of %d MiB", maxPinsBytes>>20)
	}
	// Replace would make a folder that is missing, and so hide a mistyped path.
	if _, err = os.Stat(file.Dir()); err == nil {
		err = files.Replace(file.With(data, 0o644))
	}
	if err != nil {
		return text.Errorf("the pins cannot be saved: %w", err).WithHint(cmp.Or(text.Hint(err), text.WriteHint(err)))
	}
	return nil
}

// MarshalJSON writes what UnmarshalJSON reads.
func (s Source) MarshalJSON() ([]byte, error) {
	if s.kinds() == 0 {
		return jsonrpc.Quote(s.Text), nil
	}
	return json.Marshal(sourceObject(s))
}
