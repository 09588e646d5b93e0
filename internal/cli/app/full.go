//go:build !minimal

package app

import (
	"flag"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// This file has what every command but proxy needs.

// Refused marks err, if there is one, as the policy's refusal.
func Refused(err error) error { return WithCode(ExitPolicy, err) }

// Named returns an App for one server among several.
func (a *App) Named(server string) *App {
	return &App{Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr, Version: a.Version, log: a.log, prefix: server + ": "}
}

// PrintJSON writes v to stdout, indented.
func (a *App) PrintJSON(v any) error {
	encoded, err := text.JSON(v)
	if err == nil {
		_, err = a.Stdout.Write(encoded)
	}
	return err
}

// EveryValue defines a flag that keeps all its values, where flag.String keeps the last.
func EveryValue(set *flag.FlagSet, name string) *[]string {
	var values []string
	set.Func(name, "", func(value string) error {
		values = append(values, value)
		return nil
	})
	return &values
}

// Names defines a flag that takes names with commas between them, and may be repeated.
func Names(set *flag.FlagSet, name string, names *[]string) {
	set.Func(name, "", func(list string) error {
		for each := range strings.SplitSeq(list, ",") {
			*names = append(*names, strings.TrimSpace(each))
		}
		return nil
	})
}
