//go:build !minimal

package match

import (
	"strings"
	"testing"
)

func TestAMistypedExcludeIsAFailureAndAPrecautionIsNot(t *testing.T) {
	catalog := list{"delete_repo", "get_config", "run_batch", "removeLabel", "list-updates", "write_file", "drop_table", "send"}
	exact := func(name string) Rules { return Rules{Exclude: list{name}} }
	glob := func(pattern string) Rules { return Rules{ExcludeGlob: list{pattern}} }
	for _, test := range []struct {
		rules Rules
		meant string // "" for a precaution
	}{
		{exact("delte_repo"), "delete_repo"},
		{exact("delete_reppo"), "delete_repo"},
		{exact("delete_rep"), "delete_repo"},
		{exact("delete_repo_"), "delete_repo"},
		{exact("edlete_repo"), "delete_repo"},
		{exact("delate_repo"), "delete_repo"},
		{exact("delete_repa"), "delete_repo"},
		{exact("mcp__git__Delte-Repo"), "delete_repo"},
		{exact("sendd"), "send"},
		{glob("*delte*"), "delete_repo"},
		{glob("deleet_*"), "delete_repo"},
		{glob("*remvoe*"), "removeLabel"},
		{glob("*writte*"), "write_file"},
		{glob("*_udpates"), "list-updates"},
		{Rules{ExcludeRegex: list{"^(purge|delte)"}}, "delete_repo"},
		{exact("set_config"), ""},
		{exact("gem_config"), ""},
		{exact("delte_rpo"), ""},
		{exact("sned"), ""},
		{exact("update"), ""},
		{exact("delete"), ""},
		{glob("*patch*"), ""},
		{glob("*delate*"), ""},
		{glob("*drops*"), ""},
		{glob("delete_repo_*"), ""},
		{Rules{Exclude: list{"delte_repo", "delete_repo"}}, ""},
		{Rules{Include: list{"send", "delte_repo"}}, ""},
	} {
		report := apply(t, Policy{Rules: test.rules}, catalog...)
		switch {
		case test.meant == "":
			if report.Err != nil || len(report.Warnings) != 1 {
				t.Errorf("%+v: want one warning, got %v and %q", test.rules, report.Err, report.Warnings)
			}
		case report.Err == nil || !strings.Contains(report.Err.Error(), `one slip from "`+test.meant+`"`):
			t.Errorf("%+v: got %v, want a slip from %s", test.rules, report.Err, test.meant)
		}
		excused := Policy{Rules: test.rules, MayMatchNothing: list{report.Counts[0].Rule}}
		if err := apply(t, excused, catalog...).Err; err != nil {
			t.Errorf("%+v is excused, but: %v", test.rules, err)
		}
	}
}
