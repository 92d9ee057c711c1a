package stores

import (
	"path/filepath"
	"testing"
)

func TestLocate(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	t.Setenv("XDG_DATA_HOME", here)
	for location, want := range map[string]string{
		"":     filepath.Join(here, "pleat", "pleat.db"),
		"a.db": filepath.Join(here, "a.db"),
		Memory: Memory,
		"postgres://ada:secret@db/pleat?password=secret&sslmode=require": "postgres://ada@db/pleat?sslmode=require",
		"host=db password=secret": "",
	} {
		if got, err := Locate(location); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", location, got, err)
		}
	}
}
