// Package stores opens whichever store a location names.
package stores

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/memory"
	"github.com/pleat/pleat/internal/store/postgres"
	"github.com/pleat/pleat/internal/store/sqlite"
	"github.com/pleat/pleat/internal/store/sqlstore"
)

// Memory is the location of a new store that ends with the process.
const Memory = ":memory:"

// Open opens the store at a location: a file's path, a postgres:// URL,
// [Memory], or "" for the file at [DefaultPath].
func Open(ctx context.Context, location string) (store.Store, error) {
	if location == Memory {
		return memory.New(), nil
	}
	b, err := locate(location)
	if err != nil {
		return nil, err
	}
	return checked(b.open(ctx, b.address))
}

// OpenExisting is Open for a command that has no use for a new store. It creates
// no file other than the default one, or a mistyped path would look like a store
// with nothing in it. A store that cannot be written is opened for reading.
func OpenExisting(ctx context.Context, location string) (store.Store, error) {
	if location == Memory {
		return memory.New(), nil
	}
	b, err := locate(location)
	if err != nil {
		return nil, err
	}
	if location != "" && b.isFile {
		if _, err := os.Stat(b.address); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("there is no store at %s: check the path", b.address)
		}
	}
	s, err := checked(b.open(ctx, b.address))
	if cannotWrite(err) {
		s, err = checked(b.openReadOnly(ctx, b.address, err))
	}
	if err != nil {
		return nil, err
	}
	return withScratchIndex(s), nil
}

// checked has a store that was just opened check the messages of format 1.
func checked(s *sqlstore.Store, err error) (store.Store, error) {
	if err != nil {
		return nil, err
	}
	s.Intact = Intact
	return s, nil
}

// Intact reports whether a message's text still has the hash that it is stored under.
func Intact(stored store.Message) bool {
	m, err := dialect.Parse(stored.Raw)
	return err == nil && m.ID == stored.ID
}

// A backend is a database, and the ways to open it.
type backend struct {
	address      string
	isFile       bool
	open         func(ctx context.Context, address string) (*sqlstore.Store, error)
	openReadOnly func(ctx context.Context, address string, refusal error) (*sqlstore.Store, error)
}

func locate(location string) (backend, error) {
	scheme, rest, isURL := strings.Cut(strings.TrimSpace(location), "://")
	switch scheme = strings.ToLower(scheme); {
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		return backend{address: scheme + "://" + rest, open: postgres.Open, openReadOnly: postgres.OpenReadOnly}, nil
	case notPath.MatchString(location):
		return backend{}, errLocation
	}
	path, err := filePath(location)
	if err != nil {
		return backend{}, fmt.Errorf("cannot find the store, so give its full path: %w", err)
	}
	return backend{address: path, isFile: true, open: sqlite.Open, openReadOnly: sqlite.OpenReadOnly}, nil
}

// notPath matches URLs, and mistaken ways to name a database whose password would end up in a file's name.
var notPath = regexp.MustCompile(`(?i)://|^postgres(ql)?:|(^|\s)(host|dbname|password)=`)

// errLocation does not repeat the location, which may hold a password.
var errLocation = errors.New("the store must be a file's path, or a URL like postgres://USER@HOST/DATABASE")

func filePath(location string) (string, error) {
	if location == "" {
		return DefaultPath()
	}
	// No shell expands the tilde in --store=~/x, or in a configuration file.
	if rest, ok := strings.CutPrefix(filepath.ToSlash(location), "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return location, nil
}

// DefaultPath returns the store's place in the user's data folder.
func DefaultPath() (path string, err error) {
	folder := os.Getenv("XDG_DATA_HOME")
	switch {
	case filepath.IsAbs(folder):
	case runtime.GOOS == "windows":
		folder, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	case runtime.GOOS == "darwin":
		folder, err = os.UserConfigDir() // Application Support
	default:
		folder, err = os.UserHomeDir()
		folder = filepath.Join(folder, ".local", "share")
	}
	return filepath.Join(folder, "pleat", "pleat.db"), err
}
