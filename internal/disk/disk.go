// Package disk finds where a path's symlinks lead. It is apart from the rules, so that they do
// no I/O themselves.
package disk

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	separator = string(filepath.Separator)

	// These bounds are those of Linux, past which no server could open the path either.
	maxPath  = 4096
	maxLinks = 40

	// In a folder with a longer path than this, a system may refuse to look up a name that a
	// server can still reach through a link.
	deepFolder = 768
)

var errUnknown = errors.New("it is not known where the path leads")

// Origins are the folders in which a server may start a relative path, and its home for one
// that has ~/. None has a link in it.
type Origins struct {
	Folders []string
	Home    string
}

// Open starts the lookups of one call, which read each name and folder only once. The function
// returns nothing for a path that meets no link. With isStrict, the path must be absolute.
func (o Origins) Open() func(path string, isStrict bool) (leads []string, err error) {
	return (&search{o, map[string]entry{}, map[string][]fs.DirEntry{}}).leads
}

type search struct {
	Origins
	entries map[string]entry
	twins   map[string][]fs.DirEntry // of each folder, the links and folders whose names have other forms
}

// entry is what a path names.
type entry struct {
	target string // "" if it is no link
	err    error
}

func (s *search) leads(path string, isStrict bool) (leads []string, failure error) {
	// A lead keeps the form of its path, unless it leaves the folder that the path starts in.
	try := func(origin, form, path string) {
		// A server may take a step up before it follows a link, or after.
		for _, spelling := range slices.Compact([]string{filepath.FromSlash(path), filepath.Clean(path)}) {
			end, links, err := s.follow(origin, spelling, isStrict)
			failure = cmp.Or(failure, err)
			if links == 0 {
				continue
			}
			if inside, _ := filepath.Rel(origin, end); filepath.IsLocal(inside) {
				end = form + filepath.ToSlash(inside)
			}
			leads = append(leads, end)
		}
	}
	switch inHome, hasTilde := strings.CutPrefix(filepath.ToSlash(path), "~/"); {
	case isStrict && !filepath.IsAbs(path):
		return nil, errUnknown
	case !isStrict && s.isOnAnotherHost(path):
	case filepath.IsAbs(path):
		try("", "", path)
	case hasTilde && s.Home != "":
		try(s.Home, "~/", "./"+inHome)
		fallthrough // to another server, ~ is a name like any other
	default:
		for _, folder := range s.Folders {
			try(folder, "", path)
		}
	}
	return leads, failure
}

// isOnAnotherHost finds a Windows share that the server does not start in. To look there would
// send the user's credentials to whatever host a call names.
func (s *search) isOnAnotherHost(path string) bool {
	volume := filepath.VolumeName(path)
	return len(volume) > len("C:") && !slices.ContainsFunc(s.Folders, func(folder string) bool {
		return strings.EqualFold(filepath.VolumeName(folder), volume)
	})
}

// follow walks a path from a folder that has no link in it. It also follows a link to nothing,
// since a write would create that link's target.
func (s *search) follow(dir, path string, isStrict bool) (end string, links int, err error) {
	dir, path = start(dir, path)
	for path != "" {
		name, rest, _ := strings.Cut(path, separator)
		next := filepath.Join(dir, name)
		found := s.read(next)
		isMissing := errors.Is(found.err, fs.ErrNotExist)
		mayHideMore := found.err != nil && !isMissing && (isStrict || len(dir) > deepFolder)
		mayComeBack := len(rest) <= maxPath && strings.Contains(rest, "..")
		switch {
		case links > maxLinks, links > 0 && mayHideMore, isMissing && s.hasLinkedTwin(dir, name, rest):
			return "", 0, errUnknown
		case found.target != "":
			links++
			dir, path = start(dir, found.target+separator+rest)
		case found.err != nil && !mayComeBack:
			return filepath.Join(next, rest), links, nil
		default:
			dir, path = next, rest
		}
	}
	return dir, links, nil
}

// start returns the folder in which a path starts, and the rest of it.
func start(dir, path string) (string, string) {
	volume := filepath.VolumeName(path)
	rest, isRooted := strings.CutPrefix(path[len(volume):], separator)
	if isRooted {
		dir = cmp.Or(volume, filepath.VolumeName(dir)) + separator
	}
	return dir, rest
}

func (s *search) read(path string) entry {
	found, isKnown := s.entries[path]
	if !isKnown {
		info, err := os.Lstat(path)
		// A Windows junction is irregular.
		if err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			found.target, _ = os.Readlink(path)
		}
		found.err = err
		s.entries[path] = found
	}
	return found
}

// plain replaces the only characters that are another Unicode form of one in ASCII.
var plain = strings.NewReplacer("\u212a", "K", "\u037e", ";", "\u1fef", "`").Replace

func isForeign(name string) bool { return utf8.RuneCountInString(name) < len(name) }
func hasTwins(name string) bool  { return isForeign(name) || strings.ContainsAny(name, "K;`") }

// hasLinkedTwin reports whether a server could take a missing name for one that leads to a link:
// some look for the same name in another Unicode form, such as é as e and an accent. The standard
// library cannot compare those forms, so any two names outside ASCII may be the same.
func (s *search) hasLinkedTwin(dir, name, rest string) bool {
	if !hasTwins(name) {
		return false
	}
	if _, isKnown := s.twins[dir]; !isKnown {
		entries, _ := os.ReadDir(dir) // a folder that is not there has no twin in it
		s.twins[dir] = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Type().IsRegular() || !hasTwins(e.Name()) })
	}
	name = plain(name)
	return slices.ContainsFunc(s.twins[dir], func(e fs.DirEntry) bool {
		if e.IsDir() && rest == "" {
			return false
		}
		twin := plain(e.Name())
		bothAreForeign := isForeign(twin) && isForeign(name)
		if twin != name && !bothAreForeign {
			return false
		}
		_, links, err := s.follow(dir, filepath.Join(e.Name(), rest), false)
		return links > 0 || err != nil
	})
}
