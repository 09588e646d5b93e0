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
	depth   int               // how many entries have been read to get here
}

func (l launch) lookup(name string) (string, bool) {
	if value, isSet := l.env[name]; isSet {
		return value, true
	}
	return os.LookupEnv(name)
}

// added returns the further variables, as NAME=value.
func (l launch) added() (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(l.env)) {
		pairs = append(pairs, name+"="+l.env[name])
	}
	return pairs
}

// environ returns the relay's environment, but for the withheld variables.
func (l launch) environ(withheld ...string) (pairs []string) {
	for _, pair := range append(os.Environ(), l.added()...) {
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
