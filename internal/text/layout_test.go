//go:build !minimal

package text

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func nested(depth int, inner string) string {
	return strings.Repeat(`{"a":[`, depth/2) + inner + strings.Repeat("]}", depth/2)
}

func TestJSONIsLaidOutAsTheLibraryDoes(t *testing.T) {
	for _, compact := range []string{
		`1`, `"a"`, `{}`, `[[],{},[{}]]`, `{"a:b":"{[,\"\\","c":[1,null,{"d":true}]}`, nested(maxIndented, "1,2"),
	} {
		var want bytes.Buffer
		if err := json.Indent(&want, []byte(compact+"\n"), "", "  "); err != nil {
			t.Fatal(err)
		}
		if got, err := JSON(json.RawMessage(compact)); string(got) != want.String() {
			t.Errorf("got %s (%v), want %s", got, err, &want)
		}
	}
}

func TestDeepJSONStaysSmallAndWhole(t *testing.T) {
	compact := nested(300, strings.Repeat("1,", 10_000)+"1")
	got, err := JSON(json.RawMessage(compact))
	if err != nil || len(got) > 2*len(compact) {
		t.Errorf("%d bytes became %d (%v)", len(compact), len(got), err)
	}
	var back bytes.Buffer
	if err := json.Compact(&back, got); err != nil || back.String() != compact {
		t.Errorf("it is another value: %v", err)
	}
}
