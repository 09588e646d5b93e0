package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
)

// Origins returns where the child may start a relative path: in its own folder or, as the
// filesystem server does, in a folder among its arguments. With no child there are none.
func (c *Config) Origins() (origins files.Origins) {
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
	own = files.FindFolder(under(c.launch.dir, own)).Real
	home, _ := os.UserHomeDir()
	origins.Home = files.FindFolder(cmp.Or(fill(u.Env["HOME"]), c.launch.env["HOME"], home))

	words[0] = own
	for _, word := range words {
		_, flagValue, _ := strings.Cut(word, "=")
		for _, path := range []string{word, flagValue} {
			if strings.HasPrefix(filepath.ToSlash(path)+"/", "~/") {
				path = origins.Home.Given + path[1:]
			}
			folder := files.FindFolder(under(own, path))
			if folder.Real != "" && !slices.Contains(origins.Folders, folder) {
				origins.Folders = append(origins.Folders, folder)
			}
		}
	}
	return origins
}
