package cli

import (
	"flag"
	"strings"
)

// initFlags are the flags that only init has.
type initFlags struct {
	out, name, used                   string
	force, freeze, all, pin, portable bool
	plain                             []string
}

func (f *initFlags) newSet() *flag.FlagSet {
	set := newFlagSet("init")
	set.StringVar(&f.out, "out", "", "")
	set.StringVar(&f.name, "name", "", "")
	set.StringVar(&f.used, "used", "", "")
	set.BoolVar(&f.force, "force", false, "")
	set.BoolVar(&f.freeze, "freeze", false, "")
	set.BoolVar(&f.all, "all", false, "")
	set.BoolVar(&f.pin, "pin", false, "")
	set.BoolVar(&f.portable, "portable", false, "")
	set.Func("plain", "", func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			f.plain = append(f.plain, strings.TrimSpace(name))
		}
		return nil
	})
	return set
}
