package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pleat/pleat/formal/internal/quint"
	"github.com/pleat/pleat/internal/lab/mutate"
)

// A workspace is the source tree, Quint, and a folder for all that a command makes.
type workspace struct {
	root, scratch string
	quint         quint.Tool

	mu       sync.Mutex
	progress io.Writer
}

func newWorkspace(ctx context.Context, progress io.Writer) (w *workspace, err error) {
	w = &workspace{progress: progress}
	if w.root, err = mutate.Root(); err != nil {
		return nil, err
	}
	if w.quint, err = quint.Install(ctx, progress); err != nil {
		return nil, err
	}
	w.scratch, err = os.MkdirTemp("", "pleat-formal")
	return w, err
}

// model returns the path of one of the model's files, or with "" of its folder.
func (w *workspace) model(file string) string { return filepath.Join(w.root, modelDir, file) }

// emptyFolder makes a folder in place of any that was there.
func emptyFolder(dir string) error { return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)) }

// plant returns a new copy of the model's folder, with a fault in it.
func (w *workspace) plant(m mutate.Mutant) (string, error) {
	text, err := m.Apply(w.root)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(w.scratch, "mutant")
	if err != nil {
		return "", err
	}
	if err := os.CopyFS(dir, os.DirFS(w.model(""))); err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, filepath.Base(m.File)), text, 0o600)
}

func (w *workspace) say(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Fprintf(w.progress, format+"\n", args...)
}

// A check is one piece of evidence.
type check struct {
	name string
	run  func(context.Context) error
}

// runAll runs checks side by side. One that fails does not stop the others.
func (w *workspace) runAll(ctx context.Context, checks ...check) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	failures := make([]error, len(checks))
	for i, c := range checks {
		group.Go(func() error {
			start, verdict := time.Now(), "ok  "
			err := c.run(ctx)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err != nil {
				verdict, failures[i] = "FAIL", fmt.Errorf("%s:\n\t%s", c.name, strings.ReplaceAll(err.Error(), "\n", "\n\t"))
			}
			w.say("%s %5.1f s  %s", verdict, time.Since(start).Seconds(), c.name)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return errors.Join(failures...)
}
