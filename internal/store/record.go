package store

import (
	"time"

	"github.com/pleat/pleat/internal/ident"
)

// The fields' JSON names are those of an exported archive, and never change.

// A Message is the JSON of one message, as it first arrived.
type Message struct {
	ID  ident.ID `json:"id,omitzero"`
	Raw []byte   `json:"raw"`
	// Index is its place, from 0, in the first conversation that held it.
	Index int `json:"index,omitzero"`
	// Damaged marks text that is not what was first stored. It passes only from Dump to Restore.
	Damaged bool `json:"damaged,omitzero"`
}

// A History is a list of messages, stored as its difference from an earlier one.
// The system messages that lead a conversation are not part of it, because
// they often hold the date: its ID, length and indexes all leave them out.
type History struct {
	// ID is the hash chain over the messages.
	ID     ident.ID `json:"id,omitzero"`
	Length int      `json:"length,omitzero"`
	// Base is a history of Length-len(Appended) messages, or zero.
	Base     ident.ID   `json:"base,omitzero"`
	Appended []ident.ID `json:"appended,omitempty"`
	// Rewritten lists the messages of the base that this history replaces.
	Rewritten []Rewrite `json:"rewritten,omitempty"`
	// LastReply, unless zero, is a key that finds the history when its ID is not known. It is opaque to the store.
	LastReply ident.ID `json:"last_reply,omitzero"`
	// Lead is the system messages that first came with it.
	Lead   []ident.ID `json:"lead,omitempty"`
	Format string     `json:"format,omitzero"`
	Used   time.Time  `json:"used,omitzero"`
}

// A Rewrite puts another message at an index.
type Rewrite struct {
	Index   int      `json:"index,omitzero"`
	Message ident.ID `json:"message,omitzero"`
}

// Named is a conversation that its user appends to by name.
type Named struct {
	Name    string `json:"name,omitzero"`
	Version int64  `json:"version,omitzero"`
	// History is zero while the conversation has only its lead.
	History ident.ID   `json:"history,omitzero"`
	Lead    []ident.ID `json:"lead,omitempty"`
	// Viewed is the history at which the last view was taken, or zero.
	Viewed ident.ID  `json:"viewed,omitzero"`
	Format string    `json:"format,omitzero"`
	Used   time.Time `json:"used,omitzero"`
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

// A Node stands for a span of history. It is kept while all its members are, and its History.
type Node struct {
	ID    ident.ID `json:"id,omitzero"`
	Level int      `json:"level,omitzero"`
	// Members are messages at level 1, and nodes above it.
	Members []ident.ID `json:"members,omitempty"`
	// History, unless zero, is the one that its summary's writer had in sight.
	History ident.ID `json:"history,omitzero"`
	// Length and Weight total the messages under it.
	Length int `json:"length,omitzero"`
	Weight int `json:"weight,omitzero"`
	// Digest is empty if it was damaged, until the node is written again.
	Digest string `json:"digest,omitzero"`
	// Summary is empty until one is published, and again if that was damaged.
	Summary string `json:"summary,omitzero"`
	// Busy is when the lease, or the pause after a failure, ends.
	Busy time.Time `json:"busy,omitzero"`
	// Leased tells that Busy ends a lease, not a pause. It is read, and never written.
	Leased   bool `json:"-"`
	Failures int  `json:"failures,omitzero"`
}

// A Cut is a refold's decision. It is kept while a step uses it, and so is its
// history, which its handle names.
type Cut struct {
	ID      ident.ID `json:"id,omitzero"`
	History ident.ID `json:"history,omitzero"`
	// Data is opaque to the store.
	Data []byte `json:"data"`
	// Damaged is as in a Message.
	Damaged bool `json:"damaged,omitzero"`
}

// A Blob is a part of a request or a view that is no message of the history:
// a system prompt, tools, a clip. It is kept while a step lists it.
type Blob struct {
	ID   ident.ID `json:"id,omitzero"`
	Data []byte   `json:"data"`
	// Damaged is as in a Message.
	Damaged bool `json:"damaged,omitzero"`
}

// A StepKey names a step.
type StepKey struct {
	History ident.ID `json:"history,omitzero"`
	// Profile stands for the model and the configured settings.
	Profile ident.ID `json:"profile,omitzero"`
	// Generation counts, from 1, the different views of this history and profile.
	Generation int `json:"generation,omitzero"`
}

// A Step records which view stood for a history. It is kept while that history is.
type Step struct {
	StepKey
	Model string `json:"model,omitzero"`
	// Rehearsal marks a view that no provider was sent.
	Rehearsal bool `json:"rehearsal,omitzero"`
	// Cut is zero while nothing is folded.
	Cut ident.ID `json:"cut,omitzero"`
	// Lead lists the leading system messages, which it keeps stored.
	Lead []ident.ID `json:"lead,omitempty"`
	// Blobs lists the blobs that it keeps stored.
	Blobs []ident.ID `json:"blobs,omitempty"`
	// Data is opaque to the store.
	Data    []byte    `json:"data"`
	At      time.Time `json:"at,omitzero"`
	Outcome Outcome   `json:"outcome,omitzero"`
	// HasAsides tells that one of its calls has an Aside. It is read, and never written.
	HasAsides bool `json:"-"`
}

// A Call is one request that went upstream for a step. It is kept while its step is.
type Call struct {
	// ID is the caller's choice. Of the calls at one history with one ID, the first is kept.
	ID      ident.ID  `json:"id,omitzero"`
	Step    StepKey   `json:"step"`
	Purpose Purpose   `json:"purpose,omitzero"`
	Model   string    `json:"model,omitzero"`
	At      time.Time `json:"at,omitzero"`
	// Status is the HTTP status, or 0 if none came.
	Status  int     `json:"status,omitzero"`
	Outcome Outcome `json:"outcome,omitzero"`
	// Aside is opaque to the store, and holds text of the conversation. Most calls have none.
	Aside []byte `json:"aside,omitzero"`
}

// A Purpose is what a call was made for.
type Purpose string

// The values are stored.
const (
	// Reply asks for the reply to a view.
	Reply Purpose = "reply"
	// Recall is a later round of a reply, after pleat has answered calls of its own tools.
	Recall Purpose = "recall"
	// Summary asks for a summary.
	Summary Purpose = "summary"
)

// An Outcome is what the provider made of a step. Token counts are 0 when unreported.
type Outcome struct {
	Refusal Refusal `json:"refusal,omitzero"`
	// Input includes CacheRead and CacheWrite.
	Input      int `json:"input,omitzero"`
	CacheRead  int `json:"cache_read,omitzero"`
	CacheWrite int `json:"cache_write,omitzero"`
	Output     int `json:"output,omitzero"`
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
	Model string `json:"model,omitzero"`
	// Data is opaque to the store, and holds no text of a conversation.
	Data []byte `json:"data"`
}
