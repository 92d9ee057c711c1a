package inspect

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/store"
)

const (
	// keyMessages is how many of its first messages tell a conversation from most others.
	keyMessages = 3
	// latestMessages is how far back its latest words are looked for.
	latestMessages = 16
)

// A listing is the first conversations from a place on that a filter takes, the latest used first.
type listing struct {
	// Total counts all, whatever the filter. More is set if it takes further ones.
	Total         int            `json:"total"`
	More          bool           `json:"more"`
	Conversations []conversation `json:"conversations"`
}

type conversation struct {
	// History is zero while a named conversation has only its system messages.
	History ident.ID `json:"history,omitzero"`
	// Key stays the same while it grows.
	Key  ident.ID `json:"key"`
	Name string   `json:"name,omitzero"`
	// Opening and Latest are its first and last words.
	Opening  string    `json:"opening"`
	Latest   string    `json:"latest"`
	Project  string    `json:"project,omitzero"`
	Model    string    `json:"model,omitzero"`
	Messages int       `json:"messages"`
	Used     time.Time `json:"used"`
}

func list(ctx context.Context, s store.Store, filter string, from, limit int) (*listing, error) {
	all, err := catalog.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	entries, err := all.Entries(ctx)
	if err != nil {
		return nil, err
	}
	l := &listing{Total: len(entries)}
	for _, e := range window(entries, from, len(entries)) {
		c, err := describeConversation(ctx, s, e)
		switch {
		case errors.Is(err, store.ErrNotFound): // It has just been forgotten.
		case err != nil && !errors.Is(err, store.ErrDamaged):
			return nil, err
		case !c.matches(filter):
		case len(l.Conversations) == limit:
			l.More = true
			return l, nil
		default:
			l.Conversations = append(l.Conversations, c)
		}
	}
	return l, nil
}

func describeConversation(ctx context.Context, s store.Store, e *catalog.Entry) (conversation, error) {
	c := conversation{History: e.History, Name: e.Name, Project: e.Project, Model: e.Model, Messages: len(e.Lead) + e.Length, Used: e.Used}
	if e.History.IsZero() {
		return c, nil
	}
	lineage, err := s.Lineage(ctx, e.History)
	if err != nil {
		return c, err
	}
	body := transcriptOf(lineage)
	c.Key = ident.Sum("conversation", []byte(e.Name), ident.Pack(window(body, 0, keyMessages)))
	if c.Opening, err = catalog.Opening(ctx, s, body); err != nil {
		return c, err
	}
	latest, err := catalog.Parsed(ctx, s, body[max(len(body)-latestMessages, 1):])
	slices.Reverse(latest)
	c.Latest = cmp.Or(catalog.OpeningOf(latest), firstText(latest))
	return c, err
}

// firstText is for an agent whose latest messages are all calls and results.
func firstText(messages []*message.Message) string {
	for _, m := range messages {
		for _, p := range m.Pieces() {
			if text := catalog.Shorten(p.Text); text != "" {
				return text
			}
		}
	}
	return ""
}

// matches reports whether each of the filter's words is in what the list shows.
func (c conversation) matches(filter string) bool {
	shown := strings.ToLower(strings.Join([]string{c.Name, c.Opening, c.Latest, c.Project, c.Model, c.History.String()}, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(filter)), func(word string) bool { return !strings.Contains(shown, word) })
}

// nameOf returns the name of the conversation that is at a history, or "".
func nameOf(ctx context.Context, s store.Store, history ident.ID) (string, error) {
	all, err := s.Conversations(ctx)
	if i := slices.IndexFunc(all, func(c store.Conversation) bool { return c.History == history && c.Name != "" }); i >= 0 {
		return all[i].Name, nil
	}
	return "", err
}
