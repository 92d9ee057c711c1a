package archive

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/store"
)

// Export writes the tenants' records, each tenant's as of one moment. Damaged
// text goes along, marked, so that one bad record does not cost the whole backup.
func Export(ctx context.Context, s store.Store, tenants []string, w io.Writer) (Totals, error) {
	var totals Totals
	out, sum := bufio.NewWriterSize(w, 64<<10), sha256.New()
	enc := jsontext.NewEncoder(io.MultiWriter(out, sum), options)
	write := func(entries ...entry) error {
		for _, e := range entries {
			if e.Node != nil && e.Node.Leased {
				// Its holder will publish to this store, not to the copy.
				free := *e.Node
				free.Busy, e.Node = time.Time{}, &free
			}
			totals.count(&e)
			if err := json.MarshalEncode(enc, &e); err != nil {
				return err
			}
		}
		return nil
	}

	if err := json.MarshalEncode(enc, header{Version}); err != nil {
		return totals, err
	}
	for _, tenant := range tenants {
		if err := write(entry{Tenant: &tenant}); err != nil {
			return totals, err
		}
		if err := s.Tenant(tenant).Dump(ctx, func(r *store.Records) error { return write(entriesOf(r)...) }); err != nil {
			return totals, err
		}
	}
	if err := write(entry{SHA256: hex.EncodeToString(sum.Sum(nil))}); err != nil {
		return totals, err
	}
	return totals, out.Flush()
}
