// This file guarantees that a malformed condition is an error, and that a scalar passes a
// condition only with a type that the schema gives it.

// Package arguments narrows a tool by conditions on its arguments. One Restriction
// gives both the definition that the model is shown and the check that a call must
// pass, so the two cannot disagree. It does no I/O.
package arguments

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
)

// Kind is what a Condition asks of its argument. Its value is the key in a rule.
type Kind string

// The kinds.
const (
	Allow  Kind = "allow"
	Under  Kind = "under"
	Like   Kind = "like"
	Deny   Kind = "deny"
	Range  Kind = "range"
	Forbid Kind = "forbid"
)

// Condition is one demand on the arguments that one name reaches. It knows nothing of
// any other, and is immutable after Compile.
type Condition struct {
	Label    string // it names no value, since the audit log has it
	Kind     Kind
	Name     string // a top-level argument, a path with dots, or a glob
	List     string // the list of names that Name was written in
	Optional bool
	Values   []jsonrpc.Value // for Allow: strings, numbers and booleans; for Range: its two ends
	Prefixes []string        // for Under
	Patterns []string        // for Like and Deny
	OnDisk   bool            // each value must be an absolute path
	Disk     Disk            // if not nil, a value must also pass as the path that its symlinks lead to

	// FailedExceptions, set by Compile, are the patterns of a Deny that start with ! and excuse nothing.
	FailedExceptions []string

	glob    []string        // the parts of Name between its stars; nil if it has none
	scalars []scalar        // Values, and what their strings would be as other types
	allowed map[scalar]bool // true for those that were written so
	denial

	// An Under or a Like has a test for each prefix or pattern. Where a link leads, their real spellings count too.
	tests, realTests textTests
}

// Problem is how an argument fails a condition.
type Problem string

// The problems.
const (
	Missing    Problem = "missing"
	Outside    Problem = "outside"
	Denied     Problem = "denied"
	Forbidden  Problem = "forbidden"
	DotSegment Problem = "dotSegment"
	WrongType  Problem = "wrongType"
)

// Compile checks the condition, and makes it ready for use.
func (c *Condition) Compile() error {
	switch {
	case c.Name == "" || !utf8.ValidString(c.Name):
		return text.Error("names no argument", "look for an unset shell variable or a stray comma")
	case strings.Contains(c.Name, "*") && strings.Contains(c.Name, "."):
		return text.Error("has both * and . in a name", "a glob matches a key at any depth, so it needs no path")
	case c.Kind != Forbid && len(c.Values)+len(c.Prefixes)+len(c.Patterns) == 0:
		return text.Error("has an empty list", `to rule the argument out, use "forbid"`)
	case strings.Contains(c.Name, "*"):
		c.glob = strings.Split(loosen(c.Name), "*")
	}
	switch c.Kind {
	case Deny:
		return c.compileDeny()
	case Under, Like:
		return c.compileTests()
	}
	return c.compileValues()
}

func (c *Condition) compileTests() error {
	texts := slices.Concat(c.Prefixes, c.Patterns)
	for i, written := range slices.Concat(texts, c.resolved(texts)) {
		test, fault := compileText(c.Kind, written)
		isWritten := i < len(texts) // and not a real spelling
		switch {
		case fault != "" && isWritten:
			return faultIn(written, fault)
		case fault != "":
		case isWritten || c.OnDisk:
			c.tests.add(written, test)
		default:
			c.realTests.add(written, test)
		}
	}
	return nil
}

func faultIn(written, fault string) error {
	return text.Errorf("has %q, which %s", written, fault).
		WithHint("write it as calls do; in a file, it may start with ${configDir}/..; see docs/arguments.md")
}

func (c *Condition) compileValues() error {
	c.allowed = map[scalar]bool{}
	for _, written := range c.Values {
		value, ok := readScalar(written)
		if !ok || !isBare(written) {
			return text.Errorf("has the value %.40s", string(written)).WithHint("it takes strings, numbers and booleans")
		}
		// A flag or a variable gives only strings, so "7" is also 7 where a schema says so.
		other, ok := readScalar(jsonrpc.Value(value.text))
		if !ok || other.kind == tString || !isBare(jsonrpc.Value(value.text)) {
			other = value
		} else if c.Kind == Range {
			value = other
		}
		c.scalars = append(c.scalars, slices.Compact([]scalar{value, other})...)
		c.allowed[value] = true
		c.allowed[other] = c.allowed[other] || other == value
	}
	if c.Kind != Range {
		return nil
	}
	if len(c.scalars) != 2 || !c.isInRange(c.scalars[0]) {
		return text.Error("needs one range of two numbers, the smaller first", "write 1..5000, or in a file [1, 5000]")
	}
	return nil
}

