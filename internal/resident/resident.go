// Package resident serves an engine over the line protocol of "pleat stdio",
// which docs/reference/protocol.md describes: one JSON line in, and one out.
package resident

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pleat/pleat"
	"github.com/pleat/pleat/internal/lines"
	"github.com/pleat/pleat/internal/rank"
)

const (
	// DefaultMaxLineBytes holds a history of some 16 million tokens.
	DefaultMaxLineBytes = 64 << 20

	// maxOpenViews is how many of the latest views can have their usage reported.
	maxOpenViews = 256
	maxIDBytes   = 256 // as JSON
)

// Messages pass through as they came: a client's lone surrogate or repeated key
// is the provider's to judge. U+2028 is escaped since some readers end a line there.
var (
	lenient      = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	readOptions  = json.JoinOptions(lenient, json.RejectUnknownMembers(true))
	writeOptions = json.JoinOptions(lenient, jsontext.PreserveRawStrings(true), jsontext.EscapeForJS(true))
)

// Config holds a server's settings.
type Config struct {
	// Budget and Model serve the requests that name none.
	Budget int
	Model  string
	// MaxLineBytes bounds a request. 0 means DefaultMaxLineBytes.
	MaxLineBytes int
}

// A Server answers requests one at a time.
type Server struct {
	engine *pleat.Engine
	config Config
	ranker rank.Responder

	views    *simplelru.LRU[int, *pleat.View]
	lastView int
}

// New returns a Server over an engine, which stays the caller's to close.
func New(engine *pleat.Engine, config Config) *Server {
	if config.MaxLineBytes == 0 {
		config.MaxLineBytes = DefaultMaxLineBytes
	}
	views, _ := simplelru.NewLRU[int, *pleat.View](maxOpenViews, nil) // fails only for a size below 1
	return &Server{engine: engine, config: config, views: views}
}

// Serve answers each line of in with one write to out, until the input ends.
// Only a failure to read or to write ends it sooner.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	requests := lines.NewReader(in, s.config.MaxLineBytes)
	for {
		var answer response
		switch line, err := requests.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, lines.ErrTooLong):
			answer.Error = refuse(codeLineTooLong, "keep a line within %d bytes: append the history in parts", s.config.MaxLineBytes)
		case err != nil:
			return fmt.Errorf("read a request: %w", err)
		default:
			answer = s.answer(ctx, line)
		}
		line, err := json.Marshal(&answer, writeOptions)
		if err != nil {
			line, _ = json.Marshal(response{ID: answer.ID, Error: failureOf(err)}, writeOptions) // the id has been read as JSON
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return fmt.Errorf("write a response: %w", err)
		}
	}
}

// An envelope holds the keys that every request has.
type envelope struct {
	ID jsontext.Value `json:"id"`
	Op string         `json:"op"`
}

type response struct {
	ID     jsontext.Value `json:"id"`
	Result any            `json:"result,omitzero"`
	Error  *failure       `json:"error,omitzero"`
}

// An operation is a request of one kind, which the line is decoded into.
type operation interface {
	do(ctx context.Context, s *Server) (result any, err error)
}

func (s *Server) answer(ctx context.Context, line []byte) response {
	line, messages := splitMessages(line)
	// The op is read as any value, so that a wrong one does not lose the id after it.
	var head *struct {
		ID jsontext.Value `json:"id"`
		Op jsontext.Value `json:"op"`
	}
	if err := json.Unmarshal(line, &head, lenient); err != nil || head == nil {
		return response{Error: refuse(codeInvalidJSON, "send one JSON object on each line")}
	}
	if !isID(head.ID) {
		return response{Error: refuse(codeInvalidRequest, "make the id a number or a string, of at most %d bytes", maxIDBytes)}
	}
	name, _ := jsontext.AppendUnquote(nil, head.Op) // anything but a string names no operation
	op := operationNamed(string(name))
	if op == nil {
		return response{ID: head.ID, Error: refuse(codeUnknownOp, "set op to append, view, fold, usage, overflow, search, expand, tools, call, forget or rank")}
	}
	if err := json.Unmarshal(line, op, readOptions); err != nil {
		return response{ID: head.ID, Error: misshapen(string(name), err)}
	}
	if list, ok := op.(messageTaker); ok && messages != nil {
		list.setMessages(messages)
	}
	result, err := op.do(ctx, s)
	if err != nil {
		return response{ID: head.ID, Error: failureOf(err)}
	}
	return response{ID: head.ID, Result: result}
}

func isID(id jsontext.Value) bool {
	kind := id.Kind()
	return id == nil || len(id) <= maxIDBytes && (kind == 'n' || kind == '"' || kind == '0')
}
