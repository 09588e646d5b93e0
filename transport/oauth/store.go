//go:build !minimal

package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/filter-mcp-tools/filter-mcp-tools/internal/files"
	"github.com/filter-mcp-tools/filter-mcp-tools/internal/text"
	"github.com/filter-mcp-tools/filter-mcp-tools/transport/httpwire"
)

const storeVersion = 1

// storeFile is one server's sign-ins, the latest first. Each issuer has one for
// each client that the user named, and one for a client that registered itself.
type storeFile struct {
	Version int      `json:"version"`
	Server  string   `json:"server"`
	SignIns []signIn `json:"signIns"`
}

type signIn struct {
	Issuer   string `json:"issuer"`
	ClientID string `json:"clientId"`

	// Only for a client that the user named. Its secret is not stored.
	Given       bool `json:"given,omitempty"`
	NeedsSecret bool `json:"needsSecret,omitempty"`

	// Only for a client that registered itself.
	ClientSecret string `json:"clientSecret,omitempty"`
	AuthMethod   string `json:"authMethod,omitempty"` // also for a named one that Basic failed
	RedirectURI  string `json:"redirectUri,omitempty"`

	Scopes       []string  `json:"scopes,omitempty"` // that were asked for
	AccessToken  string    `json:"accessToken"`
	RefreshToken string    `json:"refreshToken,omitempty"`
	ExpiresAt    time.Time `json:"expiresAt,omitzero"`

	// For a refresh by the clock, which has no challenge to go by.
	RefreshAt   time.Time `json:"refreshAt,omitzero"`
	MetadataURL string    `json:"metadataUrl,omitempty"`
}

func (s signIn) covers(scopes []string) bool {
	return !slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(s.Scopes, scope) })
}

// succeeds reports whether s takes the place of old in the store. An issuer has one
// sign-in for each named client, and one for all that registered themselves.
func (s signIn) succeeds(old signIn) bool {
	bothRegistered := !old.Given && !s.Given
	isSameClient := old.ClientID == s.ClientID || bothRegistered
	return old.Issuer == s.Issuer && isSameClient
}

// ahead returns the stored sign-ins with s first, in place of the one that it succeeds.
func (s signIn) ahead(stored []signIn) []signIn {
	return append([]signIn{s}, slices.DeleteFunc(slices.Clone(stored), s.succeeds)...)
}

// tokensBefore returns the stored tokens that s would replace.
func (s signIn) tokensBefore(stored []signIn) string {
	for _, old := range stored {
		if s.succeeds(old) {
			return old.AccessToken + "\n" + old.RefreshToken
		}
	}
	return ""
}

// unsaved is a sign-in that could not be written. It may hold the only refresh token that
// works, so it stands in for the file's, unless another process changes or removes that.
type unsaved struct {
	signIn
	over string // the file's tokens
	why  error
}

func (u *unsaved) standsIn(file []signIn) bool { return u != nil && u.tokensBefore(file) == u.over }

// store is the files of one server.
type store struct {
	Options
	base    string // their path, without an extension
	unsaved atomic.Pointer[unsaved]
}

func storeFor(opts Options) (*store, error) {
	dir, err := os.UserConfigDir()
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" {
		// Not XDG_CONFIG_HOME: a shell has it, and a relay that Codex starts does not.
		dir, err = os.UserHomeDir()
		dir = filepath.Join(dir, ".config")
	}
	if err != nil {
		return nil, text.Errorf("no folder for sign-ins: %w", err).
			WithHint("set it, or use --oauth-grant client-credentials, which stores nothing")
	}
	key := sha256.Sum256([]byte(httpwire.Origin(opts.Server) + cmp.Or(opts.Server.EscapedPath(), "/") + "?" + opts.Server.RawQuery))
	base := filepath.Join(dir, "filter-mcp-tools", "oauth", fmt.Sprintf("%x", key[:16]))
	return &store{Options: opts, base: base}, nil
}

func (s *store) read() ([]signIn, error) {
	kept := s.unsaved.Load() // first, as it may be saved meanwhile
	file, err := s.readFile()
	if err == nil && kept.standsIn(file) {
		return kept.ahead(file), nil
	}
	return file, err
}