// isBare reports whether v is valid JSON with no space around it.
func isBare(v jsonrpc.Value) bool { return json.Valid(v) && v[0] > ' ' && v[len(v)-1] > ' ' }

func (c *Condition) isInRange(value scalar) bool {
	return jsonrpc.AreOrdered(string(c.scalars[0].json()), string(value.json()), string(c.scalars[1].json()))
}

// MayBeAbsent reports whether the condition leaves alone a tool without its argument.
func (c *Condition) MayBeAbsent() bool { return !c.needsValue() || c.glob != nil }

func (c *Condition) needsValue() bool { return !c.Optional && c.Kind != Forbid && c.Kind != Deny }

// judge returns "" if a value passes where the schema is n. It does not look at the disk.
func (c *Condition) judge(value scalar, n *node) Problem {
	switch {
	case c.Kind == Allow && n.takes(value.kind):
		// A string stands for a number or a boolean only where the schema names that type.
		isWritten, isListed := c.allowed[value]
		isMeant := isWritten || n.names(value.kind)
		isOffered := n.enum == nil || n.enum[value] > 0
		return problemIf(!isListed || !isMeant || !isOffered, Outside)
	case c.Kind == Range && n.takes(value.kind&tNumber):
		return problemIf(!c.isInRange(value), Outside)
	case c.Kind == Allow, c.Kind == Range:
		return WrongType
	case value.kind != tString:
		// Numbers and booleans have too many spellings to deny, but a server turns 7 into "7".
		becomesText := value.kind&tNumber != 0 && n.names(tString)
		return problemIf(c.Kind != Deny || becomesText, WrongType)
	}
	return c.judgeText(value.text, n)
}

func (c *Condition) judgeText(value string, n *node) Problem {
	switch {
	case c.Kind == Deny:
		return problemIf(c.refuses(c.excuse(value), !n.isReadOnly), Denied)
	case c.Takes(value):
		return ""
	}
	return cmp.Or(problemIf(hasDotSegment(percentDecode(value)), DotSegment), Outside)
}

// Takes reports whether a text, as it stands, is under a prefix or like a pattern.
func (c *Condition) Takes(value string) bool { return c.tests.pass(value) }

// judgesText reports whether it is an Under, a Like or a Deny.
func (c *Condition) judgesText() bool { return c.Prefixes != nil || c.Patterns != nil }

func problemIf(fails bool, problem Problem) Problem {
	if fails {
		return problem
	}
	return ""
}

// loosen gives one spelling to the keys that some server reads alike: Go's parser folds
// case, others drop _ and -, and those in C stop at a NUL.
func loosen(key string) string {
	key, _, _ = strings.Cut(key, "\x00")
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return foldRune(r)
	}, key)
}

func foldRune(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }

// matchesKey is for a glob and a loosened key.
func (c *Condition) matchesKey(key string) bool {
	last := len(c.glob) - 1
	rest, ok := strings.CutPrefix(key, c.glob[0])
	for i := 1; ok && i < last; i++ {
		_, rest, ok = strings.Cut(rest, c.glob[i])
	}
	return ok && strings.HasSuffix(rest, c.glob[last])
}

// scalar is a string, number or boolean, in a form that equal values share.
type scalar struct {
	kind types
	text string
}

// readScalar gives false for null, an array and an object.
func readScalar(v jsonrpc.Value) (scalar, bool) {
	switch said, isString := v.Text(); {
	case isString:
		return scalar{tString, said}, true
	case len(v) == 0 || v.IsNull() || v.IsArray() || v.IsObject():
		return scalar{}, false
	case v[0] == 't' || v[0] == 'f':
		return scalar{tBoolean, string(v)}, true
	}
	canonical := jsonrpc.CanonicalNumber(string(v))
	if strings.Contains(canonical, ".") || strings.Contains(canonical, "e-") {
		return scalar{tFraction, canonical}, true
	}
	return scalar{tInteger, canonical}, true
}

func (s scalar) json() jsonrpc.Value {
	if s.kind == tString {
		return jsonrpc.Quote(s.text)
	}
	return jsonrpc.Value(s.text)
}

func array(elements []jsonrpc.Value) jsonrpc.Value {
	out := jsonrpc.Value("[")
	for _, element := range elements {
		out = append(text.Separate(out), element...)
	}
	return append(out, ']')
}
