package produce

import (
	"context"
	"time"

	"github.com/pleat/pleat/internal/ident"
)

// A Driver gives a Producer its time and concurrency. Go and At are called
// under the Producer's lock, so they must not run their argument themselves.
type Driver interface {
	Now() time.Time
	// Go runs a task in the background.
	Go(Task)
	// At calls ring at a time, unless stop is called first.
	At(t time.Time, ring func()) (stop func())
	// Await returns nil when done is closed, or the context's error.
	Await(ctx context.Context, done <-chan struct{}) error
}

// A Task is one piece of I/O.
type Task struct {
	Action Action
	// Node is zero for a Survey, which reads many.
	Node ident.ID
	// Run does the work, and returns a function that tells the Producer.
	Run func() (report func())
}

// An Action is a kind of Task.
type Action string

// A flight takes these in order, with Release in place of Publish if it fails.
const (
	Survey    Action = "survey"
	Claim     Action = "claim"
	Summarize Action = "summarize"
	Publish   Action = "publish"
	Release   Action = "release"
)

// live is the Driver of production.
type live struct{}

func (live) Now() time.Time { return time.Now() }

func (live) Go(t Task) { go func() { t.Run()() }() }

func (live) At(t time.Time, ring func()) func() {
	timer := time.AfterFunc(time.Until(t), ring)
	return func() { timer.Stop() }
}

func (live) Await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
