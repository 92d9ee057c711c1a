package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pleat": main})
}

// TestScripts runs each transcript in testdata/script against the command.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			example, err := filepath.Abs("../../examples/session.jsonl")
			env.Setenv("EXAMPLE", example)
			return err
		},
	})
}
