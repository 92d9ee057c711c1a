package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
)

// Bearer returns the headers for a key that goes as a bearer token. It may be empty.
func Bearer(key string) http.Header {
	if key == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Bearer " + key}}
}

// Borrow returns the headers of a request that pleat makes in a caller's name.
// Gateways take credentials under any name, so all are kept but those that
// describe the caller's own request.
func Borrow(caller http.Header) http.Header {
	header := caller.Clone()
	for name := range header {
		lower := strings.ToLower(name)
		if strings.HasPrefix(lower, "content-") || strings.HasPrefix(lower, "accept") || strings.HasPrefix(lower, "x-stainless-") ||
			strings.HasPrefix(lower, "x-codex-") || strings.HasSuffix(lower, "idempotency-key") || strings.HasSuffix(lower, "request-id") ||
			lower == "expect" {
			delete(header, name)
		}
	}
	return header
}

// BorrowQuery is Borrow for a query, which may hold a key. Google's "alt" says how the caller's own reply is framed.
func BorrowQuery(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "alt" || name == "$alt" || name == "%24alt"
	}), "&")
}

// A Prompt is a request for one piece of text. It sets nothing that a model
// might refuse: no temperature, no thinking, no tools.
type Prompt struct {
	Model, System, User string
	OutputCap           int
	// CapField is the field for OutputCap that a Chat server is known to take, if any.
	CapField string
	// OtherCapField is set if the server has refused the one that would be chosen.
	OtherCapField bool
	Platform      Platform
}

// A PlainMessage is one of text alone.
type PlainMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// An Answer is the reply to a Prompt.
type Answer struct {
	Text string
	// CutOff is set if the model was stopped before it had finished.
	CutOff  bool
	Refused bool
	// Called is set if the model called a tool.
	Called bool
	// Reasoned is set if the model spent part of the output cap on thinking.
	Reasoned bool
}

// Add reads content, which is a string or a list of blocks.
func (a *Answer) Add(content jsontext.Value) {
	a.Text += jsontree.Decode[string](content)
	for _, block := range jsontree.Decode[[]struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}](content) {
		switch block.Type {
		case "text", "output_text":
			a.Text += block.Text
		case "refusal":
			a.Refused = true
		case "thinking", "redacted_thinking":
			a.Reasoned = true
		}
	}
}

// Stopped returns the answer once all of it has been read.
func (a Answer) Stopped(why message.Stop) Answer {
	a.CutOff = why == message.CutOff
	a.Called = why == message.Called
	a.Refused = a.Refused || why == message.Refused
	a.Text = strings.TrimSpace(a.Text)
	// Local servers may leave a model's thinking in its text.
	if strings.HasPrefix(a.Text, "<think>") {
		_, after, _ := strings.Cut(a.Text, "</think>")
		a.Text, a.Reasoned = strings.TrimSpace(after), true
	}
	return a
}
