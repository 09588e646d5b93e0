//go:build !minimal

package match

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

type list = []string

func apply(t *testing.T, policy Policy, definitions ...string) Report {
	t.Helper()
	filter, err := Compile(policy)
	if err != nil {
		t.Fatal(err)
	}
	var tools []Tool
	for _, definition := range definitions {
		if definition[0] != '{' {
			definition = `{"name":` + string(jsonrpc.Quote(definition)) + `}`
		}
		tool, err := ParseTool(jsonrpc.Value(definition))
		if err != nil {
			t.Fatal(err)
		}
		tools = append(tools, tool)
	}
	return filter.Apply(tools)
}

func kept(report Report) (names list) {
	for _, v := range report.Verdicts {
		if v.Kept {
			names = append(names, v.Name)
		}
	}
	return names
}

func TestRules(t *testing.T) {
	catalog := list{"get_repo", "Get_User", "repo/delete", "a.c", "abc", "aéc", "[x]", "two\nlines"}
	for _, test := range []struct {
		rules Rules
		want  list
	}{
		{Rules{}, catalog},
		{Rules{Include: list{" get_repo ", "get_user", "get"}}, list{"get_repo"}},
		{Rules{Include: list{"GET_USER"}, IncludeGlob: list{"A.?"}, IncludeRegex: list{"X"}, IgnoreCase: true}, list{"Get_User", "a.c", "[x]"}},
		{Rules{IncludeGlob: list{"*delete*", "two*"}}, list{"repo/delete", "two\nlines"}},
		{Rules{IncludeGlob: list{"a?c"}}, list{"a.c", "abc", "aéc"}},
		{Rules{IncludeGlob: list{"[x]", "repo", `a\*`}}, list{"[x]"}},
		{Rules{IncludeRegex: list{"repo"}}, list{"get_repo", "repo/delete"}},
		{Rules{IncludeRegex: list{"/^get_/giu"}}, list{"get_repo", "Get_User"}},
		{Rules{IncludeRegex: list{"/^lines/m"}}, list{"two\nlines"}},
		{Rules{IncludeRegex: list{"/o.l/s", "repo/delete"}}, list{"repo/delete", "two\nlines"}},
		{Rules{Include: list{"abc", "a.c"}, ExcludeGlob: list{"ab*"}, Exclude: list{}}, list{"a.c"}},
		{Rules{Include: list{}, IncludeGlob: list{"abc"}}, list{"abc"}},
	} {
		if diff := cmp.Diff(test.want, kept(apply(t, Policy{Rules: test.rules}, catalog...))); diff != "" {
			t.Errorf("%+v:\n%s", test.rules, diff)
		}
	}
}

func TestReadOnlyNeedsALiteralTrue(t *testing.T) {
	report := apply(t, Policy{Rules: Rules{ReadOnly: true}},
		`{"name":"hint","annotations":{"readOnlyHint":true}}`,
		`{"name":"meta","_meta":{"readOnly":true}}`,
		`{"name":"string","annotations":{"readOnlyHint":"true"}}`,
		`{"name":"case","annotations":{"readonlyhint":true}}`,
		`{"name":"twice","annotations":{"readOnlyHint":true,"readOnlyHint":false}}`,
		`{"name":"merged","annotations":{"readOnlyHint":true},"annotations":{}}`,
		`{"name":"double","annotations":{"readOnlyHint":true}}`, "double")
	if diff := cmp.Diff(list{"hint", "meta"}, kept(report)); diff != "" {
		t.Error(diff)
	}
}

func TestEveryMatchIsCountedAndExplained(t *testing.T) {
	report := apply(t, Policy{Rules: Rules{IncludeGlob: list{"docs_*", "*_delete"}, Exclude: list{"docs_delete", "user_remov"}}},
		"docs_read", "docs_delete", "user_remove")
	want := Report{
		Verdicts: []Verdict{
			{Kept: true, IncludedBy: list{"includeGlob:docs_*"}, Rule: "includeGlob:docs_*"},
			{IncludedBy: list{"includeGlob:docs_*", "includeGlob:*_delete"}, ExcludedBy: list{"exclude:docs_delete"}, Rule: "exclude:docs_delete"},
			{Rule: "notIncluded"},
		},
		Counts:   []Count{{"includeGlob:docs_*", 2}, {"includeGlob:*_delete", 1}, {"exclude:docs_delete", 1}, {"exclude:user_remov", 0}},
		Warnings: list{`rule exclude:user_remov matches no tool; the nearest name is "user_remove"`},
	}
	want.Mistakes = want.Warnings
	if diff := cmp.Diff(want, report, cmp.Comparer(func(Tool, Tool) bool { return true })); diff != "" {
		t.Error(diff)
	}
}

func TestPolicyRefusals(t *testing.T) {
	for _, test := range []struct {
		policy Policy
		want   string // "" for no error
	}{
		{Policy{Rules: Rules{Include: list{"none"}}}, "no tools are kept"},
		{Policy{Rules: Rules{Include: list{"none"}}, AllowEmpty: true}, ""},
		{Policy{Rules: Rules{Exclude: list{"none"}}}, ""},
		{Policy{Rules: Rules{Exclude: list{"none"}}, Strict: true}, "strict: rule exclude:none matches no tool"},
		{Policy{Rules: Rules{Exclude: list{"get_env"}}}, `meant for "get-env"`},
		{Policy{Rules: Rules{Exclude: list{"Drop_Table"}}}, `meant for "drop_table"`},
		{Policy{Rules: Rules{ExcludeGlob: list{"mcp__db__drop-*"}}}, `meant for "drop_table"`},
		{Policy{Rules: Rules{ExcludeRegex: list{"^GET_ENV$"}}}, `meant for "get-env"`},
		{Policy{Rules: Rules{Exclude: list{"other, drop_table"}}}, `meant for "drop_table"`},
		{Policy{Rules: Rules{Exclude: list{"get_env", "get-env"}}}, ""},
	} {
		err := apply(t, test.policy, "get-env", "drop_table").Err
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want %q", test.policy, err, test.want)
		}
	}
}

func TestAMistakeNeverCompiles(t *testing.T) {
	for want, rules := range map[string]Rules{
		"excludeRegex:( does not compile":            {ExcludeRegex: list{"("}},
		"lookarounds and backreferences":             {IncludeRegex: list{"^(?!delete)"}},
		"write an include rule and an exclude rule":  {IncludeRegex: list{`(a)\1`}},
		"unknown flag 'x'":                           {ExcludeRegex: list{"/a/x"}},
		"includeRegex has an empty pattern":          {IncludeRegex: list{"//i"}},
		"excludeGlob has an empty pattern":           {ExcludeGlob: list{"a", " "}},
		"exclude:delete_* is an exact name, but has": {Exclude: list{"delete_*"}},
		"present but empty":                          {IncludeGlob: list{}, Exclude: list{"a"}},
	} {
		if _, err := Compile(Policy{Rules: rules}); err == nil || !strings.Contains(text.Sentence(err), want) {
			t.Errorf("%+v: got %v, want %q", rules, err, want)
		}
	}
}
