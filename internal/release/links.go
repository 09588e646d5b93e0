package main

import (
	"fmt"
	"path"
	"regexp"
	"slices"
)

// relativeLink matches a Markdown link's label and its path, which has no scheme.
var relativeLink = regexp.MustCompile(`\[([^\[\]]+)\]\(([^\s():#]+)(?:#[^\s()]*)?\)`)

// unlinkAbsent turns each link to what is not packed into words that say where it is.
func unlinkAbsent(files []file) {
	for i, page := range files {
		if path.Ext(page.name) != ".md" {
			continue
		}
		files[i].data = relativeLink.ReplaceAllFunc(page.data, func(link []byte) []byte {
			parts := relativeLink.FindSubmatch(link)
			target := path.Join(path.Dir(page.name), string(parts[2]))
			if slices.ContainsFunc(files, func(f file) bool { return f.name == target }) {
				return link
			}
			return fmt.Appendf(nil, "%s (`%s` in the source)", parts[1], target)
		})
	}
}
