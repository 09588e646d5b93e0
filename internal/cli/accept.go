package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/config"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/jsonrpc"
	"github.com/filter-mcp-tools/filter-mcp-tools/match"
)

// acceptGlob is one glob of --accept.
type acceptGlob struct {
	pattern string
	filter  *match.Filter
}

func (g acceptGlob) matches(tool match.Tool) bool { return g.filter.JudgeName(tool.Name).Kept }

type acceptGlobs []acceptGlob

func compileAccept(patterns []string) (globs acceptGlobs, err error) {
	for _, pattern := range patterns {
		if strings.TrimSpace(pattern) == "" {
			return nil, text.Errorf("--accept has an empty glob").WithHint("look for an unset shell variable or a stray comma")
		}
		filter, err := match.Compile(match.Policy{Rules: match.Rules{IncludeGlob: []string{pattern}}})
		if err != nil {
			return nil, err
		}
		globs = append(globs, acceptGlob{pattern: pattern, filter: filter})
	}
	return globs, nil
}

func (globs acceptGlobs) cover(name string) bool {
	return slices.ContainsFunc(globs, func(g acceptGlob) bool { return g.matches(match.Tool{Name: name}) })
}

// check fails for any glob that misses, so that a typo does not pass for a review.
func (globs acceptGlobs) check(tools []match.Tool) error {
	for _, g := range globs {
		if !slices.ContainsFunc(tools, g.matches) {
			return text.Errorf("--accept %q matches no tool that is pinned or kept", g.pattern).
				WithHint("see what differs with `filter-mcp-tools pin --check`")
		}
	}
	return nil
}

// acceptDrift pins today's state of the tools that the globs cover, and of no other.
func (a *app) acceptDrift(r *review, globs acceptGlobs) error {
	if r.found.Err != nil {
		return withCode(exitPolicy, r.found.Err)
	}
	pinned, err := pinnedTools(r.old)
	if err != nil {
		return err
	}
	if err := globs.check(slices.Concat(pinned, r.kept)); err != nil {
		return withCode(exitUsage, err)
	}
	var accepted []match.Drift
	var left []string
	for _, d := range r.drifts {
		if globs.cover(d.Name) {
			accepted = append(accepted, d)
		} else {
			left = append(left, d.Name)
		}
	}
	report := &sheet{painter: painterFor(a.stdout)}
	if accepted == nil {
		report.line(plain, "Nothing to accept: those tools are as pinned.")
	} else {
		version := r.now.ProtocolVersion()
		if left != nil { // their pins were taken under the old one
			version = r.old.ProtocolVersion()
		}
		if err := config.SavePins(r.path, match.NewPins(version, globs.merge(pinned, r.kept))); err != nil {
			return withCode(exitUsage, err)
		}
		report.drift(accepted, r.old, r.now, r.found.Verdicts)
		report.line(plain, fmt.Sprintf("Accepted %s in %s.", text.Plural(len(accepted), "tool"), text.Escape(r.path)))
	}
	if left == nil {
		report.line(plain, "Nothing else differs.")
	} else {
		report.line(yellow, fmt.Sprintf("Still different in %s: %s", text.Plural(len(left), "tool"), text.Escape(strings.Join(left, ", "))))
	}
	return a.print(report.String())
}

// merge takes the covered tools from today's, and the others from the pinned.
func (globs acceptGlobs) merge(pinned, today []match.Tool) (merged []match.Tool) {
	for _, tool := range pinned {
		if !globs.cover(tool.Name) {
			merged = append(merged, tool)
		}
	}
	for _, tool := range today {
		if globs.cover(tool.Name) {
			merged = append(merged, tool)
		}
	}
	return merged
}

// pinnedTools reads the definitions from the pins' JSON, the only form that shows them.
func pinnedTools(pins *match.Pins) (tools []match.Tool, err error) {
	file, err := pins.MarshalJSON()
	if err != nil {
		return nil, err
	}
	for definition := range jsonrpc.Value(file).Get("tools").Elements() {
		tool, err := match.ParseTool(definition)
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool)
	}
	return tools, nil
}
