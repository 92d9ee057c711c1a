package store

import (
	"time"

	"github.com/pleat/pleat/internal/ident"
)

// A Message is the JSON of one message, as it first arrived.
type Message struct {
	ID  ident.ID
	Raw []byte
	// Index is its place, from 0, in the first conversation that held it.
	Index int
}

// A History is a list of messages, stored as its difference from an earlier one.
// The system messages that lead a conversation are not part of it, because
// they often hold the date: its ID, length and indexes all leave them out.
type History struct {
	// ID is the hash chain over the messages.
	ID     ident.ID
	Length int
	// Base is a history of Length-len(Appended) messages, or zero.
	Base     ident.ID
	Appended []ident.ID
	// Rewritten lists the messages of the base that this history replaces.
	Rewritten []Rewrite
	// Lead is the system messages that first came with it.
	Lead   []ident.ID
	Format string
	Used   time.Time
}

// A Rewrite puts another message at an index.
type Rewrite struct {
	Index   int
	Message ident.ID
}

// Named is a conversation that its user appends to by name.
type Named struct {
	Name    string
	Version int64
	// History is zero while the conversation has only its lead.
	History ident.ID
	Lead    []ident.ID
	// Viewed is the history at which the last view was taken, or zero.
	Viewed ident.ID
	Format string
	Used   time.Time
}

// A Conversation is the tip of a line of histories.
type Conversation struct {
	// Name is empty unless the conversation is Named.
	Name    string
	History ident.ID
	Length  int
	Lead    []ident.ID
	Format  string
	// Used is the later of the name's last use and the history's.
	Used time.Time
}

// A Node stands for a span of history. It is kept while all its members are.
type Node struct {
	ID    ident.ID
	Level int
	// Members are messages at level 1, and nodes above it.
	Members []ident.ID
	// Length and Weight total the messages under it.
	Length, Weight int
	Digest         string
	// Summary is empty until one is published.
	Summary string
	// Busy is when the lease, or the pause after a failure, ends.
	Busy time.Time
	// Leased tells that Busy ends a lease, not a pause. It is read, and never written.
	Leased   bool
	Failures int
}

// A Cut is a refold's decision. It is kept while a step uses it, and so is its
// history, which its handle names.
type Cut struct {
	ID      ident.ID
	History ident.ID
	// Data is opaque to the store.
	Data []byte
}

// A Blob is a part of a request or a view that is no message of the history:
// a system prompt, tools, a clip. It is kept while a step lists it.
type Blob struct {
	ID   ident.ID
	Data []byte
}

// A StepKey names a step.
type StepKey struct {
	History ident.ID
	// Profile stands for the model and the configured settings.
	Profile ident.ID
	// Generation counts, from 1, the different views of this history and profile.
	Generation int
}

// A Step records which view stood for a history. It is kept while that history is.
type Step struct {
	StepKey
	Model string
	// Rehearsal marks a view that no provider was sent.
	Rehearsal bool
	// Cut is zero while nothing is folded.
	Cut ident.ID
	// Lead lists the leading system messages, which it keeps stored.
	Lead []ident.ID
	// Blobs lists the blobs that it keeps stored.
	Blobs []ident.ID
	// Data is opaque to the store.
	Data    []byte
	At      time.Time
	Outcome Outcome
}

// An Outcome is what the provider made of a step. Token counts are 0 when unreported.
type Outcome struct {
	Refusal Refusal
	// Input includes CacheRead and CacheWrite.
	Input, CacheRead, CacheWrite, Output int
}

// A Refusal is why a provider turned a view down.
type Refusal int

// The values are stored.
const (
	NotRefused Refusal = iota
	TooLong
	StaleThinking
)

// A Calibration is what has been learned about a model's counting and its window.
type Calibration struct {
	Model string
	// Data is opaque to the store, and holds no text of a conversation.
	Data []byte
}
