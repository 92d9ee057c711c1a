package catalog

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/store"
)

const (
	// pageMessages is how many messages are in memory at once.
	pageMessages = 256
	// openingMessages is how far into a conversation its opening words are looked for.
	openingMessages = 4
	openingRunes    = 60
)

// body returns the IDs of a conversation's messages, after its lead.
func (c *Catalog) body(ctx context.Context, v store.Conversation) ([]ident.ID, error) {
	if v.History.IsZero() {
		return nil, nil
	}
	_, ids, err := c.store.Transcript(ctx, v.History, 0)
	return ids, err
}

// Parsed reads stored messages, in the order asked.
func Parsed(ctx context.Context, s store.Store, ids []ident.ID) ([]*message.Message, error) {
	stored, err := s.Messages(ctx, ids)
	if err != nil {
		return nil, err
	}
	messages := make([]*message.Message, len(stored))
	for i, m := range stored {
		if messages[i], err = dialect.Parse(m.Raw); err != nil {
			return nil, fmt.Errorf("message %s is %w: %w", m.ID, store.ErrDamaged, err)
		}
	}
	return messages, nil
}

// Write writes a conversation's messages, one to a line.
func (c *Catalog) Write(ctx context.Context, v store.Conversation, w io.Writer) error {
	body, err := c.body(ctx, v)
	if err != nil {
		return err
	}
	format, err := dialect.ParseFormat(v.Format)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for page := range slices.Chunk(slices.Concat(v.Lead, body), pageMessages) {
		messages, err := Parsed(ctx, c.store, page)
		if err != nil {
			return err
		}
		for _, m := range messages {
			if _, err := out.Write(append(m.In(format).AppendLine(out.AvailableBuffer()), '\n')); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// Opening returns the first words that the user typed, safe to print on one line.
func (c *Catalog) Opening(ctx context.Context, v store.Conversation) (string, error) {
	body, err := c.body(ctx, v)
	if err != nil {
		return "", err
	}
	return Opening(ctx, c.store, body)
}

// Opening is [Catalog.Opening] for the messages after a conversation's lead.
func Opening(ctx context.Context, s store.Store, body []ident.ID) (string, error) {
	messages, err := Parsed(ctx, s, body[:min(len(body), openingMessages)])
	return OpeningOf(messages), err
}

// OpeningOf is [Catalog.Opening] for messages that are at hand.
func OpeningOf(messages []*message.Message) string {
	var opening string
	for _, m := range messages {
		for _, piece := range m.Pieces() {
			text := strings.TrimSpace(piece.Text)
			if piece.Kind != message.TextPiece || text == "" {
				continue
			}
			// Agents put text of their own ahead of the user's words. One that pleat does not know may use any tag.
			if words := record.UserWords(text); m.Role == message.User && words != "" && !strings.HasPrefix(words, "<") {
				return Shorten(words)
			}
			if opening == "" {
				opening = Shorten(text)
			}
		}
	}
	return opening
}

// Shorten returns the start of a text, with a space for each run of spaces and control characters.
func Shorten(text string) string {
	var short []rune
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}) {
		for _, r := range " " + word {
			if len(short) > openingRunes {
				return string(short[1:openingRunes]) + "…"
			}
			short = append(short, r)
		}
	}
	return strings.TrimPrefix(string(short), " ")
}
