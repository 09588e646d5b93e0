// This file guarantees that an entry's relay is read in the folder, and with the variables, that its client gives it.

package config

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/secret"
)

// launch is where, and with which further variables, a client starts the relay. The zero
// value is this process's own.
type launch struct {
	dir     string
	env     map[string]string
	failure error             // why the client's entry could not be filled in
	hide    func(*secret.Set) // adds the values that it was filled with
	policy  *Config           // if not nil, it stands in for the file of --config
	Depth   int               // how many entries have been read to get here
}

func (l launch) lookup(name string) (string, bool) {
	if value, isSet := l.env[name]; isSet {
		return value, true
	}
	return os.LookupEnv(name)
}

// assignments returns variables as NAME=value.
func assignments(env map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

// folderOf returns where the child starts, or "" for the current folder.
func (l launch) folderOf(u Upstream) string { return startFolder(l.dir, startFolder(u.dir, u.Cwd)) }

// expandOpenly fills a template whose values are no secrets, or are noted elsewhere.
func (l launch) expandOpenly(template, label string) (string, error) {
	return resolver{l, new(secret.Set)}.expand(template, label)
}

// environ returns the relay's environment, but for the withheld variables.
func (l launch) environ(withheld ...string) (pairs []string) {
	for _, pair := range append(os.Environ(), assignments(l.env)...) {
		name, value, _ := strings.Cut(pair, "=")
		if current, _ := l.lookup(name); value == current && !slices.Contains(withheld, name) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// HideFilled adds to secrets what an entry was filled with. Its relay would not know those
// values, so pins must not be compared by them.
func (c *Config) HideFilled(secrets *secret.Set) {
	if c.launch.hide != nil {
		c.launch.hide(secrets)
	}
}
