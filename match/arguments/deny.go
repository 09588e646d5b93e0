// This file guarantees that a deny pattern refuses a value in which its words stand side by side,
// and one that it would match as a line of .gitignore, at any depth and in any case.

package arguments

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// denial is the compiled patterns of one Deny.
type denial struct {
	onWords, onPath []*regexp.Regexp
	atFolders       []*regexp.Regexp // for a path that ends at a pattern's folder
	hasPhrase       bool             // a step up could part its words, as in .github/x/../workflows
	Exceptions      []string         // the names that a ! excuses
	fault           error            // why a pattern could not be compiled
}

const maxAlternatives = 1000

// compileDeny makes the condition's denial.
func (c *Condition) compileDeny() error {
	var spellings []string
	for _, written := range c.Patterns {
		choices := alternatives(written)
		isBackup := strings.Contains(written, "*") && strings.ContainsAny(lastName(written), "~#") // as *~ is
		switch {
		case written == "":
			return faultIn(written, "is empty")
		case hasBrokenStars(strings.FieldsFunc(written, func(r rune) bool { return strings.ContainsRune(`/\{},|`, r) })):
			return faultIn(written, brokenStars)
		case phraseOf(written) == nil && !isBackup:
			return faultIn(written, "has no word")
		case len(choices) > maxAlternatives+len(written):
			return faultIn(written, "has over 1,000 alternatives")
		}
		spellings = append(spellings, choices...)
	}
	var plain, negated []string
	for _, pattern := range distinct(spellings) {
		if strings.HasPrefix(pattern, "!") {
			negated = append(negated, pattern)
		} else {
			plain = append(plain, pattern)
			c.add(pattern)
		}
	}
	for _, pattern := range negated {
		if name := pattern[1:]; !strings.ContainsAny(name, "/*?[") && c.refuses(name, false) {
			c.Exceptions = append(c.Exceptions, name)
		} else {
			c.FailedExceptions = append(c.FailedExceptions, pattern)
		}
	}
	// Where it excuses nothing, a pattern with a ! is a plain one. A pattern as a whole is a phrase too.
	for _, pattern := range distinct(slices.Concat(plain, negated, c.Patterns, c.resolved(plain)))[len(plain):] {
		c.add(pattern)
	}
	return c.fault
}

const classSource = `\[[!^]?\]?(\[:\w+:\]|[^]/])*\]`

var (
	class  = text.Pattern(classSource)
	braces = text.Pattern(`\{[^{}]*,[^{}]*\}`)
	bar    = text.Pattern(`(\S)\|+(\S)`)

	// Literal makes a folder's name stand for itself in a pattern of Deny.
	Literal = strings.NewReplacer("[", "[[]", "?", "[?]", "{", "[{]", "}", "[}]", ",", "[,]", "|", "[|]").Replace

	// Within a class, these marks part no alternatives.
	inClass = strings.NewReplacer("{", `\x7b`, "}", `\x7d`, ",", `\x2c`, "|", `\x7c`).Replace
)

