package compat

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/postgres/pgtest"
)

const (
	format1 = "testdata/store1-archive1"
	// format1Postgres is what pg_dump --inserts made of a schema into which that release had imported its archive.
	format1Postgres = "store1-postgres.sql.gz"
)

func format1Schema(t *testing.T) (location string) {
	location = pgtest.URL(t)
	pgtest.Exec(t, location, string(unzip(t, "testdata", format1Postgres)))
	return location
}

func TestFormat1OnPostgreSQL(t *testing.T) { wantWhole(t, format1, format1Schema(t)) }

// Format 1 kept no checksums, so its messages are held to their hashes.
func TestDamageInFormat1(t *testing.T) {
	original, altered := []byte("reports by heron."), []byte("reports by egret.")
	for name, restore := range map[string]func() string{
		"store": func() string {
			location := filepath.Join(t.TempDir(), "pleat.db")
			check(t, os.WriteFile(location, bytes.ReplaceAll(unzip(t, format1, storeFile), original, altered), 0o600))
			return location
		},
		"archive": func() string {
			records, _, _ := bytes.Cut(bytes.ReplaceAll(unzip(t, format1, archiveFile), original, altered), []byte(`{"sha256"`))
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			fmt.Fprintf(w, `%s{"sha256":"%x"}`, records, sha256.Sum256(records))
			check(t, w.Close())
			folder := t.TempDir()
			check(t, os.WriteFile(filepath.Join(folder, archiveFile), packed.Bytes(), 0o600))
			return imported(t, folder, filepath.Join(folder, "pleat.db"))
		},
	} {
		t.Log(name)
		location := restore()
		s := open(t, location)
		damaged := s.Dump().Damaged()
		s.Equal(len(damaged), 1)
		_, err := s.Store.Messages(t.Context(), damaged)
		s.Is(err, store.ErrDamaged)

		imported(t, format1, location)
		s.Equal(s.Dump().Damaged(), []ident.ID{})
	}
}
