package sqlstore

import "fmt"

// Tables is the first version of the schema. Stores in use have run it, so it
// never changes: add a migration to each database's list instead.
//
// Every index costs each request a page, so there are only those that look a
// record up. What refers to a record is found, when forgetting, by a scan.
const Tables = `
CREATE TABLE tenants (
	tenant bytea PRIMARY KEY,
	epoch  bigint NOT NULL DEFAULT 1,
	purged bigint NOT NULL DEFAULT 1, -- the last epoch whose deletions have been purged
	fence  bigint NOT NULL DEFAULT 0, -- the last one issued
	sweep  bigint NOT NULL DEFAULT 0  -- unless 0, names the Forget for which writers keep the journal
) {clustered};

CREATE TABLE journal (
	tenant bytea NOT NULL,
	ids    bytea NOT NULL -- of the histories and nodes that one transaction wrote or used
);

CREATE TABLE messages (
	key    {serial},
	tenant bytea NOT NULL,
	id     bytea NOT NULL,
	place  bigint NOT NULL,
	raw    bytea NOT NULL,
	UNIQUE (tenant, id)
);

CREATE TABLE histories (
	key       {key}, -- its line, times 2^32, plus its length
	tenant    bytea NOT NULL,
	id        bytea NOT NULL,
	used      bigint NOT NULL,
	base_key  bigint NOT NULL,
	base      bytea NOT NULL,
	format    bytea NOT NULL,
	lead      bytea NOT NULL,
	rewritten bytea NOT NULL,
	appended  bytea NOT NULL,
	UNIQUE (tenant, id)
);

CREATE TABLE steps (
	history_key bigint NOT NULL,
	profile     bytea NOT NULL,
	generation  bigint NOT NULL,
	at          bigint NOT NULL,
	refusal     bigint NOT NULL,
	input       bigint NOT NULL,
	cache_read  bigint NOT NULL,
	cache_write bigint NOT NULL,
	output      bigint NOT NULL,
	rehearsal   bigint NOT NULL,
	model       bytea NOT NULL,
	cut         bytea NOT NULL,
	lead        bytea NOT NULL,
	blobs       bytea NOT NULL,
	data        bytea NOT NULL,
	PRIMARY KEY (history_key, profile, generation)
) {clustered};

CREATE TABLE names (
	tenant  bytea NOT NULL,
	name    bytea NOT NULL,
	version bigint NOT NULL,
	history bytea NOT NULL,
	viewed  bytea NOT NULL,
	lead    bytea NOT NULL,
	format  bytea NOT NULL,
	used    bigint NOT NULL,
	PRIMARY KEY (tenant, name)
) {clustered};

CREATE TABLE nodes (
	tenant   bytea NOT NULL,
	id       bytea NOT NULL,
	level    bigint NOT NULL,
	length   bigint NOT NULL,
	weight   bigint NOT NULL,
	busy     bigint NOT NULL,
	failures bigint NOT NULL,
	fence    bigint NOT NULL, -- of the latest lease, until it is given up
	first    bytea,           -- the first member, above level 1
	members  bytea NOT NULL,
	digest   bytea NOT NULL,
	summary  bytea NOT NULL,
	PRIMARY KEY (tenant, id)
);
CREATE INDEX merges ON nodes (first, tenant) WHERE first IS NOT NULL;

CREATE TABLE cuts (
	tenant  bytea NOT NULL,
	id      bytea NOT NULL,
	history bytea NOT NULL,
	data    bytea NOT NULL,
	PRIMARY KEY (tenant, id)
);

CREATE TABLE blobs (
	tenant bytea NOT NULL,
	id     bytea NOT NULL,
	data   bytea NOT NULL,
	PRIMARY KEY (tenant, id)
);

CREATE TABLE calibrations (
	tenant bytea NOT NULL,
	model  bytea NOT NULL,
	data   bytea NOT NULL,
	PRIMARY KEY (tenant, model)
) {clustered};

CREATE TABLE segments (
	key      {serial},
	tenant   bytea NOT NULL,
	id       bytea NOT NULL,
	messages bytea NOT NULL,
	UNIQUE (tenant, id)
);

CREATE TABLE pages (
	tenant  bytea NOT NULL,
	segment bytea NOT NULL,
	page    bigint NOT NULL,
	data    bytea NOT NULL,
	PRIMARY KEY (tenant, segment, page)
);

CREATE TABLE backlog (
	tenant bytea NOT NULL,
	key    bigint NOT NULL, -- of a message that no segment covers
	id     bytea NOT NULL,
	PRIMARY KEY (tenant, key)
) {clustered};

CREATE TABLE listed (
	key bigint NOT NULL -- a message with a greater key belongs in the backlog, but has no row there
);
INSERT INTO listed VALUES (0);
`

// Format2 takes the first version of the schema to the second. It rewrites no
// row, and a process of the first that is still running can go on writing. Each
// database must also see to it that a history's calls are deleted with it.
const Format2 = `
CREATE TABLE calls (
	key         {serial},
	history_key bigint NOT NULL,
	id          bytea NOT NULL,
	profile     bytea NOT NULL,
	generation  bigint NOT NULL,
	purpose     bytea NOT NULL,
	model       bytea NOT NULL,
	at          bigint NOT NULL,
	status      bigint NOT NULL,
	refusal     bigint NOT NULL,
	input       bigint NOT NULL,
	cache_read  bigint NOT NULL,
	cache_write bigint NOT NULL,
	output      bigint NOT NULL,
	aside       bytea NOT NULL,
	UNIQUE (history_key, id)
);
ALTER TABLE steps ADD COLUMN has_asides bigint NOT NULL DEFAULT 0;

ALTER TABLE histories ADD COLUMN last_reply bytea;
CREATE INDEX last_replies ON histories (last_reply, tenant, key) WHERE last_reply IS NOT NULL;

ALTER TABLE nodes ADD COLUMN written_at bytea; -- a history

ALTER TABLE messages ADD COLUMN checksum bigint NOT NULL DEFAULT 0;
ALTER TABLE blobs ADD COLUMN checksum bigint NOT NULL DEFAULT 0;
ALTER TABLE cuts ADD COLUMN checksum bigint NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN digest_checksum bigint NOT NULL DEFAULT 0;
ALTER TABLE nodes ADD COLUMN summary_checksum bigint NOT NULL DEFAULT 0;

CREATE TABLE damaged (
	tenant bytea NOT NULL,
	id     bytea NOT NULL, -- of a message, blob or cut that awaits repair
	PRIMARY KEY (tenant, id)
) {clustered};
`

// A historyKey holds a history's line and, in the low bits, its length. A
// history that extends the last one on a line joins that line, and any other
// starts a new one. So a conversation's histories are neighbours, in order, and
// a base always has a smaller key.
type historyKey int64

// LengthBits is how far a history's line is shifted in its key.
const LengthBits = 32

func (k historyKey) line() int64 { return int64(k) >> LengthBits }
func (k historyKey) length() int { return int(k & (1<<LengthBits - 1)) }

func keyOn(line int64, length int) historyKey { return historyKey(line<<LengthBits + int64(length)) }

// TooNew is the error for a store whose format version this build does not know.
func TooNew(where string, version, known int) error {
	return fmt.Errorf("%s has format version %d, and this pleat reads up to %d: upgrade pleat. The store was left as it is", where, version, known)
}