// alternatives expands {a,b}, and splits a pattern at each comma, and at each | with no space beside
// it. It stops once braces have added more than maxAlternatives.
func alternatives(written string) (all []string) {
	visible := strings.Join(strings.FieldsFunc(strings.ReplaceAll(written, `\`, "/"), text.Invisible), "")
	var expand func(pattern string)
	expand = func(pattern string) {
		if at := braces().FindStringIndex(pattern); at != nil {
			for choice := range strings.SplitSeq(pattern[at[0]+1:at[1]-1], ",") {
				if len(all) <= maxAlternatives+len(written) {
					expand(pattern[:at[0]] + choice + pattern[at[1]:])
				}
			}
			return
		}
		// One pass leaves the bar after an alternative of one letter.
		for choice := range strings.SplitSeq(bar().ReplaceAllString(bar().ReplaceAllString(pattern, "$1,$2"), "$1,$2"), ",") {
			all = append(all, strings.TrimSpace(choice))
		}
	}
	visible = class().ReplaceAllStringFunc(visible, inClass)
	// The space in *.{env, pem} is not meant, and the one in rm{ -r, -f} is.
	for _, pattern := range distinct([]string{visible, strings.ReplaceAll(visible, ", ", ",")}) {
		expand(pattern)
	}
	return all
}

// add compiles one alternative.
func (d *denial) add(pattern string) {
	compile := func(list *[]*regexp.Regexp, flags string, segments []string, end string) {
		if len(segments) > 0 {
			re, err := regexp.Compile(flags + globSource(segments) + end)
			if err != nil {
				d.fault = faultIn(pattern, "is too long")
				return
			}
			*list = append(*list, re)
		}
	}
	const anyCase, segmentEnd = "(?i)", `[. ]*/` // Windows drops dots and spaces from the end of a name
	pattern = spellOut(pattern)
	words := phraseOf(pattern)
	compile(&d.onWords, "", words, "/")

	segments := segmentsOf(pattern, func(r rune) bool { return r == '/' })
	compile(&d.onPath, anyCase, segments, segmentEnd)
	d.hasPhrase = d.hasPhrase || isSeveral(words) || isSeveral(segments)
	if strings.ContainsAny(pattern, "?[") {
		compile(&d.onWords, anyCase, segments, "/")
	}
	if len(segments) == 0 || pattern[0] == '/' || strings.HasSuffix(segments[0], ":") {
		return // it is not relative
	}
	if segments[0] == "**" {
		segments = segments[1:]
	}
	for i := 1; i < len(segments) && strings.Trim(segments[i-1], "*") != ""; i++ {
		compile(&d.atFolders, anyCase, segments[:i], segmentEnd+"$")
	}
}

// phraseOf returns a pattern's words, or nil if they are only stars, which any value would meet.
func phraseOf(pattern string) []string {
	words := slices.DeleteFunc(wordsOf(pattern, "*"), isStepUp)
	if strings.Trim(strings.Join(words, ""), "*") == "" {
		return nil
	}
	return words
}

// isSeveral does not count a ** at either end, which says nothing, as the parts may stand anywhere.
func isSeveral(parts []string) bool {
	return strings.Contains(strings.TrimPrefix(strings.TrimSuffix(strings.Join(parts, "/"), "/**"), "**/"), "/")
}

// accentedSource is a letter with combining accents, or a Korean syllable in its parts.
const accentedSource = `\pL[\pM\x{1160}-\x{11ff}]+`

// someLetter stands in a value for a letter that has combining accents, and for an excused name.
const someLetter = "\u02ad"

var (
	accented = text.Pattern(accentedSource)
	globPart = text.Pattern(`(?s)` + classSource + `|` + accentedSource + `|.`)

	// spellOut writes ß and the ligatures as macOS reads them.
	spellOut = strings.NewReplacer("ß", "ss", "ẞ", "ss", "ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st").Replace
)

// globSource returns a regex for segments that stand side by side, each after a slash.
func globSource(segments []string) string {
	var source strings.Builder
	for _, segment := range segments {
		if segment == "**" {
			source.WriteString(`(/[^/]+)*`)
		} else {
			source.WriteString("/" + globPart().ReplaceAllStringFunc(segment, partSource))
		}
	}
	return source.String()
}

// partSource returns a regex for a wildcard, a class or one letter.
func partSource(part string) string {
	switch {
	case part == "*":
		return `[^/]*`
	case part == "?":
		return `[^/]`
	case len(part) == 1:
	case part[0] == '[':
		return classRegex(part)
	case utf8.RuneCountInString(part) > 1: // its one-letter form cannot be known without Unicode's tables
		return `(` + part + `|(?-i:[^\x00-\x7f]))`
	default:
		return `(` + part + `|` + someLetter + `)`
	}
	return regexp.QuoteMeta(part)
}

// classRegex reads a class as git does. One that is left open, such as [], is only text.
func classRegex(class string) string {
	source := class
	if members := class[2:]; class[1] == '!' || class[1] == '^' {
		if strings.IndexAny(members, "]-") == 0 {
			members = `\` + members
		}
		if members != strings.ToLower(members) {
			members += `|[A-Z]` // [!B] matches b, and so B in another case
		}
		source = `(?-i:[^/` + members + `)` // to ignore case here would refuse less
	}
	switch _, err := regexp.Compile(source); {
	case err != nil && strings.Contains(class, "-"):
		return `[^/]` // a range that runs backwards, such as [a-Z], must not deny nothing
	case err != nil:
		return regexp.QuoteMeta(class)
	case utf8.RuneCountInString(class) < len(class):
		return `(` + source + `|` + someLetter + `)`
	}
	return source
}

// refuses reports whether any reading of a value meets a pattern or, withFolders, ends at a
// pattern's folder, which could be moved away, written to and moved back.
func (d *denial) refuses(value string, withFolders bool) bool {
	for _, reading := range readingsOf(value) {
		words := wordsOf(reading, "")
		segments := segmentsOf(reading, isSeparator)
		switch {
		case d.hasPhrase && slices.ContainsFunc(words, isStepUp),
			matchesAny(d.onWords, slices.DeleteFunc(words, isStepUp)),
			matchesAny(d.onPath, segments),
			withFolders && matchesAny(d.atFolders, segments):
			return true
		}
	}
	return false
}

func matchesAny(patterns []*regexp.Regexp, segments []string) bool {
	path := strings.Join(slices.Concat([]string{""}, segments, []string{""}), "/")
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(path) })
}

// excuse takes an excused name off the end of a value, and leaves the rest to be judged.
func (d *denial) excuse(value string) string {
	if name := lastName(value); slices.Contains(d.Exceptions, name) {
		return strings.TrimSuffix(value, name) + someLetter
	}
	return value
}

func lastName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// readingsOf returns a value in each way that a server might read it.
func readingsOf(value string) []string {
	readings := []string{value}
	if !strings.ContainsFunc(value, func(r rune) bool { return r == '%' || r < ' ' || r > '~' }) {
		return readings
	}
	// A URL parser drops a tab before it decodes, so the tab may stand within an escape.
	readings = append(readings, percentDecode(value), percentDecode(strings.Map(dropUnseen, value)))
	for _, reading := range readings {
		readings = append(readings, strings.Map(dropUnseen, reading))
	}
	readings = distinct(readings)
	for _, reading := range readings {
		if utf8.RuneCountInString(reading) < len(reading) {
			readings = append(readings, spellOut(reading), accented().ReplaceAllString(spellOut(reading), someLetter))
		}
	}
	return distinct(readings)
}

// dropUnseen drops what a URL parser, a decoder or a file system might.
func dropUnseen(r rune) rune {
	isFormat := r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
	if isFormat || unicode.IsControl(r) || r == utf8.RuneError {
		return -1
	}
	return r
}

func isStepUp(word string) bool { return word == ".." }

// wordsOf returns a text's words in one case, without trailing dots, and its steps up. The
// marks count as letters.
func wordsOf(value, marks string) (words []string) {
	isBreak := func(r rune) bool { return !isInWord(r) && !strings.ContainsRune(marks, r) }
	for word := range strings.FieldsFuncSeq(strings.Map(asHostName, value), isBreak) {
		if !isStepUp(word) {
			word = strings.TrimRight(word, ".")
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

// segmentsOf returns a path's names, without . and .. among them.
func segmentsOf(path string, isSeparator func(rune) bool) []string {
	return slices.DeleteFunc(strings.FieldsFunc(path, isSeparator), func(name string) bool { return name == "." || isStepUp(name) })
}

// asHostName folds case, and reads full-width letters and dots as a URL parser does in a host.
func asHostName(r rune) rune {
	switch {
	case r == '\u3002' || r == '\uff61':
		return '.'
	case '\uff01' <= r && r <= '\uff5e':
		r += '!' - '\uff01'
	}
	return foldRune(r)
}
