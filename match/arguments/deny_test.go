package arguments

import "testing"

func TestAnExceptionIsNotForWhereALinkLeads(t *testing.T) {
	c := Condition{Kind: Deny, Name: "path", Patterns: []string{".env*", "vault", "!.env.example"}}
	if err := c.Compile(); err != nil {
		t.Fatal(err)
	}
	for _, row := range []struct {
		value, lead string
		want        Problem
	}{
		{".env.example", ".env", Denied},
		{"notes", ".env.example", Denied},
		{"linked/.env.example", "vault/.env.example", Denied},
		{"linked/.env.example", "app/.env.example", ""},
	} {
		lookup := func(string, bool) ([]string, error) { return []string{row.lead}, nil }
		if got := c.judgeLinks(row.value, new(node), lookup); got != row.want {
			t.Errorf("%s, which leads to %s: got %q, want %q", row.value, row.lead, got, row.want)
		}
	}
}
