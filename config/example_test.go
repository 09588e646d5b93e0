//go:build !minimal

package config_test

import (
	"flag"
	"fmt"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
)

func ExampleParse() {
	c, err := config.Parse(flag.NewFlagSet("list", flag.ContinueOnError),
		[]string{"--tools", "read_*,list_*", "--", "node", "server.mjs"})
	if err != nil {
		panic(err)
	}
	fmt.Println(c.Upstream.Command, c.Upstream.Args, c.Filter.IncludeGlob)
	// Output: node [server.mjs] [read_* list_*]
}
