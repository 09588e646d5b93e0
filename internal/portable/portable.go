// Package portable finds what must not be in a file that a team commits: this
// machine's paths, and secrets outside the relay's own config.
package portable

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// place is where a string stands in a file.
type place struct {
	path string // such as upstream.args[1]
	key  string // the last key of the path
}

// find returns the paths of the strings in v that picks.
func find(v jsonrpc.Value, at place, picks func(place, string) bool) (paths []string) {
	if said, ok := v.Text(); ok && picks(at, said) {
		return []string{strings.TrimPrefix(at.path, ".")}
	}
	for i, element := range slices.Collect(v.Elements()) {
		paths = append(paths, find(element, place{fmt.Sprintf("%s[%d]", at.path, i), at.key}, picks)...)
	}
	for key, value := range v.Members() {
		name, _ := key.Text()
		paths = append(paths, find(value, place{at.path + "." + name, name}, picks)...)
	}
	return paths
}

// pathKeys hold nothing but paths, and textKeys patterns or prose.
var (
	pathKeys = []string{"command", "cwd", "caFile", "file", "envFile", "pins", "auditLog", "$schema"}
	textKeys = []string{"includeRegex", "excludeRegex", "mayMatchNothing"}
)

// MachinePaths returns the places in a JSON file that hold a path of this machine. Its
// own folders count after a colon too, where any other path may be a container's.
func MachinePaths(file jsonrpc.Value, ownFolders ...string) []string {
	// A path may follow a separator, a one-letter flag, or a scheme with no host.
	const before = `(?:^|[\s=,;"'(]|:-|[^\w:]:|(?:^|\s)-[A-Za-z]|\w:///?)`
	absolute := regexp.MustCompile(before + `(?:(/[^/\s:,;"'}]+)|[A-Za-z]:(?:\\|/(?:[^/]|$))|\\\\\w)`)
	return find(file, place{}, func(at place, said string) bool {
		if slices.Contains(textKeys, at.key) || strings.HasPrefix(at.path, ".filter.descriptions.") {
			return false
		}
		for _, folder := range ownFolders {
			if len(folder) > 1 && (strings.Contains(said+"/", ":"+folder+"/") || strings.Contains(said, ":"+folder+":")) {
				return true
			}
		}
		for _, found := range absolute.FindAllStringSubmatch(said, -1) {
			if isMachines(found[1], slices.Contains(pathKeys, at.key) && strings.HasPrefix(said, "/")) {
				return true
			}
		}
		return false
	})
}

// isMachines judges a path by its first folder, which is "" for one of Windows. An
// argument such as /api/v1 is a path only if that folder is there.
func isMachines(first string, isPath bool) bool {
	if first == "/dev" {
		return false // /dev/stderr is everywhere
	}
	_, missing := os.Stat(first)
	return first == "" || isPath || missing == nil || slices.Contains([]string{"/home", "/Users", "/Volumes", "/mnt", "/opt", "/tmp"}, first)
}

// NamedSecrets returns the places in a client's file where a key such as clientSecret
// has a literal value. Env and headers are left to the check of each entry.
func NamedSecrets(file jsonrpc.Value) []string {
	isSecret := regexp.MustCompile(`(?i)(secret|token|password|api.?key)$`)
	placeholder := regexp.MustCompile(`^$|\$\{.+\}|^\$[A-Z_][A-Z\d_]*$`)
	inEntry := regexp.MustCompile(`.\.(env|headers)\.[^.]+$`)
	paths := find(file, place{}, func(at place, said string) bool {
		return isSecret.MatchString(at.key) && !inEntry.MatchString(at.path) && !placeholder.MatchString(said)
	})
	for i, input := range slices.Collect(file.Get("inputs").Elements()) { // VS Code's prompts
		if said, _ := input.Get("default").Text(); said != "" && string(input.Get("password")) == "true" {
			paths = append(paths, fmt.Sprintf("inputs[%d].default", i))
		}
	}
	return paths
}
