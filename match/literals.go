package match

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// screen returns a quick test of whether a loosened name has the literal text that
// re needs. Package regexp has no such shortcut for a pattern that ignores case.
func screen(re *regexp.Regexp) func(loose string) bool {
	parsed, _ := syntax.Parse(re.String(), syntax.Perl) // it has compiled
	return literalsOf(parsed).areIn
}

// literals is the text that a match must hold.
type literals struct {
	all     []string
	choices [][]literals // one of each
}

func literalsOf(re *syntax.Regexp) (l literals) {
	switch {
	case re.Op == syntax.OpLiteral:
		l.all = []string{loosen(string(re.Rune))}
	case re.Op == syntax.OpAlternate:
		var choice []literals
		for _, sub := range re.Sub {
			choice = append(choice, literalsOf(sub))
		}
		l.choices = [][]literals{choice}
	case re.Op == syntax.OpConcat, re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		for _, sub := range re.Sub {
			part := literalsOf(sub)
			l.all = append(l.all, part.all...)
			l.choices = append(l.choices, part.choices...)
		}
	}
	return l
}

func (l literals) areIn(name string) bool {
	for _, literal := range l.all {
		if !strings.Contains(name, literal) {
			return false
		}
	}
	for _, choice := range l.choices {
		if !slices.ContainsFunc(choice, func(one literals) bool { return one.areIn(name) }) {
			return false
		}
	}
	return true
}
