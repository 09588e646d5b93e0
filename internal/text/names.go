//go:build !minimal

package text

import "strings"

// Without returns the names that are not among others, or nil.
func Without(names []string, others ...string) (rest []string) {
	isOther := Set(others)
	for _, name := range names {
		if !isOther[name] {
			rest = append(rest, name)
		}
	}
	return rest
}

// IsPlainName reports whether a tool's name can stand as it is in a rule on exact names.
func IsPlainName(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && !strings.ContainsAny(name, "*?")
}

// NameList joins names for a message of one line.
func NameList(names []string) string { return Shorten(strings.Join(names, ", "), 200) }
