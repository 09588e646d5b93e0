//go:build !minimal

package match

import (
	"strings"
	"testing"
)

func TestALikePatternTakesLittleMemory(t *testing.T) {
	const count = 200
	rules := rulesOf(t, everyTool(`"like":{"x":[`+commas(`"docs/%d/*.md"`, count)+`]}`))
	used := allocated(func() {
		if _, err := Compile(Policy{Rules: rules}); err != nil {
			t.Fatal(err)
		}
	})
	if used/count > 25_000 {
		t.Errorf("each takes %d bytes to compile", used/count)
	}
}

func TestRulesByNameAndByGlobCoverTheSameTools(t *testing.T) {
	tool := withX("Get_a", `{}`)
	for scope, isCovered := range map[string]bool{
		`"tools":["get_a"]`:                      true,
		`"tools":["GET_A","get_*"]`:              true,
		`"tools":["get_"]`:                       false,
		`"tools":["get_a"],"except":["get_b"]`:   true,
		`"tools":["*","get_a"],"except":["g*"]`:  false,
		`"tools":["*"],"except":["GET_a","*_a"]`: false,
		`"tools":["other"],"except":["get_a"]`:   false,
	} {
		// An exception of the second rule must not lift the first.
		rules := `{"ignoreCase":true,"arguments":[{"tools":["get_a"],"allow":{"x":["a","b"]}},{` + scope + `,"allow":{"x":["a"]}}]}`
		restriction := verdictOn(t, rules, tool).Restriction
		if restriction.Check([]byte(`{"x":"c"}`)) == nil || (restriction.Check([]byte(`{"x":"b"}`)) != nil) != isCovered {
			t.Errorf("%s should cover the tool: %t", scope, isCovered)
		}
	}
}

func TestTheFirstListOfPrefixesThatLeavesNoValueHidesTheTool(t *testing.T) {
	for lists, rule := range map[string]string{
		`"a","b" "b/c","d" "b"`:    "",
		`"C:/A" "c:\\a\\b" "c:/"`:  "",
		`"a","b" "ab" "a"`:         "under:t*:x",
		`"a","b" "A" "a"`:          "under:t*:x",
		`"a","b" "a","c" "b","c"`:  "under:t:x",
		`"a/b" "a" "a/c","a/b/.x"`: "",
	} {
		var rules []string
		for i, prefixes := range strings.Fields(lists) {
			rules = append(rules, `{"tools":["`+[]string{"*", "t*", "t"}[i]+`"],"under":{"x":[`+prefixes+`]}}`)
		}
		if v := verdictOn(t, `{"arguments":[`+strings.Join(rules, ",")+`]}`, withX("t", `{}`)); v.Rule != rule {
			t.Errorf("%s: hidden by %q, want %q", lists, v.Rule, rule)
		}
	}
}
