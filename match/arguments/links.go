// This file guarantees that a value which passes as text is refused if its symlinks lead to a
// path that would not pass. The disk can only refuse more, and is seen only through a Lookup.

package arguments

import "strings"

// Lookup returns the paths that a value's symlinks lead to, or none if it meets no link. It fails
// if that cannot be known, or if isStrict and the value is no absolute path.
type Lookup = func(path string, isStrict bool) (leads []string, err error)

// Disk gives the Lookup for one call.
type Disk func() Lookup

// leadsOf is a Lookup that also reads a file URL.
func leadsOf(value string, isStrict bool, lookup Lookup) ([]string, error) {
	const scheme = "file://"
	if isStrict || !strings.HasPrefix(value, scheme+"/") {
		return lookup(value, isStrict)
	}
	leads, err := lookup(percentDecode(beforeQuery(value[len(scheme):])), false)
	for i := range leads {
		leads[i] = scheme + leads[i]
	}
	return leads, err
}

// resolved returns the real spellings of prefixes or patterns that lie under a link. Of a pattern,
// only the folder before its first wildcard is a path.
func (c *Condition) resolved(texts []string) (spellings []string) {
	if c.Disk == nil {
		return nil
	}
	lookup := c.Disk()
	for _, written := range texts {
		end := len(written)
		if wildcard := strings.IndexAny(written, wildcards[c.Kind]); wildcard >= 0 {
			end = max(0, strings.LastIndexAny(written[:wildcard], `/\`))
		}
		// What is no path on this disk has no other spelling.
		leads, _ := leadsOf(written[:end], false, lookup)
		for _, lead := range leads {
			if c.Kind == Deny {
				lead = Literal(lead)
			}
			spellings = append(spellings, lead+written[end:])
		}
	}
	return spellings
}

var wildcards = map[Kind]string{Like: "*", Deny: "*?["}

// judgeLinks returns "" if all that a value leads to passes where the schema is n.
func (c *Condition) judgeLinks(value string, n *node, lookup Lookup) Problem {
	leads, err := leadsOf(value, c.OnDisk, lookup)
	if err != nil {
		return Outside
	}
	if c.OnDisk && leads != nil && pathFault(value) != "" {
		return DotSegment
	}
	for _, lead := range leads {
		if c.Kind != Deny {
			if !c.Takes(lead) && !c.realTests.pass(lead) {
				return Outside
			}
			continue
		}
		// An exception is for the name that the call gives, and not for one behind a link.
		if lastName(lead) == lastName(value) {
			lead = c.excuse(lead)
		}
		if c.refuses(lead, !n.isReadOnly) {
			return Denied
		}
	}
	return ""
}

// judgeReadings holds a string that has passed as text to what else a server may make of it: a list
// with commas, and a path with links. It returns the problem, and words for the model.
func (w *walk) judgeReadings(c cursor, value string, n *node) (Problem, string) {
	parts := []string{value}
	isSplit := n.speaksOfCommas || w.last().argument.speaksOfCommas
	if isSplit && strings.Contains(value, ",") {
		for part := range strings.SplitSeq(value, ",") {
			part = strings.TrimSpace(part)
			if problem := c.judgeText(part, n); problem != "" {
				return problem, "; that holds for each part between commas"
			}
			parts = append(parts, part)
		}
	}
	if c.Disk == nil {
		return "", ""
	}
	if w.lookup == nil {
		w.lookup = c.Disk()
	}
	for _, part := range parts {
		if problem := c.judgeLinks(part, n, w.lookup); problem != "" {
			return problem, "; that holds for where its symlinks lead too"
		}
	}
	return "", ""
}