func (s *store) readFile() ([]signIn, error) {
	const logoutHint = "run `filter-mcp-tools logout` with the same server flags or config, and sign in again"
	path := s.base + ".json"
	data, err := files.ReadFile(path, files.MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, text.Errorf("cannot read the token store: %w", err).WithHint("check its owner and mode")
	}
	// The decoder's error is not shown: it may quote a token.
	var file storeFile
	err = json.Unmarshal(data, &file)
	switch {
	case file.Version > storeVersion:
		return nil, text.Errorf("the token store %s has the newer format %d", path, file.Version).
			WithHint("upgrade filter-mcp-tools, or " + logoutHint)
	case err != nil || file.Version != storeVersion || file.Server != httpwire.Origin(s.Server) ||
		slices.ContainsFunc(file.SignIns, func(one signIn) bool { return !httpwire.IsPrintable(one.AccessToken) }):
		return nil, text.Errorf("the token store %s is damaged", path).WithHint(logoutHint)
	}
	for _, one := range file.SignIns {
		s.Hide(one.AccessToken)
		s.Hide(one.RefreshToken)
		s.Hide(one.ClientSecret)
	}
	return file.SignIns, nil
}

// update gives change the sign-ins under a lock, and stores what it returns, if
// anything, in place of the one that it succeeds. What cannot be written is kept,
// with a warning, and written later.
func (s *store) update(ctx context.Context, change func([]signIn) *signIn) error {
	lock, err := s.lock(ctx, ".lock", 2*s.Timeout)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	file, err := s.readFile()
	if err != nil {
		return err
	}
	stored := file
	var pending *signIn
	if kept := s.unsaved.Load(); kept.standsIn(file) {
		stored, pending = kept.ahead(file), &kept.signIn
	}
	changed := cmp.Or(change(stored), pending)
	if changed != nil {
		err = s.write(changed.ahead(stored))
	}
	if err == nil {
		s.unsaved.Store(nil)
		return nil
	}
	err = text.Errorf("cannot save the sign-in: %w", err).
		WithHint("mend that while this runs, and it is saved; or else mend it, and " + loginHint)
	if s.unsaved.Swap(&unsaved{*changed, changed.tokensBefore(file), err}) == nil {
		s.Say("warning: " + text.Sentence(err))
		go s.saveWhenAble()
	}
	return nil
}

func (s *store) write(signIns []signIn) error {
	data, err := text.JSON(storeFile{storeVersion, httpwire.Origin(s.Server), signIns})
	if err != nil {
		return err
	}
	return files.Replace(files.Observe(s.base+".json").With(data, files.Private))
}

// saveWhenAble does not wait for a request: other relays would send the file's spent token.
func (s *store) saveWhenAble() {
	for s.unsaved.Load() != nil {
		time.Sleep(time.Second)
		_ = s.update(context.Background(), func([]signIn) *signIn { return nil })
	}
}

func (s *store) lock(ctx context.Context, extension string, wait time.Duration) (lock *os.File, err error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if err = os.MkdirAll(filepath.Dir(s.base), 0o700); err == nil {
		lock, err = files.Lock(ctx, s.base+extension)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, text.Errorf("another relay has held the token store for %s", wait).WithHint("end it, or try again")
	case err != nil:
		return nil, text.Errorf("cannot lock the token store: %w", err).WithHint("the folder must be writable")
	}
	return lock, nil
}

// browserLock is held by the relay that may open a browser for this server. Each sign-in that
// fails makes the file a byte longer, so that those who waited do not each open another.
const browserLock = ".browser.lock"

func (s *store) failedSignIns() int64 {
	if info, err := os.Stat(s.base + browserLock); err == nil {
		return info.Size()
	}
	return 0
}

// Forget removes the stored sign-ins for a server, even damaged ones, and reports
// whether there were any. It does not revoke them.
func Forget(ctx context.Context, server *url.URL) (bool, error) {
	s, err := storeFor(Options{Server: server})
	if err != nil {
		return false, err
	}
	if _, err := os.Lstat(s.base + ".json"); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	lock, err := s.lock(ctx, ".lock", time.Minute)
	if err != nil {
		return false, err
	}
	defer func() { _ = lock.Close() }()
	return true, os.Remove(s.base + ".json")
}
