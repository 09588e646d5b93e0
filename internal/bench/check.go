package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const checkFigure = "check --offline on 100 tests of 100 pinned tools"

// reportCheck times the whole process. A test that fails ends the benchmark.
func (c contenders) reportCheck(dir string) {
	if !regexp.MustCompile(*only).MatchString(checkFigure) {
		return
	}
	tests := slices.Concat(
		numbered(`{"tool":"get_%d0","arguments":{"key":"k-1234"},"expect":"allowed"}`, 10)[1:],
		numbered(`{"tool":"get_3","arguments":{"key":"k-1234","path":"docs/%d.md"},"expect":"allowed"}`, 21),
		numbered(`{"tool":"get_3","arguments":{"path":"${configDir}/../%d.md"},"expect":"refused","argument":"path"}`, 60),
		numbered(`{"tool":"delete_%d9","expect":"hidden"}`, 10),
	)
	config := filepath.Join(dir, "tests.json")
	check(os.WriteFile(config, []byte(`{"pins":"pins.json","tests":[`+strings.Join(tests, ",")+"]}"), 0o600))
	run := func(words ...string) {
		c.runIn(dir, slices.Concat(words, proxyWithRules()[1:], threeRules, []string{"--config", config, "--", c.server, "100"})...)
	}
	run("pin")
	fmt.Printf("\n%s takes %.1f ms; the limit is 50 ms.\n", checkFigure, 1e3*timed(*rounds, func() { run("check", "--offline") }))
}
