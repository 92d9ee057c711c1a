package sqlstore

import (
	"context"
	"regexp"
	"strings"

	"github.com/pleat/pleat/internal/ident"
)

// NewReadOnly returns the store of the tenant "" in a database that cannot be
// written, and so may be in an older format. Each write fails with refusal.
func NewReadOnly(db Reader, version int, refusal error) *Store {
	return New(readOnly{Reader: db, version: version, refusal: refusal})
}

type readOnly struct {
	Reader
	version int
	refusal error
}

func (d readOnly) Transact(ctx context.Context, mode Mode, tenant []byte, work func(Tx) error) error {
	switch {
	case mode >= Write:
		return d.refusal
	case d.version == 1:
		return d.Reader.Transact(ctx, mode, tenant, func(tx Tx) error { return work(format1{tx}) })
	}
	return d.Reader.Transact(ctx, mode, tenant, work)
}

func (d readOnly) Purge(context.Context) error    { return d.refusal }
func (d readOnly) MakeRoom(context.Context) error { return d.refusal }

// A format1 answers queries as if [Format2] had just run: its tables are empty, and its columns 0.
type format1 struct{ Tx }

var (
	format2Tables  = regexp.MustCompile(`\bFROM (calls|damaged)\b`)
	format2Columns = strings.NewReplacer("checksum", zero, "digest_checksum", zero, "summary_checksum", zero, "s.has_asides", zero,
		"last_reply", "NULL", "written_at", "NULL")
)

const zero = "CAST(0 AS bigint)"

func (tx format1) Query(sql string, row func(*Row) error, args ...any) {
	if !format2Tables.MatchString(sql) {
		tx.Tx.Query(format2Columns.Replace(sql), row, args...)
	}
}

func (tx format1) QueryIn(sql string, list []ident.ID, row func(*Row) error, args ...any) {
	if !format2Tables.MatchString(sql) {
		tx.Tx.QueryIn(format2Columns.Replace(sql), list, row, args...)
	}
}
