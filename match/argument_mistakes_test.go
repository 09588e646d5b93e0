//go:build !minimal

package match

import (
	"strings"
	"testing"
)

func TestAMistakenArgumentRuleNeverCompiles(t *testing.T) {
	for says, filters := range map[string]list{
		`no "tools"`:   {`{"arguments":[{"forbid":["x"]}]}`, `{"arguments":[{"tools":[],"forbid":["x"]}]}`, `{"arguments":[null]}`},
		"no condition": {`{"arguments":[{"tools":["*"]}]}`, everyTool(`"optional":["x"]`), everyTool(`"forbid":[]`)},
		"empty list": {
			`{"arguments":[]}`, `{"readOnlyExcept":[]}`,
			everyTool(`"allow":{"x":[]}`), everyTool(`"allow":{"x":null}`), everyTool(`"under":{"x":[]}`),
			everyTool(`"forbid":["x"],"allow":{}`), everyTool(`"forbid":["x"],"under":{}`), everyTool(`"forbid":["x"],"except":[]`),
			everyTool(`"allow":{"x":[1]},"forbid":[]`), everyTool(`"allow":{"x":[1]},"optional":[]`),
		},
		"empty pattern":     {`{"arguments":[{"tools":[""],"forbid":["x"]}]}`, `{"readOnlyExcept":[" "]}`},
		"names no argument": {everyTool(`"forbid":[""]`), everyTool(`"allow":{"":[1]}`)},
		"is empty":          {everyTool(`"under":{"x":["d",""]}`), everyTool(`"under":{"x":[null]}`)},
		"has the value":     {everyTool(`"allow":{"x":[null]}`), everyTool(`"allow":{"x":[["a"]]}`), everyTool(`"allow":{"x":[{}]}`)},
		"control character": {everyTool(`"under":{"x":["d\n"]}`)},
		"optional, but": {
			everyTool(`"allow":{"x":[1]},"optional":["X"]`), everyTool(`"forbid":["x"],"optional":["x"]`),
			everyTool(`"allow":{"x":[1]}`, `"allow":{"y":[1]},"optional":["x"]`),
		},
		". or .. segment": {
			everyTool(`"under":{"x":["."]}`), everyTool(`"under":{"x":["./d"]}`), everyTool(`"under":{"x":["d/../e"]}`),
			everyTool(`"under":{"x":["d\\.."]}`), everyTool(`"under":{"x":["https://d.example/%2e%2e"]}`),
		},
	} {
		for _, filter := range filters {
			if _, err := Compile(Policy{Rules: rulesOf(t, filter)}); err == nil || !strings.Contains(err.Error(), says) {
				t.Errorf("%s: got %v, want an error with %q", filter, err, says)
			}
		}
	}
}

func reviewed(t *testing.T, filter string, strict bool) Report {
	t.Helper()
	return apply(t, Policy{Rules: rulesOf(t, filter), Strict: strict, AllowEmpty: true},
		withSchema("write", `"properties":{"path":{},"mode":{"enum":["a","b"]}}`),
		withSchema("read", `"properties":{"depth":{"type":"integer"},"mode":{"enum":["c"]}}`))
}

func TestAMistakeThatWidensAccessRefusesTheCatalog(t *testing.T) {
	for filter, nearest := range map[string]string{
		`{"arguments":[{"tools":["wrte"],"allow":{"mode":["a"]}}]}`:            "write",
		`{"arguments":[{"tools":["WRITE"],"allow":{"mode":["a"]}}]}`:           "write",
		`{"arguments":[{"tools":["read","writ?s"],"forbid":["mode"]}]}`:        "write",
		`{"arguments":[{"tools":["read"],"forbid":["path"]}]}`:                 "",
		`{"ignoreCase":true,"arguments":[{"tools":["*"],"forbid":["Paths"]}]}`: "path",
		everyTool(`"forbid":["mode","paths"]`):                                 "path",
		everyTool(`"except":["write"],"forbid":["path"]`):                      "",
		everyTool(`"allow":{"mod":["a"]},"optional":["mod"]`):                  "mode",
		everyTool(`"under":{"pth":["a"]},"optional":["pth"]`):                  "path",
	} {
		err := reviewed(t, filter, false).Err
		if err == nil {
			t.Errorf("%s: got no error", filter)
			continue
		}
		if _, suggested, _ := strings.Cut(err.Error(), "the nearest name is "); strings.Trim(suggested, `"`) != nearest {
			t.Errorf("%s: got %v, want an error that suggests %q", filter, err, nearest)
		}
	}
}

func TestAMistakeThatOnlyNarrowsIsAWarning(t *testing.T) {
	for filter, says := range map[string]string{
		everyTool(`"allow":{"mode":["a","z"]}`):                   `rules out "z"`,
		everyTool(`"allow":{"depth":["1","deep"]}`):               `rules out "deep"`,
		everyTool(`"except":["read"],"allow":{"mode":["a","c"]}`): `rules out "c"`,
		everyTool(`"allow":{"mod":["a"]}`):                        `"mode"`,
		everyTool(`"except":["reed"],"forbid":["mode"]`):          `"read"`,
		`{"descriptions":{"wrte":"D"}}`:                           `"write"`,
		`{"readOnlyExcept":["wrte"]}`:                             `"write"`,
	} {
		report := reviewed(t, filter, false)
		if report.Err != nil || len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0], says) {
			t.Errorf("%s: got %v and %q, want one warning with %s", filter, report.Err, report.Warnings, says)
		}
		if reviewed(t, filter, true).Err == nil {
			t.Errorf("%s: strict accepts it", filter)
		}
	}
}

func TestSoundRulesPassStrict(t *testing.T) {
	for _, filter := range (list{
		everyTool(`"allow":{"mode":["a","c"]}`), // each value suits one tool
		everyTool(`"forbid":["path"]`),
		`{"exclude":["write"],"arguments":[{"tools":["write"],"forbid":["path"]}],"descriptions":{"write":"D"}}`,
		`{"ignoreCase":true,"readOnlyExcept":["W*"],"arguments":[{"tools":["WRITE"],"forbid":["path"]}]}`,
	}) {
		if err := reviewed(t, filter, true).Err; err != nil {
			t.Errorf("%s: %v", filter, err)
		}
	}
}
