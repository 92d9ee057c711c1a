package store

import (
	"context"
	"fmt"

	"github.com/pleat/pleat/internal/ident"
)

// An Index keeps a tenant's search index without understanding it.
//
// Each stored message is either covered by one segment or in the backlog, which
// it joins in the transaction that stores it. Nothing depends on the order in
// which writers commit. Forget removes each segment that covers a forgotten
// message, and returns that segment's other messages to the backlog.
type Index interface {
	// Catalog returns the segments and up to limit messages of the backlog, as of one moment.
	Catalog(ctx context.Context, limit int) (Catalog, error)
	// Pages returns the pages in the order asked, or ErrNotFound if one is missing.
	Pages(ctx context.Context, keys []PageKey) ([][]byte, error)
	// AddSegment stores a segment, or nothing and ErrConflict if one of its
	// messages is not in the backlog or a segment that it replaces is gone.
	AddSegment(ctx context.Context, segment *Segment) error
}

// A Catalog is the state of an index. Both lists have the earliest stored first.
type Catalog struct {
	Segments []ident.ID
	Backlog  []ident.ID
}

// A Segment indexes some messages. It never changes.
type Segment struct {
	// ID depends on the pages alone, so what is read under it can be kept.
	ID ident.ID
	// It covers Messages, which are not empty, and all that Replaces covered.
	Messages []ident.ID
	Replaces []ident.ID
	// Pages are opaque to the store, and not empty.
	Pages [][]byte
}

// A PageKey names a segment's page, from 0.
type PageKey struct {
	Segment ident.ID
	Page    int
}

// ErrIndexed is the way in which a segment can be an ErrConflict.
var ErrIndexed = fmt.Errorf("%w: the messages were indexed or forgotten", ErrConflict)
