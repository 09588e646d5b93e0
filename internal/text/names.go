//go:build !minimal

package text

import "strings"

// IsPlainName reports whether a tool's name can stand as it is in a rule on exact names.
func IsPlainName(name string) bool {
	return name != "" && name == strings.TrimSpace(name) && !strings.ContainsAny(name, "*?")
}
