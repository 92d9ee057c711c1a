// Package api defines what pleat asks of a provider's API, and holds what the
// APIs have in common. It reads and writes bytes, and leaves sending them to its callers.
package api

import (
	"net/http"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// A Dialect is one provider API. It has no state.
type Dialect interface {
	// Format also says where a message may stand.
	Format() message.Format
	Routes
	Messages
	Requests
	Replies
	Rounds
}

// Routes says how an API is reached.
type Routes interface {
	// Match finds a route by the end of a path, since gateways add to its start.
	Match(path string) (Route, bool)
	// GeneratePath returns the path at which the API behind a route writes a reply.
	GeneratePath(r Route) string
	// ClaimsHeader reports whether only this API's clients send such headers.
	ClaimsHeader(h http.Header) bool
	// Authorize returns the headers of a request that pleat makes with its own key, which may be empty.
	Authorize(key string) http.Header
	// Probes lists the API's own ways to find a model's window.
	Probes(r Route, model string) []Probe
}

// Messages reads an API's messages. They are stored by content, without their
// route, so each is read by the dialect whose marks it bears, or else as plain.
type Messages interface {
	// Claims reports whether a message has something that only this API has.
	Claims(m jsontree.Value) bool
	// Read describes a message that it claims.
	Read(r Reading, m jsontree.Value) error
	// ReadBlock describes a block, if it is one of this API's. It may stand in
	// any message, since compatible servers borrow the blocks of other APIs.
	ReadBlock(r Reading, b jsontree.Value, blockType string, like message.Part) bool
}

// Requests reads and writes an API's request bodies.
type Requests interface {
	Fields() Fields
	// ClaimsBody reports whether a body has a field that only this API has.
	ClaimsBody(d *Document) bool
	ReadRequest(d *Document) Request
	// WritePrompt returns a request that is neither streamed nor stored.
	WritePrompt(p Prompt) []byte
	// WriteTool returns an entry for a request's list of tools.
	WriteTool(t Tool) []byte
}

// Replies reads and writes what an API answers.
type Replies interface {
	// NewDecoder returns the reader of one reply, which tells m what it says of its request.
	NewDecoder(m *Meter) Decoder
	// NewEncoder returns the writer of one stream.
	NewEncoder() Encoder
	// ReadAnswer reads a reply that was not streamed.
	ReadAnswer(body []byte) Answer
	// WriteProblem returns a response body, and WriteProblemEvent the event that ends a stream.
	WriteProblem(p Problem) []byte
	WriteProblemEvent(p Problem) []byte
}

// Rounds lets pleat answer some of a reply's calls itself, and go on with the reply.
type Rounds interface {
	// Offer returns the body of a request, with tools after the agent's own.
	Offer(d *Document, view []*message.Message, tools []Tool) []byte
	// Unannounce returns a reply or an event without those tools, if it repeats its request's.
	Unannounce(data []byte, tools []string) []byte
	// ReadBlocks reads a reply that was not streamed, and Assemble the frames of one that was.
	ReadBlocks(body []byte) ([]Block, message.Stop)
	Assemble(frames []Frame) []Block
	// WriteSaid returns the messages that put a reply into a history, and WriteResults those that answer its calls.
	WriteSaid(blocks []Block) [][]byte
	WriteResults(results []Result) [][]byte
	// WriteWhole returns a reply that was not streamed, with other blocks and another ending.
	WriteWhole(body []byte, blocks []Block, end Ending) []byte
	// TextBlock returns a block of pleat's own words.
	TextBlock(r Remark) Block
}

// A Decoder reads one reply.
type Decoder interface {
	// Event fills in a frame from its Name and Data. Its stage is Content until then.
	Event(f *Frame)
	// Whole reads a reply that is not streamed.
	Whole(body []byte)
}

// An Encoder writes one stream, whose frames may come from several.
type Encoder interface {
	// Write appends a frame as its fields now describe it, without the events
	// that were taken from it. What pleat does not read of it stays as it came.
	Write(dst []byte, f Frame) []byte
	// Say appends a text block of pleat's own, under that number.
	Say(dst []byte, block int, r Remark) []byte
	// KeepAlive appends what tells a client that the stream goes on.
	KeepAlive(dst []byte) []byte
}

// A Withholder is an Encoder that has to see the frames of which nothing is written.
type Withholder interface {
	Withhold(f Frame)
}
