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
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/store"
	"github.com/pleat/pleat/internal/store/stores"
	"github.com/pleat/pleat/internal/store/storetest"
)

const format1 = "testdata/store1-archive1"

func format1Schema(t *testing.T) (location string) { return restoredSchema(t, format1) }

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

// wantReadable holds a store that cannot be written, and so cannot be migrated, to the fixture.
func wantReadable(t *testing.T, location string) {
	opened, err := stores.OpenExisting(t.Context(), location)
	s := storetest.Opened(t, opened, err)
	want := factsOf(t, format1)
	want.records(s, open(t, imported(t, format1, filepath.Join(t.TempDir(), "pleat.db"))))
	for _, c := range want.Proxied {
		hits, err := recall.New(s.Store).Search(t.Context(), recall.Query{Text: c.Word, Limit: 1})
		s.OK(err)
		s.Equal(len(hits), 1)
	}
	_, err = s.Store.Forget(t.Context(), s.Conversations())
	s.Is(err, store.ErrReadOnly)
	_, err = stores.Open(t.Context(), location)
	s.Is(err, store.ErrReadOnly)
}

func TestFormat1OnAReadOnlyDisk(t *testing.T) {
	disk := storetest.NewDisk(t, "8m")
	check(t, os.WriteFile(disk.Path("pleat.db"), unzip(t, format1, storeFile), 0o600))
	disk.MakeReadOnly()
	wantReadable(t, disk.Path("pleat.db"))
}

func TestFormat1OnReadOnlyPostgreSQL(t *testing.T) {
	wantReadable(t, format1Schema(t)+"&default_transaction_read_only=on")
}
