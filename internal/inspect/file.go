package inspect

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/engine"
	"github.com/pleat/pleat/internal/stats"
	"github.com/pleat/pleat/internal/store"
)

// packBytes is about how much JSON a browser unpacks to get at one record.
const packBytes = 512 << 10

// WriteFile writes the page with all that it needs to show those steps of one
// conversation, and nothing else of the store. There is at least one, and they are in order.
func WriteFile(ctx context.Context, w io.Writer, s store.Store, steps []store.StepKey, prices stats.Prices) error {
	wanted := make(map[store.StepKey]bool, len(steps))
	for _, key := range steps {
		wanted[key] = true
	}
	last := steps[len(steps)-1]
	r, err := loadRun(ctx, s, runKey{history: last.History}, prices, func(key store.StepKey) bool { return wanted[key] })
	if err != nil {
		return err
	}
	f := &file{run: r, out: bufio.NewWriter(w), written: map[string]bool{}}
	fmt.Fprint(f.out, thePage().opening(""))
	if err := f.writeRecords(ctx, prices); err != nil {
		return err
	}
	fmt.Fprint(f.out, thePage().afterRecords)
	return f.out.Flush()
}

// A file holds named records in packs: JSON arrays, compressed, and in base64
// so that no text can end its element. The last pack lists the names in the others.
type file struct {
	*run
	// out keeps its first error for Flush.
	out *bufio.Writer

	written map[string]bool
	index   [][]string
	// names and records are those of the pack being filled.
	names   []string
	records bytes.Buffer
}

func (f *file) writeRecords(ctx context.Context, prices stats.Prices) error {
	o, err := f.overview(ctx, prices)
	if err != nil {
		return err
	}
	if err := f.add("overview", o); err != nil {
		return err
	}
	for _, write := range []func(context.Context) error{f.writeMessages, f.writeViews} {
		f.closePack()
		if err := write(ctx); err != nil {
			return err
		}
	}
	f.closePack()
	err = f.add("index", f.index)
	f.closePack()
	return err
}

func (f *file) writeMessages(ctx context.Context) error {
	for number := 0; number*pageMessages < len(f.messages); number++ {
		messages, err := f.page(ctx, number)
		if err == nil {
			err = f.add(fmt.Sprint("page/", number), messages)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) writeViews(ctx context.Context) error {
	playback, now := engine.NewPlayback(f.store), time.Now()
	for i := range f.steps {
		v, err := f.view(ctx, playback, i, now)
		if err != nil {
			return err
		}
		if err := errors.Join(f.add(fmt.Sprint("view/", i), v), f.addOthers(&v.selection), f.addOthers(&v.Said), ctx.Err()); err != nil {
			return err
		}
		if !v.Cut.IsZero() && f.claim("brief/"+v.Cut.String()) {
			if err := f.addCut(ctx, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// addCut adds a view's brief and nodes.
func (f *file) addCut(ctx context.Context, v *view) error {
	brief, err := f.brief(ctx, v.Cut)
	if err != nil {
		return err
	}
	for _, b := range v.Bands {
		if b.Node != nil {
			if err := f.addNode(ctx, *b.Node); err != nil {
				return err
			}
		}
	}
	return f.add("brief/"+v.Cut.String(), brief)
}

// addNode adds a node and all below it.
func (f *file) addNode(ctx context.Context, n node) error {
	name := fmt.Sprintf("node/%s/%d", n.ID, n.From)
	if !f.claim(name) {
		return nil
	}
	u, err := f.unfold(ctx, n.ID, n.From)
	if err != nil {
		return err
	}
	err = errors.Join(f.add(name, u), f.addOthers(&u.selection))
	for i := 0; i < len(u.Members) && err == nil; i++ {
		err = f.addNode(ctx, u.Members[i].node)
	}
	return err
}

func (f *file) addOthers(s *selection) error {
	for _, m := range s.undescribed {
		if name := "other/" + m.ID.String(); f.claim(name) {
			if err := f.add(name, describe(m, s.nodes)); err != nil {
				return err
			}
		}
	}
	return nil
}

// claim reports whether a record is yet to be written, which the caller then does.
func (f *file) claim(name string) bool {
	fresh := !f.written[name]
	f.written[name] = true
	return fresh
}

func (f *file) add(name string, record any) error {
	if len(f.names) > 0 {
		f.records.WriteByte(',')
	}
	f.names = append(f.names, name)
	err := encode(&f.records, record)
	if f.records.Len() >= packBytes {
		f.closePack()
	}
	return err
}

func (f *file) closePack() {
	if len(f.names) == 0 {
		return
	}
	fmt.Fprint(f.out, `<script type="application/gzip">`)
	text := base64.NewEncoder(base64.StdEncoding, f.out)
	packed := gzip.NewWriter(text)
	fmt.Fprintf(packed, "[%s]", f.records.Bytes())
	_, _ = packed.Close(), text.Close() // Only out can fail.
	fmt.Fprint(f.out, "</script>\n")
	f.index, f.names = append(f.index, f.names), nil
	f.records.Reset()
}

// encode writes a record. A byte that is not UTF-8 becomes U+FFFD.
func encode(w io.Writer, record any) error {
	return json.MarshalWrite(w, record, jsontext.AllowInvalidUTF8(true))
}
