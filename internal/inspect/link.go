package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

// Link returns the fragment of the page's URL that opens a conversation by its name, or whatever has a handle.
func Link(ctx context.Context, s store.Store, all *catalog.Catalog, nameOrHandle string) (string, error) {
	c, err := all.FindAny(ctx, nameOrHandle)
	if err != nil {
		return "", err
	}
	if c.History.IsZero() {
		return "", fmt.Errorf("%s has only system messages so far, so there is nothing to inspect", catalog.Label(c))
	}
	link := "history=" + c.History.String()
	id, notHandle := ident.Parse(nameOrHandle)
	if notHandle != nil {
		return link, nil //nolint:nilerr // It is a name.
	}
	_, body, err := s.Transcript(ctx, c.History, 0)
	if err != nil {
		return "", err
	}
	if index := slices.Index(slices.Concat(c.Lead, body), id); index >= 0 {
		return fmt.Sprintf("%s&tab=history&message=%d", link, index), nil
	}
	nodes, err := s.Nodes(ctx, []ident.ID{id})
	switch {
	case len(nodes) > 0:
		link += "&tab=node&node=" + id.String()
	case !slices.ContainsFunc(all.Conversations, func(tip store.Conversation) bool { return tip.History == c.History }):
		link += fmt.Sprint("&at=", len(c.Lead)+c.Length)
	}
	return link, err
}
