package message

// An Event is one thing that happens in a streamed reply.
type Event struct {
	Kind EventKind
	// Block is the stream's number for the block that the event is about, or Unnumbered.
	Block int
	// At tells apart the events that arrive together. Only their dialect reads it.
	At int
	// Holds says what a block that starts is: a TextPiece, CallPiece, ThinkingPiece or OtherPiece.
	Holds Kind
	// Name is a call's tool, or what the event adds to that name.
	Name string
	Stop Stop
}

// Unnumbered is the Block of text in an API that numbers only calls.
const Unnumbered = -1

// An EventKind says what happened.
type EventKind uint8

// The kinds of event.
const (
	BlockStarts EventKind = iota
	BlockGrows
	BlockEnds
	// Stops says why the model stopped, or what the reply cost.
	Stops
)

// A Stop is why a model stopped.
type Stop uint8

// The reasons. Unstated is that of a reply that broke off.
const (
	Unstated Stop = iota
	Finished
	Called
	CutOff
	Refused
)
