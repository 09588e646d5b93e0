package config

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/atomicfile"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
)

// References says what a config takes from outside, and what it holds itself.
type References struct {
	Variables []string // that it reads, sorted
	Literals  []string // the places of values that may be secrets, such as "header X-Key"
}

// References reads no variable. It fails on a placeholder that could never be filled.
func (c *Config) References() (References, error) {
	var refs References
	var failure error
	scan := func(place, template string, maybeSecret bool) {
		literal := template != "" && !strings.Contains(template, "${")
		_, err := substitute(template, func(name string, fallback *string) (string, error) {
			refs.Variables = append(refs.Variables, name)
			literal = literal || fallback != nil && *fallback != ""
			return "", nil
		})
		if err != nil && failure == nil {
			failure = fmt.Errorf("%s: %w", place, err)
		}
		if literal && maybeSecret {
			refs.Literals = append(refs.Literals, place)
		}
	}
	u := c.Upstream
	scan("url", u.URL, false)
	if hasLiteralCredentials(u.URL) {
		refs.Literals = append(refs.Literals, "the URL's query or password")
	}
	for _, name := range slices.Sorted(maps.Keys(u.Headers)) {
		if scan("header "+name, u.Headers[name].Text, true); u.Headers[name].Env != "" {
			refs.Variables = append(refs.Variables, u.Headers[name].Env)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		scan("env "+name, u.Env[name], true)
	}
	if u.OAuth != nil && u.OAuth.ClientSecretEnv != "" {
		refs.Variables = append(refs.Variables, u.OAuth.ClientSecretEnv)
	}
	if u.Expand {
		scan("the command", strings.Join(append([]string{u.Command, u.Cwd}, u.Args...), " "), false)
	}
	refs.Variables = slices.Compact(slices.Sorted(slices.Values(refs.Variables)))
	return refs, failure
}

func hasLiteralCredentials(url string) bool {
	const reference = "\x00"
	url, _ = substitute(url, func(string, *string) (string, error) { return reference, nil })
	return regexp.MustCompile(`^[^/]*//[^/]*[^/\x00]@|\?(.*&)?([^=&\x00]+|[^=&]*=[^&\x00]+)(&|$)`).MatchString(url)
}

// Save writes the config, so that it means the same when it is loaded from path.
// If it has References.Literals, only its owner may read the file.
func (c *Config) Save(path string) error {
	refs, err := c.References()
	if err != nil {
		return err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	saved := *c
	if err := saved.relocate(dir); err != nil {
		return err
	}
	data, err := text.JSON(saved, "  ")
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if refs.Literals != nil {
		mode = 0o600
	}
	return atomicfile.Write(path, data, mode)
}

// relocate undoes anchor for a file in dir. Paths within dir become relative, so
// that the folder can be shared.
func (c *Config) relocate(dir string) error {
	local := func(path string) string {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
		return path
	}
	command := func(path string) string {
		if relative := local(path); relative != path {
			return "./" + relative
		}
		return path
	}
	u := &c.Upstream
	if u.Command != "" {
		here, err := os.Getwd()
		if err != nil {
			return err
		}
		// Relative arguments need the child to start where it would have.
		u.Cwd = cmp.Or(u.Cwd, u.dir, here)
		u.Command = command(u.commandUnder(u.Cwd, u.Command))
		if u.Cwd = local(u.Cwd); u.Cwd == "." {
			u.Cwd = ""
		}
	}
	c.Pins, c.AuditLog, u.CAFile = local(c.Pins), local(c.AuditLog), local(u.CAFile)
	u.Headers = maps.Clone(u.Headers)
	for name, source := range u.Headers {
		if source.File, source.Command = local(source.File), slices.Clone(source.Command); len(source.Command) > 0 {
			source.Command[0] = command(source.Command[0])
		}
		u.Headers[name] = source
	}
	return nil
}
