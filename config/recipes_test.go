//go:build !minimal

package config

import (
	"path/filepath"
	"testing"
)

// A recipe replaces the config that init wrote, and must not turn its pins off.
func TestEachRecipeNamesThePinsThatInitWrites(t *testing.T) {
	for _, name := range []string{"browser", "files", "git", "github"} {
		c, err := Load("../examples/" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		if want, _ := filepath.Abs("../examples/" + name + ".pins.json"); c.Pins != want {
			t.Errorf("%s has the pins %q, want %q", name, c.Pins, want)
		}
	}
}
