package fake

import (
	"net/http"
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	itemReference = "item_reference"
	// maxHeld bounds the stored responses and items together.
	maxHeld = 4096
)

// heldHistory is what the Responses API stores, by the id of a response or an item.
type heldHistory struct {
	byID *simplelru.LRU[string, []Message]
}

func (r *Request) stores() bool {
	return r.API == Responses && (r.params.Store == nil || *r.params.Store)
}

func (h *heldHistory) get(id string) ([]Message, bool) {
	if h.byID == nil {
		return nil, false
	}
	return h.byID.Get(id)
}

// keep stores a reply, and the history that ends in it.
func (h *heldHistory) keep(c *Call) {
	if !c.stores() {
		return
	}
	if h.byID == nil {
		h.byID, _ = simplelru.NewLRU[string, []Message](maxHeld, nil) // It fails only on a size below 1.
	}
	history := slices.Clip(c.Messages)
	for i, b := range c.Reply.Blocks {
		item := Message{Assistant, c.Reply.Blocks[i : i+1]}
		h.byID.Add(b.ItemID, []Message{item})
		history = append(history, item)
	}
	h.byID.Add(responseID(c), history)
}

// resolve puts stored history in place of the request's references to it.
func (h *heldHistory) resolve(r *Request, foreign bool) *Problem {
	if r.API != Responses {
		return nil
	}
	r.Partial = r.params.Conversation != nil && r.params.Conversation.Kind() != 'n'
	for n, m := range r.Messages {
		if len(m.Blocks) != 1 {
			continue
		}
		b := &m.Blocks[0]
		if b.Type != itemReference && (b.Kind != Thinking || b.Signature != "") {
			continue
		}
		if item, ok := h.get(b.ItemID); ok {
			r.Messages[n] = item[0]
		} else if foreign && r.stores() {
			r.Partial = true
		} else if b.ItemID != "" {
			return refuse(Malformed, "Item with id '%s' not found. Items are not persisted when store is set to false. "+
				"Try again with store set to true, or remove this item from your input.", b.ItemID).
				at("input").as(http.StatusNotFound, "invalid_request_error", "")
		}
	}
	id := r.params.PreviousResponseID
	if id == "" {
		return nil
	}
	history, ok := h.get(id)
	if !ok && !foreign {
		return refuse(Malformed, "Previous response with id '%s' not found.", id).
			at("previous_response_id").as(http.StatusBadRequest, "invalid_request_error", "previous_response_not_found")
	}
	r.Messages, r.Partial = slices.Concat(history, r.Messages), r.Partial || !ok
	return nil
}
