package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/disk"
)

// Origins returns where the child may start a relative path: in its own folder or, as the
// filesystem server does, in a folder among its arguments. With no child there are none.
func (c *Config) Origins() (origins disk.Origins) {
	u := c.Upstream
	if u.Command == "" {
		return origins
	}
	// What cannot be filled stops the child from starting, and is reported there.
	fill := func(template string) string {
		value, _ := substitute(template, c.ruleVariable)
		return value
	}
	words := append([]string{u.Cwd}, u.Args...)
	for i := 0; u.Expand && i < len(words); i++ {
		words[i] = fill(words[i])
	}
	own := cmp.Or(words[0], ".")
	if !u.InheritCwd {
		own = under(u.dir, own)
	}
	own = realFolder(under(c.launch.dir, own))
	home, _ := os.UserHomeDir()
	origins.Home = realFolder(cmp.Or(fill(u.Env["HOME"]), c.launch.env["HOME"], home))

	folders := []string{own}
	for _, word := range words[1:] {
		_, flagValue, _ := strings.Cut(word, "=")
		for _, path := range []string{word, flagValue} {
			if strings.HasPrefix(filepath.ToSlash(path)+"/", "~/") {
				path = origins.Home + path[1:]
			}
			folders = append(folders, realFolder(under(own, path)))
		}
	}
	slices.Sort(folders)
	origins.Folders = slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return folder == "" })
	return origins
}

// realFolder returns a folder's absolute path without links, or "" if path names no folder.
func realFolder(path string) string {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return ""
	}
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	return path
}
