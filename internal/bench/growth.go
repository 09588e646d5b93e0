package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// growth is a policy of which one part has the size n.
type growth struct {
	name  string
	setUp func(n int) policy
}

// policy is the members of a config's "filter", its other members, and flags, for a server of so many tools.
type policy struct {
	filter, tests, others string
	flags                 []string
	tools                 int
}

func joined(format string, count int) string { return strings.Join(numbered(format, count), ",") }

// forEachTool leaves out every tenth number, whose tool is no get_.
func forEachTool(format string, count int) (all []string) {
	for i, item := range numbered(format, count) {
		if i%10 != 9 {
			all = append(all, item)
		}
	}
	return all
}

func growths() []growth {
	rules := func(list ...string) policy { return policy{filter: `"arguments":[` + strings.Join(list, ",") + "]"} }
	onWide := func(conditions string) string { return `{"tools":["get_3"],` + conditions + "}" }
	list := func(kind, format string, n int) string {
		return onWide(`"` + kind + `":{"path":[` + joined(format, n) + "]}")
	}
	oneList := func(kind, format string) func(int) policy {
		return func(n int) policy { return rules(list(kind, format, n)) }
	}
	manyRules := func(conditions string) func(int) policy {
		return func(n int) policy {
			p := rules(joined(onWide(conditions), n))
			p.tests = `{"tool":"get_3","arguments":{"path":"/.env"},"expect":"refused","argument":"path"}`
			return p
		}
	}
	ruleForEach := func(n int) policy {
		p := rules(forEachTool(`{"tools":["get_%d"],"allow":{"key":["k"]}}`, n)...)
		p.tools = n
		return p
	}
	return []growth{
		{"prefixes", oneList("under", `"docs/%d"`)},
		{"prefixes in two lists", func(n int) policy {
			return rules(list("under", `"a/%d"`, n), strings.Replace(list("under", `"b/%d"`, n), `"b/0"`, `"a/`+strconv.Itoa(n-1)+`"`, 1))
		}},
		{"like patterns", oneList("like", `"docs/%d/*.md"`)},
		{"deny patterns", oneList("deny", `"*.key%d"`)},
		{"allowed values", oneList("allow", `"v%d"`)},
		{"under rules on one tool", manyRules(`"under":{"path":["d%d","docs"]}`)},
		{"allow rules on one tool", manyRules(`"allow":{"path":["d%d","docs"]}`)},
		{"glob rules on one tool", manyRules(`"deny":{"*path*":[".env","k%d"]}`)},
		{"tools with a rule each", ruleForEach},
		{"tools with a flag each", func(n int) policy {
			return policy{flags: forEachTool("--allow-arg=get_%d:key=k", n), tools: n}
		}},
		{"flags on one argument", func(n int) policy { return policy{flags: numbered("--arg-under=get_3:path=d%d", n)} }},
		{"tools with a rule and a test each", func(n int) policy {
			p := ruleForEach(n)
			p.tests = strings.Join(forEachTool(`{"tool":"get_%d","arguments":{"key":"x"},"expect":"refused","argument":"key"}`, n), ",")
			return p
		}},
		{"tools with a description each", func(n int) policy {
			return policy{filter: `"descriptions":{` + strings.Join(forEachTool(`"get_%d":"Gets."`, n), ",") + "}", tools: n}
		}},
		{"tools with an exclude and a test each", func(n int) policy {
			tests := forEachTool(`{"tool":"get_%d","expect":"hidden"}`, n)
			return policy{filter: `"exclude":[` + strings.Join(forEachTool(`"get_%d"`, n), ",") + "]", tests: strings.Join(tests, ","), tools: n}
		}},
		{"unmatched excludes", func(n int) policy {
			return policy{filter: `"exclude":[` + joined(`"other_%d"`, n) + "]", others: `,"mayMatchNothing":[` + joined(`"exclude:other_%d"`, n) + "]"}
		}},
	}
}

const few, many = 600, 6000

// reportGrowth times whole processes, each with a policy and then with one of ten times the size.
func (c contenders) reportGrowth(dir string) {
	isPicked := func(name string) bool { return regexp.MustCompile(*only).MatchString("Ten times the " + name) }
	picked := slices.DeleteFunc(growths(), func(g growth) bool { return !isPicked(g.name) })
	if len(picked) > 0 {
		fmt.Println()
		printRow([]string{"Ten times the (600; 6,000)", "proxy, to its first list", "list", "check"})
		printRow(slices.Repeat([]string{"---"}, 4))
	}
	for _, g := range picked {
		small, large := c.commands(dir, g.setUp(few)), c.commands(dir, g.setUp(many))
		cells := []string{g.name}
		for i := range small {
			cells = append(cells, compare(small[i], large[i]))
		}
		printRow(cells)
	}
	if isPicked("servers") {
		initFew, checkFew := c.project(dir, 20)
		initMany, checkMany := c.project(dir, 200)
		fmt.Printf("\nTen times the servers (20; 200): init %s; check %s\n", compare(initFew, initMany), compare(checkFew, checkMany))
	}
}

// compare runs two functions in turn.
func compare(first, second func()) string {
	var firsts, seconds []float64
	for range *rounds {
		firsts, seconds = append(firsts, 1e3*timed(1, first)), append(seconds, 1e3*timed(1, second))
	}
	return fmt.Sprintf("%.0f ms; %.0f ms; %s ×", median(firsts), median(seconds), ratio(seconds, firsts))
}

// commands returns runs of proxy, list and check.
func (c contenders) commands(dir string, p policy) []func() {
	folder, err := os.MkdirTemp(dir, "")
	check(err)
	if p.tests == "" {
		p.tests = `{"tool":"get_0","expect":"allowed"}`
	}
	config := filepath.Join(folder, "policy.json")
	check(os.WriteFile(config, []byte(`{"filter":{`+p.filter+`},"tests":[`+p.tests+"]"+p.others+"}"), 0o600))
	args := slices.Concat([]string{"--config", config}, p.flags, []string{"--", c.server, strconv.Itoa(max(p.tools, 100))})
	return []func(){
		func() { connect(slices.Concat([]string{c.relay, "proxy"}, args)).close() },
		func() { c.runIn(folder, append([]string{"list"}, args...)...) },
		func() { c.runIn(folder, append([]string{"check"}, args...)...) },
	}
}

// project returns runs of init, on a client's file that it has not seen, and of check.
func (c contenders) project(dir string, servers int) (adopt, verify func()) {
	folder := filepath.Join(dir, fmt.Sprint("project", servers))
	entries := strings.ReplaceAll(joined(`"s%d":{"command":SERVER,"args":["10"]}`, servers), "SERVER", strconv.Quote(c.server))
	adopt = func() {
		check(os.RemoveAll(folder))
		check(os.MkdirAll(filepath.Join(folder, ".git"), 0o700))
		check(os.WriteFile(filepath.Join(folder, ".mcp.json"), []byte(`{"mcpServers":{`+entries+"}}"), 0o600))
		c.runIn(folder, "init")
	}
	return adopt, func() { c.runIn(folder, "check") }
}

// runIn ends the benchmark if the command fails.
func (c contenders) runIn(folder string, args ...string) {
	cmd := exec.Command(c.relay, args...)
	cmd.Dir = folder
	if out, err := cmd.CombinedOutput(); err != nil {
		check(fmt.Errorf("%w: %.2000s", err, out))
	}
}
