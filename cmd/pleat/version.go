package main

import (
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"github.com/pleat/pleat/internal/archive"
	"github.com/pleat/pleat/internal/store/postgres"
	"github.com/pleat/pleat/internal/store/sqlite"
)

type versionCmd struct{}

func (*versionCmd) Help() string {
	return `This pleat opens every store and archive up to the formats that it prints.

Example:
  pleat version`
}

func (*versionCmd) Run(con *console) error {
	_, err := io.WriteString(con.out, describeBuild())
	return err
}

// describeBuild takes the version that Go stamps from the module or the checkout: a tag, or else a commit.
func describeBuild() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return fmt.Sprintf("pleat %s\nbuilt with %s for %s/%s\nstore format %d in SQLite and %d in PostgreSQL, archive format %d\n",
		version, runtime.Version(), runtime.GOOS, runtime.GOARCH, sqlite.FormatVersion(), postgres.FormatVersion(), archive.Version)
}

// A versionFlag does what the command does, and exits.
type versionFlag bool

// BeforeReset is called by the flag parser, before it misses any argument.
func (versionFlag) BeforeReset(parser *kong.Kong, con *console) error {
	err := new(versionCmd).Run(con)
	if err == nil {
		parser.Exit(0)
	}
	return err
}
