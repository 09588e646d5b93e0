//go:build !minimal

package app

import (
	"flag"
	"fmt"
	"strings"
)

// This file has what every command but proxy needs.

// Refused marks err, if there is one, as the policy's refusal.
func Refused(err error) error { return withCode(exitPolicy, err) }

// Usage makes err, if there is one, the user's to mend, whatever its mark.
func Usage(err error) error { return withCode(exitUsage, err) }

// Names defines a flag that takes names with commas between them, and may be repeated.
func Names(set *flag.FlagSet, name string, names *[]string) {
	set.Func(name, "", func(list string) error {
		for each := range strings.SplitSeq(list, ",") {
			*names = append(*names, strings.TrimSpace(each))
		}
		return nil
	})
}

// Warnf logs a warning.
func (a *App) Warnf(format string, args ...any) { a.Log("warning: " + fmt.Sprintf(format, args...)) }

// Named returns an App for one server among several. It has its own secrets.
func (a *App) Named(server string) *App { return &App{prefix: server + ": "} }
