package fake

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// An API is one of the request formats.
type API string

// The APIs.
const (
	Anthropic API = "anthropic"
	Chat      API = "chat"
	Responses API = "responses"
	// Google is Gemini's own. The Gemini dialect is its imitation of Chat.
	Google API = "gemini"
)

// APIs lists every API.
var APIs = []API{Anthropic, Chat, Responses, Google}

// IsOpenAI reports whether the API is Chat or Responses.
func (a API) IsOpenAI() bool { return a == Chat || a == Responses }

// Path returns the route on which the API generates a reply.
func (a API) Path() string {
	switch a {
	case Anthropic:
		return "/v1/messages"
	case Chat:
		return "/v1/chat/completions"
	case Google:
		return googleRoute(DefaultModel, false)
	default:
		return "/v1/responses"
	}
}

// A Role says who a message is from.
type Role string

// The roles. System includes OpenAI's "developer". Anthropic has no ToolRole:
// its results arrive in user messages.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	ToolRole  Role = "tool"
)

// A Kind is the sort of content in a block.
type Kind uint8

// The kinds. Opaque is whatever the provider counts and fingerprints but does not read.
const (
	Text Kind = iota
	Image
	Thinking
	ToolCall
	ToolResult
	Opaque
)

// A Block is one piece of content, the same in every API.
type Block struct {
	Kind Kind
	// Type is the API's own name for the block, such as "custom_tool_call".
	// When building a block, leave it empty for the usual one.
	Type string
	// Text is the text, the visible thinking, a call's arguments, a result's
	// output, or an image's data URL.
	Text string
	// ID pairs a call with its result.
	ID string
	// Name and Namespace say which tool is called.
	Name, Namespace string
	// Signature is Anthropic's signature, OpenAI's encrypted content, or on a
	// call Gemini's thought signature.
	Signature string
	// ItemID is the id of the Responses item that holds the block.
	ItemID  string
	IsError bool
	// Cache is the lifetime of a cache breakpoint on this block, such as "5m". Empty means none.
	Cache string
	// Tokens is the block's size before Config.TokenScale. The provider sets it.
	Tokens int

	sum     uint64 // of the content, without layout, ids of items or cache marks
	images  int
	answers string // the tool that a result names, on Gemini
	seal    seal   // what Signature says, if this package wrote it
}

// Sum returns a hash of the content of a block that the provider has read.
func (b *Block) Sum() uint64 { return b.sum }

// A Message is a message, or an item of the Responses API.
type Message struct {
	Role   Role
	Blocks []Block
}

// Say returns a message of one text block.
func Say(role Role, text string) Message { return Message{role, []Block{{Text: text}}} }

// Text joins the message's text blocks.
func (m Message) Text() string { return m.join(Text) }

// Calls returns the message's tool calls.
func (m Message) Calls() []Block {
	var calls []Block
	for i := range m.Blocks {
		if m.Blocks[i].Kind == ToolCall {
			calls = append(calls, m.Blocks[i])
		}
	}
	return calls
}

func (m Message) join(kind Kind) string {
	var texts []string
	for i := range m.Blocks {
		if m.Blocks[i].Kind == kind {
			texts = append(texts, m.Blocks[i].Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (m Message) has(kind Kind) bool {
	for i := range m.Blocks {
		if m.Blocks[i].Kind == kind {
			return true
		}
	}
	return false
}

// A Tool is a tool that the model may call.
type Tool struct {
	Name, Namespace, Description string
	// Schema is the JSON Schema of the arguments.
	Schema jsontext.Value
	// Freeform tools take plain text for arguments. Only Responses has them.
	Freeform bool
}

// A Request is a request in any API, normalized. Its contents are shared with
// other requests and must not be changed.
type Request struct {
	// N numbers the provider's calls from 1.
	N      int
	API    API
	Header http.Header
	Model  string
	Stream bool
	// MaxOutput is the cap on output tokens, or 0 for none.
	MaxOutput int
	// System is the prompt that is sent apart from the messages. See SystemPrompt.
	System []Block
	// Tools includes those declared by additional_tools items.
	Tools []Tool
	// Messages has one entry for each on the wire, after any that the server holds.
	Messages []Message
	// Counting is set on the token-counting routes.
	Counting bool
	// Compacting is set when the server is asked to compact the history.
	Compacting bool
	// Partial is set when the request refers to server-held history that this provider never saw.
	Partial bool
	// NoTools is set when tool_choice forbids calls.
	NoTools bool
	// WantsJSON is set when a request to Gemini asks for a reply in JSON.
	WantsJSON bool
	// Thinks is set when a real model would reply with signed thinking.
	Thinks bool

	params     *params
	toolBlocks []Block
	array      bool // the stream is to be a JSON array
	vertex     bool // it is for Gemini there
}

// SystemPrompt joins System and the system messages that open the conversation.
func (r *Request) SystemPrompt() string {
	blocks := slices.Clip(r.System)
	for _, m := range r.Messages {
		if m.Role != System {
			break
		}
		blocks = append(blocks, m.Blocks...)
	}
	return Message{Blocks: blocks}.Text()
}

// Contains reports whether any block of any message holds text.
func (r *Request) Contains(text string) bool {
	for _, m := range r.Messages {
		for i := range m.Blocks {
			if m.Blocks[i].Kind != Image && strings.Contains(m.Blocks[i].Text, text) {
				return true
			}
		}
	}
	return false
}
