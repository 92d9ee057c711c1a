// Package sqlstore implements the store in SQL, once, over a small [DB]
// interface. Packages sqlite and postgres supply the databases.
//
// Statements take their arguments as $1, $2 and so on, and spell what differs
// between databases as a word in braces, which each DB replaces:
//
//	{key}         the type of an integer primary key
//	{serial}      the same, assigned by the database, growing and never reused
//	{clustered}   ends a table that is best kept in the order of its primary key
//	{new line}    an integer greater than the line of any stored history
//	{incarnation} an integer that changes if the tables may have been restored, or else always 0
//	{in}          compares with the list of [Tx.QueryIn]
package sqlstore

import (
	"context"
	"math"
	"time"

	"github.com/pleat/pleat/internal/ident"
)

// A DB is a database that holds the [Tables].
type DB interface {
	Reader
	// Purge clears deleted records from the database's files, as far as it can.
	Purge(ctx context.Context) error
	// MakeRoom frees what it can of the disk, so that records can be deleted.
	MakeRoom(ctx context.Context) error
}

// A Reader is all of a DB that reading needs.
type Reader interface {
	// Transact runs work and whatever it leaves queued, and commits unless
	// either fails. It may start again, so work must not depend on running once;
	// but a Snapshot never starts again after it has delivered a row.
	Transact(ctx context.Context, mode Mode, tenant []byte, work func(Tx) error) error
	Close() error
}

// A Mode says what a transaction does.
type Mode int

const (
	// Lookup reads a little. A later statement may see later commits.
	Lookup Mode = iota
	// Snapshot reads any amount, as of one moment, and holds up no writer.
	Snapshot
	// Write may run beside other Writes.
	Write
	// Exclusive writes while no one else writes to the tenant.
	Exclusive
)

// A Tx queues statements, so that a database across a network can take many in
// one round trip. Each runs, with its callback, in order and no later than the
// next Flush. After the first error none does. A callback must not use the Tx.
// Arguments are int64 and []byte.
type Tx interface {
	// Exec queues a statement.
	Exec(sql string, args ...any)
	// Update queues a statement, and fails with unchanged if it changes no row.
	Update(sql string, unchanged error, args ...any)
	// Query queues a statement, and calls row with each of its rows.
	Query(sql string, row func(*Row) error, args ...any)
	// QueryIn is Query for a statement with an {in}, which follows the args.
	// The list has no duplicates, and may be taken in several parts. A nil row
	// is for a statement that returns none.
	QueryIn(sql string, list []ident.ID, row func(*Row) error, args ...any)
	// Flush runs what is queued, and returns the transaction's first error.
	Flush() error
}

// A Row hands out its columns from left to right. NULL reads as a zero value.
type Row struct {
	// Values are the columns not yet read: each an int64, a []byte or nil.
	Values []any
}

func (r *Row) next() any {
	value := r.Values[0]
	r.Values = r.Values[1:]
	return value
}

// Int64 reads an integer.
func (r *Row) Int64() int64 {
	n, _ := r.next().(int64)
	return n
}

// Int reads an integer.
func (r *Row) Int() int { return int(r.Int64()) }

// Bytes reads bytes, which the caller may keep.
func (r *Row) Bytes() []byte {
	b, _ := r.next().([]byte)
	return b
}

// Text reads bytes as a string.
func (r *Row) Text() string { return string(r.Bytes()) }

// ID reads an ID.
func (r *Row) ID() (id ident.ID) {
	copy(id[:], r.Bytes())
	return id
}

// IDs reads packed IDs.
func (r *Row) IDs() []ident.ID { return ident.Unpack(r.Bytes()) }

// Time reads a time.
func (r *Row) Time() time.Time {
	if n := r.Int64(); n != zeroTime {
		return time.Unix(0, n).UTC()
	}
	return time.Time{}
}

// zeroTime stands for the zero time, before all others.
const zeroTime = math.MinInt64

// nanos returns a time as it is stored: in nanoseconds since 1970, which reach 292 years either way.
func nanos(t time.Time) int64 {
	return int64(t.Sub(time.Unix(0, 0))) // Sub saturates, so the zero time gives zeroTime.
}

// text returns a string as it is stored: as bytes, since it may hold NUL or invalid UTF-8.
func text(s string) []byte { return []byte(s) }

// data returns bytes as they are stored, since nil would be NULL.
func data(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// optional returns an ID that may be zero as it is stored.
func optional(id ident.ID) []byte {
	if id.IsZero() {
		return []byte{}
	}
	return id[:]
}
