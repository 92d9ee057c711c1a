// Package store defines what pleat keeps and the interface to keep it.
// Package storetest holds every implementation to this contract.
//
// Records are named by their content and never change, so writing one twice is
// harmless. The exceptions are a node's summary, a step's outcome, a named
// conversation's tip, a model's calibration and text that has been damaged.
// The caller supplies all times.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/pleat/pleat/internal/ident"
)

var (
	// ErrNotFound means that a record was never stored, or has been forgotten.
	ErrNotFound = errors.New("not in the store")
	// ErrConflict means that a condition of a Batch failed, and nothing was written.
	ErrConflict = errors.New("the store changed meanwhile")
	// ErrFenced means that a lease has expired, been taken over or lost its node.
	ErrFenced = errors.New("the lease is no longer held")
	// ErrDamaged means that a record is no longer what was stored. See [Found.Damaged].
	ErrDamaged = errors.New("damaged in the store")
	// ErrFull means that a write found no room on the disk. Forget makes its own.
	ErrFull = errors.New("the store has no room")
	// ErrReadOnly means that the store may not be written.
	ErrReadOnly = errors.New("the store cannot be written")
	// ErrUnavailable means that the store is down or locked, and a later call may
	// succeed. A write that fails this way may still have been made, as a whole.
	ErrUnavailable = errors.New("the store is unavailable")
)

// A Store holds one tenant's records. It is safe for concurrent use, and other
// processes may be using the same records. Callers change neither what they
// pass in nor what they get back.
type Store interface {
	Index

	// Tenant returns the records of another tenant, over the same connections.
	// A store opens on the tenant "".
	Tenant(name string) Store
	// Tenants lists, in order, the tenants that have stored anything.
	Tenants(ctx context.Context) ([]string, error)
	// Ping reports whether the store can take a step. It writes, and leaves nothing behind.
	Ping(ctx context.Context) error
	// Close releases the connections, for every tenant.
	Close() error

	// Commit writes all of a batch or none of it.
	Commit(ctx context.Context, batch *Batch) error
	// Find tells which of the histories are stored, and the steps taken at them.
	Find(ctx context.Context, histories []ident.ID) (Found, error)
	// ByLastReply returns, for each key that has any, up to limit of the histories
	// with that LastReply. Those that were stored later come first, as a rule.
	ByLastReply(ctx context.Context, keys []ident.ID, limit int) (map[ident.ID][]ident.ID, error)
	// Settle writes all of a settlement or none of it. A step that has been
	// forgotten is no error, and then only the calibration is written.
	Settle(ctx context.Context, settlement Settlement) error
	// Calls returns the calls of the steps at the histories, in the order of writing.
	Calls(ctx context.Context, histories []ident.ID) ([]Call, error)
	// Calibration returns what was last settled for a model, or ErrNotFound.
	Calibration(ctx context.Context, model string) (Calibration, error)

	// Messages returns the messages in the order asked, or ErrNotFound if one is
	// missing. Like Cut and Blobs, it fails with ErrDamaged before it returns altered text.
	Messages(ctx context.Context, ids []ident.ID) ([]Message, error)
	// Transcript returns a history's record, and the IDs of its messages from an index on.
	Transcript(ctx context.Context, history ident.ID, from int) (History, []ident.ID, error)
	// Named returns a named conversation, or ErrNotFound.
	Named(ctx context.Context, name string) (Named, error)
	// Cut returns a cut, or ErrNotFound.
	Cut(ctx context.Context, id ident.ID) (Cut, error)
	// Blobs returns the blobs in the order asked, or ErrNotFound if one is missing.
	Blobs(ctx context.Context, ids []ident.ID) ([]Blob, error)

	// Nodes returns those of the nodes that are stored, in any order.
	Nodes(ctx context.Context, ids []ident.ID) ([]Node, error)
	// Merges returns the nodes above level 1 whose first member is one of firsts, in any order.
	Merges(ctx context.Context, firsts []ident.ID) ([]Node, error)
	// Claim asks for the sole right, until a time, to summarize a node. It
	// returns the node, and a fence of 0 if the node has its summary or is busy
	// at now. No fence is issued twice. A missing node is ErrNotFound.
	Claim(ctx context.Context, node ident.ID, now, until time.Time) (Node, Fence, error)
	// Publish gives a node its summary, unless the lease is over at now: ErrFenced.
	Publish(ctx context.Context, node ident.ID, fence Fence, summary string, now time.Time) error
	// Release ends a lease without a summary. A retryAt that is not zero counts
	// a failure and keeps the node busy until then. A stale fence changes nothing.
	Release(ctx context.Context, node ident.ID, fence Fence, retryAt time.Time) error

	// Conversations lists the named conversations, and the histories that are
	// neither named nor the base of another, the latest used first.
	Conversations(ctx context.Context) ([]Conversation, error)
	// Lineage returns a history after its bases, oldest first, or ErrNotFound.
	Lineage(ctx context.Context, history ident.ID) ([]History, error)
	// LineageFrom is the end of Lineage: the history, and those of its bases that have more than length messages.
	LineageFrom(ctx context.Context, history ident.ID, length int) ([]History, error)
	// Forget removes conversations, with every base, step, call, cut, blob,
	// message and node that no other conversation needs, and starts a new epoch. A
	// conversation that was used after its listed time is left alone, and so is
	// a base. If that leaves no conversation to remove, nothing changes.
	Forget(ctx context.Context, conversations []Conversation) (Forgotten, error)

	// Activity hands emit the steps and then the calls from a time on, a few at
	// a time, as of one moment. The calls come without their asides.
	Activity(ctx context.Context, since time.Time, emit func(*Records) error) error

	// Dump hands every record to emit, a few at a time, as of one moment. A
	// history comes after its base, and before its steps and names. Calls come
	// after their steps, in the order of writing. Altered text is marked Damaged.
	Dump(ctx context.Context, emit func(*Records) error) error
	// Restore adds dumped records, all or none. One that is already stored stays
	// as it is, apart from gaining a summary or a later Used time. The epoch is
	// checked as a Batch's is, and a missing base or history is an ErrConflict.
	Restore(ctx context.Context, epoch int64, records *Records) error
}

