package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/pleat/pleat/internal/produce"
	"github.com/pleat/pleat/internal/summarize"
)

// summarizerKeyVariable has no flag, since other users can read a command line.
const summarizerKeyVariable = "PLEAT_SUMMARIZER_KEY"

// noSummarizer is the --summarizer-model that turns summaries off where they are the default.
const noSummarizer = "none"

// summarizerFlags choose the model that writes summaries.
type summarizerFlags struct {
	SummarizerModel string `placeholder:"MODEL" help:"The model that writes summaries, or \"same\" for the conversation's own. Without one, pleat uses digests, which are extracts of the messages."`
	SummarizerURL   string `name:"summarizer-url" placeholder:"URL" help:"Where that model is, with its key in $$PLEAT_SUMMARIZER_KEY. The proxy's default is its upstream, with the caller's key."`
	SummaryFocus    string `placeholder:"TEXT" help:"Your own guidance on what summaries should keep."`

	// rehearsed is set in a replay, where the URL stands for the upstream.
	rehearsed bool
}

// client returns nil if no model is named.
func (f *summarizerFlags) client() (*summarize.Client, error) {
	if f.SummarizerModel == noSummarizer {
		return nil, nil
	}
	client, err := summarize.New(summarize.Config{Model: f.SummarizerModel, URL: f.SummarizerURL, Focus: f.SummaryFocus, Key: os.Getenv(summarizerKeyVariable)})
	if err != nil {
		return nil, usageError{err}
	}
	return client, nil
}

// summarizer is for a command that has no upstream. It takes the conversation's
// model, if known, and returns nil if the flags name none.
func (f *summarizerFlags) summarizer(model string) (produce.Summarizer, error) {
	if f.rehearsed {
		model = cmp.Or(model, summarize.SameModel) // a server with one model takes any name
	}
	client, err := f.client()
	switch {
	case client == nil:
		return nil, err
	case f.SummarizerURL == "":
		return nil, usageError{errors.New("--summarizer-model needs --summarizer-url here, with any key in " + summarizerKeyVariable)}
	case f.SummarizerModel == summarize.SameModel && model == "":
		return nil, usageError{errors.New("the conversation names no model: give --summarizer-model a model's name")}
	}
	return client.For(summarize.Caller{Model: model, Rehearsed: f.rehearsed}), nil
}
