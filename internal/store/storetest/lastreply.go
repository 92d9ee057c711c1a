package storetest

import (
	"github.com/pleat/pleat/internal/ident"
	"github.com/pleat/pleat/internal/store"
)

func testLastReply(f *Fixture) {
	key := ID("key")
	var histories []store.History
	for _, text := range []string{"first", "second", "third"} {
		batch := Extend(store.History{}, 1, text)
		batch.Histories[0].LastReply = key
		f.Commit(batch)
		histories = append(histories, batch.Histories[0])
	}
	f.Commit(Extend(store.History{}, 1, "without a key"))
	first, second, third := histories[0], histories[1], histories[2]
	keys := []ident.ID{key, ID("unknown"), {}, key}

	want(f, []store.History{first})(f.Store.Lineage(f.Context(), first.ID))
	want(f, map[ident.ID][]ident.ID{key: {third.ID, second.ID}})(f.Store.ByLastReply(f.Context(), keys, 2))
	want(f, map[ident.ID][]ident.ID{})(f.Store.Tenant("other").ByLastReply(f.Context(), keys, 2))
	want(f, store.Forgotten{Conversations: 1, Messages: 1})(f.Store.Forget(f.Context(), []store.Conversation{third.Conversation()}))
	want(f, map[ident.ID][]ident.ID{key: {second.ID, first.ID}})(f.Store.ByLastReply(f.Context(), keys, 2))
}
