package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const diffFigure = "diff on five servers"

// reportDiff times whole processes. A diff that finds something new ends the benchmark.
func (c contenders) reportDiff(dir string) {
	if !regexp.MustCompile(*only).MatchString(diffFigure) {
		return
	}
	verify, diff := c.tightened(dir, 60, 3)
	fmt.Printf("\n%s, with 300 pinned tools (check --offline; diff): %s\n", diffFigure, compare(verify, diff))
	_, manyTools := c.tightened(dir, 600, 3)
	fmt.Printf("Ten times the tools (300; 3,000): %s\n", compare(diff, manyTools))
	_, fewRules := c.tightened(dir, 60, 60)
	_, manyRules := c.tightened(dir, 60, 600)
	fmt.Printf("Ten times the rules (300; 3,000): %s\n", compare(fewRules, manyRules))
}

// tightened commits five servers, each with so many tools and rules, and then hides one more tool of each.
func (c contenders) tightened(dir string, tools, rules int) (verify, diff func()) {
	folder, err := os.MkdirTemp(dir, "")
	check(err)
	write := func(path, content string) { check(os.WriteFile(filepath.Join(folder, path), []byte(content), 0o600)) }
	git := func(args ...string) {
		check(exec.Command("git", append([]string{"-C", folder, "-c", "user.name=a", "-c", "user.email=a@a.example"}, args...)...).Run())
	}
	writePolicies := func(more string) {
		for _, name := range numbered("s%d", 5) {
			arguments := joined(`{"tools":["get_*"],"deny":{"key":["k%d"]}}`, rules)
			write(".mcp/"+name+".json", `{"pins":"`+name+`.pins.json","filter":{`+more+`"arguments":[`+arguments+"]}}")
		}
	}
	entries := joined(`"s%d":{"command":SERVER,"args":["`+strconv.Itoa(tools)+`"]}`, 5)
	write(".mcp.json", `{"mcpServers":{`+strings.ReplaceAll(entries, "SERVER", strconv.Quote(c.server))+"}}")
	git("init")
	c.runIn(folder, "init")
	writePolicies("")
	git("add", ".")
	git("commit", "--no-gpg-sign", "-m", "Add the policy")
	writePolicies(`"exclude":["get_0"],`)
	return func() { c.runIn(folder, "check", "--offline") }, func() { c.runIn(folder, "diff") }
}
