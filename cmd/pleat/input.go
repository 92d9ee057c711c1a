package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/pleat/pleat/internal/agentlog"
	"github.com/pleat/pleat/internal/bounded"
	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
)

// conversationFlags are what fold and replay share: a file, and how to fold it.
type conversationFlags struct {
	File  string `arg:"" optional:"" default:"-" help:"An agent's session log, JSONL, a JSON array of messages or a request body. The default, -, is standard input."`
	Model string `placeholder:"MODEL" help:"Count tokens as this model has been seen to. The default is the one that a log names, or else o200k."`
	storeFlags
	foldFlags
	summarizerFlags
}

// A conversation is what was read from a file.
type conversation struct {
	*api.Document
	// log is nil unless the file is an agent's own.
	log *agentlog.Log
}

// request asks for the view of the whole conversation.
func (c *conversation) request(budget int) engine.Request {
	r := engine.Request{Format: c.Format, Preamble: c.Preamble, Messages: c.Messages, Budget: budget}
	if c.log != nil {
		r.Model, r.Project = c.log.Model, c.log.Folder
	}
	return r
}

func checkBudget(budget int) error {
	if budget <= 0 {
		return usageError{errors.New("--budget must be a positive number of tokens, such as 16000")}
	}
	return nil
}

// withEngine takes a conversation that has been read, so that bad input leaves no trace in the store.
func (f *conversationFlags) withEngine(ctx context.Context, con *console, doc *conversation, budget int, do func(*engine.Engine, engine.Request) error) (err error) {
	r := doc.request(budget)
	r.Model = cmp.Or(f.Model, r.Model)
	if r.Summarizer, err = f.summarizer(cmp.Or(r.Model, doc.Model)); err != nil {
		return err
	}

	s, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	config := f.config()
	config.Logger = slog.New(slog.NewTextHandler(con.err, &slog.HandlerOptions{Level: slog.LevelWarn}))
	e, err := engine.New(s, config)
	if err != nil {
		return usageError{err}
	}
	defer e.Close()
	if err := do(e, r); err != nil {
		return err
	}
	if e.Pending() > 0 && !config.Wait {
		fmt.Fprintln(con.err, "pleat: some summaries were not finished, so digests stood in; add --wait to wait for them")
	}
	return nil
}

// openInput opens a file, or stdin for "-", and names it for messages.
func openInput(path string, stdin io.Reader) (name string, in io.Reader, done func(), err error) {
	if path == "-" {
		return "standard input", stdin, func() {}, nil
	}
	file, err := os.Open(path)
	return path, file, func() { _ = file.Close() }, err // it is only read
}

// readConversation reads a file, or stdin for "-". Its errors name the file.
func readConversation(ctx context.Context, path string, con *console) (*conversation, error) {
	name, in, done, err := openInput(path, con.in)
	if err != nil {
		return nil, err
	}
	defer done()
	log, data, err := readLog(ctx, path, in)
	if err == nil {
		return fromLog(name, log, con), nil
	}
	var doc *api.Document
	if errors.Is(err, agentlog.ErrNotLog) {
		doc, err = dialect.ReadDocument(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &conversation{Document: doc}, nil
}

// readLog reads an agent's log. With agentlog.ErrNotLog it returns what the input held instead.
func readLog(ctx context.Context, path string, in io.Reader) (log *agentlog.Log, data []byte, err error) {
	if path == "-" {
		path = ""
	}
	if agentlog.IsDatabase(path) {
		folder, _ := os.Getwd() // without one, any folder's session will do
		log, err = agentlog.ReadDatabase(ctx, path, folder)
		return log, nil, err
	}
	if data, err = readBounded(in); err != nil {
		return nil, nil, err
	}
	log, err = agentlog.Read(data, path)
	return log, data, err
}

// fromLog tells the user of anything that the log lacks.
func fromLog(name string, log *agentlog.Log, con *console) *conversation {
	for _, warning := range log.Warnings {
		fmt.Fprintf(con.err, "pleat: %s: %s\n", name, warning)
	}
	return &conversation{log.Document, log}
}

// readBounded reads a file into one buffer of its size, and refuses one over the limit unread.
func readBounded(in io.Reader) ([]byte, error) {
	tooLarge := fmt.Errorf("it is over the limit of %d MiB; split it into several conversations", dialect.MaxDocumentBytes>>20)
	if file, ok := in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > dialect.MaxDocumentBytes {
				return nil, tooLarge
			}
			buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
			_, err := buffer.ReadFrom(io.LimitReader(in, dialect.MaxDocumentBytes+1))
			return buffer.Bytes(), err
		}
	}
	data, err := bounded.Read(nil, in, dialect.MaxDocumentBytes)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, tooLarge
	}
	debug.FreeOSMemory() // the pieces that it was read in are as large again
	return data, err
}
