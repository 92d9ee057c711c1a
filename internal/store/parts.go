package store

import "context"

// partBytes is about how much one part holds: some tens of milliseconds' writing.
const partBytes = 2 << 20

// rowBytes is what storing a message costs beside its text, in bytes of text.
const rowBytes = 1 << 10

// CommitInParts is Commit for a batch that may be large, in a store that others
// are waiting for. Most of the messages go ahead in transactions of their own.
// If the rest fails they stay, until the batch is sent again or a conversation is forgotten.
func CommitInParts(ctx context.Context, s Store, batch *Batch) error {
	if batch.Epoch == 0 {
		// Nothing would tell that a Forget had taken the first parts for strays.
		return s.Commit(ctx, batch)
	}
	start, size := 0, 0
	for i, m := range batch.Messages {
		if size >= partBytes {
			if err := s.Commit(ctx, &Batch{Epoch: batch.Epoch, Messages: batch.Messages[start:i], Replace: batch.Replace}); err != nil {
				return err
			}
			start, size = i, 0
		}
		size += rowBytes + len(m.Raw)
	}
	rest := *batch
	rest.Messages = batch.Messages[start:]
	return s.Commit(ctx, &rest)
}