// A Batch is what one request writes.
type Batch struct {
	// Epoch, unless 0, is the epoch in which the caller read what it builds on.
	// In any other, Commit fails with ErrConflict.
	Epoch int64

	Messages []Message
	// A history that is already stored only has its Used time advanced.
	// One whose base is not stored, at the length that it implies, is an
	// ErrConflict. A base may come earlier in the same batch.
	Histories []History
	Nodes     []Node
	Cuts      []Cut
	Blobs     []Blob
	// A step whose key is taken is an ErrConflict: of two callers that decide
	// on a view at once, one wins. So is one whose history is not stored.
	// A step advances its history's Used time.
	Steps []Step
	// Move, unless nil, creates or changes a named conversation.
	Move *Move
	// Replace lists those of the batch's messages, blobs and cuts that overwrite
	// what is stored, because the caller could not make sense of that. What the
	// store has itself found damaged is overwritten without being listed.
	Replace []ident.ID
}

// A Settlement is what became of a step. Each part but Step may be nil.
type Settlement struct {
	Step StepKey
	// Outcome replaces the step's.
	Outcome *Outcome
	// Call is stored as a call of Step, whatever step it names itself.
	Call      *Call
	Calibrate *Calibrate
}

// Calibrate changes a model's calibration, while no one else can.
type Calibrate struct {
	Model string
	// Update makes the new data from the stored, which is empty if there is
	// none. It may run more than once, and then its last run counts. It must be
	// quick, and neither change old nor use the store. Its error is Settle's.
	Update func(old []byte) ([]byte, error)
}

// A Move sets a named conversation, provided that it is still at the version
// before To.Version. One that does not exist is at version 0. To.History must
// be stored, or zero.
type Move struct {
	To Named
	// From is the history that it is expected to be at, since a name that was
	// forgotten and used again can come back to the same version.
	From ident.ID
}

// Records is any part of what a tenant has stored.
type Records struct {
	Messages     []Message
	Blobs        []Blob
	Histories    []History
	Nodes        []Node
	Cuts         []Cut
	Steps        []Step
	Calls        []Call
	Named        []Named
	Calibrations []Calibration
}

// Records returns the batch without its conditions.
func (b *Batch) Records() *Records {
	r := &Records{Messages: b.Messages, Blobs: b.Blobs, Histories: b.Histories, Nodes: b.Nodes, Cuts: b.Cuts, Steps: b.Steps}
	if b.Move != nil {
		r.Named = []Named{b.Move.To}
	}
	return r
}

// Found is the answer to Find.
type Found struct {
	// Epoch starts at 1 and grows whenever something is forgotten, or may have
	// been lost to a restored backup. It means nothing to another process.
	Epoch int64
	// Steps has a key for each history that is stored, even one without steps.
	// A history's steps are ordered by profile, then generation.
	Steps map[ident.ID][]Step
	// Damaged lists the tenant's messages, blobs and cuts that a read has found
	// damaged. A batch that holds one of them repairs it.
	Damaged []ident.ID
}

// A Fence identifies one lease on one node.
type Fence int64

// Forgotten counts what Forget removed.
type Forgotten struct {
	Conversations, Messages, Nodes int
}
