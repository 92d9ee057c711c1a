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

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
	"github.com/pleat/pleat/internal/engine"
)

// conversationFlags are what fold and replay share: a file, and how to fold it.
type conversationFlags struct {
	File   string `arg:"" optional:"" default:"-" help:"JSONL, a JSON array of messages or a request body. The default, -, is standard input."`
	Budget int    `required:"" placeholder:"TOKENS" help:"The most input tokens that a request may have."`
	Model  string `placeholder:"MODEL" help:"Count tokens as this model has been seen to. The default is o200k."`
	storeFlags
	foldFlags
	summarizerFlags
}

// withEngine reads the conversation, and only then opens the store, so that bad input leaves no trace.
func (f *conversationFlags) withEngine(ctx context.Context, con *console, do func(*engine.Engine, *api.Document, engine.Request) error) (err error) {
	if f.Budget <= 0 {
		return usageError{errors.New("--budget must be a positive number of tokens, such as 16000")}
	}
	doc, err := readConversation(f.File, con.in)
	if err != nil {
		return err
	}
	r := engine.Request{Format: doc.Format, Model: f.Model, Preamble: doc.Preamble, Messages: doc.Messages, Budget: f.Budget}
	if r.Summarizer, err = f.summarizer(cmp.Or(f.Model, doc.Model)); err != nil {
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
	if err := do(e, doc, r); err != nil {
		return err
	}
	if e.Pending() > 0 {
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
func readConversation(path string, stdin io.Reader) (*api.Document, error) {
	name, in, done, err := openInput(path, stdin)
	if err != nil {
		return nil, err
	}
	defer done()
	data, err := readBounded(in)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	doc, err := dialect.ReadDocument(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return doc, nil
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
	data, err := io.ReadAll(io.LimitReader(in, dialect.MaxDocumentBytes+1))
	if len(data) > dialect.MaxDocumentBytes {
		return nil, tooLarge
	}
	debug.FreeOSMemory() // the pieces that it was read in are as large again
	return data, err
}
