// This file guarantees that links are looked up from each folder that the child's command line shows it may start in.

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
	u, _ := c.Upstream.filled(c.launch.expandOpenly) // a failure stops the child from starting
	if u.Command == "" {
		return origins
	}
	own := files.FindFolder(cmp.Or(c.launch.folderOf(u), ".")).Real
	home, _ := os.UserHomeDir()
	origins.Home = files.FindFolder(cmp.Or(u.Env["HOME"], c.launch.env["HOME"], home))
	for _, word := range append([]string{own}, u.Args...) {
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
