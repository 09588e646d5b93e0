// This file finds where a path's symlinks lead. It is apart from the rules, so that they do
// no I/O themselves.

package files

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
// that has ~/.
type Origins struct {
	Folders []Folder
	Home    Folder
}

// Folder has two absolute paths: as a server was given it, and with no link in it.
type Folder struct{ Given, Real string }

// FindFolder returns the zero Folder if path names none.
func FindFolder(path string) (folder Folder) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		folder.Given, _ = filepath.Abs(path)
		folder.Real, _, _ = new(search).follow("", folder.Given, 0)
	}
	return folder
}

// Open starts the lookups of one call, which read each name and folder only once. The function
// returns nothing for a path that meets no link. With isStrict, the path must be absolute.
func (o Origins) Open() func(path string, isStrict bool) (leads []string, err error) {
	return (&search{Origins: o}).leads
}

type search struct {
	Origins
	isStrict bool // of the present lookup
	entries  memo[entry]
	twins    memo[map[string][]fs.DirEntry] // of each folder, the links and folders by their names' form
}

// memo holds what has been read of each path.
type memo[T any] map[string]T

func (m *memo[T]) get(path string, read func(string) T) T {
	if *m == nil {
		*m = memo[T]{}
	}
	found, isKnown := (*m)[path]
	if !isKnown {
		found = read(path)
		(*m)[path] = found
	}
	return found
}

// entry is what a path names.
type entry struct {
	target string // "" if it is no link
	err    error
}

func (s *search) leads(path string, isStrict bool) (leads []string, failure error) {
	s.isStrict = isStrict
	// A lead keeps the form of its path, unless it leaves the folder that the path starts in.
	try := func(origin Folder, form, path string) {
		// A server may take a step up before it follows a link, even one to its own folder, or after.
		cleaned := filepath.Clean(path)
		if strings.HasPrefix(cleaned, ".."+separator) {
			cleaned = filepath.Join(origin.Given, cleaned)
		}
		for _, spelling := range slices.Compact([]string{filepath.FromSlash(path), cleaned}) {
			end, links, err := s.follow(origin.Real, spelling, 0)
			failure = cmp.Or(failure, err)
			if links == 0 {
				continue
			}
			if inside, _ := filepath.Rel(origin.Real, end); filepath.IsLocal(inside) {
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
		try(Folder{}, "", path)
	case hasTilde && s.Home.Real != "":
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
	return len(volume) > len("C:") && !slices.ContainsFunc(s.Folders, func(folder Folder) bool {
		return strings.EqualFold(filepath.VolumeName(folder.Real), volume)
	})
}

// follow walks a path from a folder that has no link in it. It also follows a link to nothing,
// since a write would create that link's target. It adds those that it meets to links.
func (s *search) follow(dir, path string, links int) (string, int, error) {
	dir, path = start(dir, path)
	for path != "" {
		name, rest, _ := strings.Cut(path, separator)
		next := filepath.Join(dir, name)
		found := s.entries.get(next, readEntry)
		isMissing := errors.Is(found.err, fs.ErrNotExist)
		mustKnow := s.isStrict || len(dir) > deepFolder
		mayHideMore := found.err != nil && !isMissing && mustKnow
		switch {
		case links > maxLinks, links > 0 && mayHideMore, isMissing && s.hasLinkedTwin(dir, name, rest):
			return "", 0, errUnknown
		case found.target != "":
			links++
			dir, path = start(dir, found.target+separator+rest)
		case found.err != nil && !mayComeBack(rest):
			return filepath.Join(next, rest), links, nil
		default:
			dir, path = next, rest
		}
	}
	return dir, links, nil
}

// mayComeBack reports whether the rest of a path could step out of a folder that is not there.
func mayComeBack(rest string) bool { return len(rest) <= maxPath && strings.Contains(rest, "..") }

// start returns the folder in which a path starts, and the rest of it.
func start(dir, path string) (string, string) {
	volume := filepath.VolumeName(path)
	rest, isRooted := strings.CutPrefix(path[len(volume):], separator)
	if isRooted {
		dir = cmp.Or(volume, filepath.VolumeName(dir)) + separator
	}
	return dir, rest
}

func readEntry(path string) (found entry) {
	info, err := os.Lstat(path)
	// A Windows junction is irregular.
	if err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		found.target, _ = os.Readlink(path)
	}
	found.err = err
	return found
}

// toASCII replaces the only characters that are another Unicode form of one in ASCII.
var toASCII = strings.NewReplacer("\u212a", "K", "\u037e", ";", "\u1fef", "`").Replace

func isForeign(name string) bool { return utf8.RuneCountInString(name) < len(name) }

// formOf gives one spelling to all names that may be the same. The standard library cannot compare
// Unicode forms, so any two names outside ASCII may be.
func formOf(name string) string {
	if name = toASCII(name); isForeign(name) {
		return "é"
	}
	return name
}

// hasLinkedTwin reports whether a server could take a missing name for one that leads to a link:
// some look for the same name in another Unicode form, such as é as e and an accent.
func (s *search) hasLinkedTwin(dir, name, rest string) bool {
	if !isForeign(name) && !strings.ContainsAny(name, "K;`") {
		return false
	}
	return slices.ContainsFunc(s.twins.get(dir, readTwins)[formOf(name)], func(e fs.DirEntry) bool {
		if e.IsDir() && rest == "" {
			return false
		}
		// The first link is one too many. To follow it could lead back to this name for ever.
		_, _, err := s.follow(dir, filepath.Join(e.Name(), rest), maxLinks)
		return err != nil
	})
}

func readTwins(dir string) map[string][]fs.DirEntry {
	twins := map[string][]fs.DirEntry{}
	entries, _ := os.ReadDir(dir) // a folder that is not there has no twin in it
	for _, e := range entries {
		if !e.Type().IsRegular() {
			form := formOf(e.Name())
			twins[form] = append(twins[form], e)
		}
	}
	return twins
}
