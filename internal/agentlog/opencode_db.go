package agentlog

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	_ "modernc.org/sqlite" // registers the driver
)

const sqliteMagic = "SQLite format 3\x00"

// IsDatabase reports whether a file is one that ReadDatabase should be given.
func IsDatabase(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false // a look at a pipe would use it up
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }() // it is only read
	start := make([]byte, len(sqliteMagic))
	_, err = file.ReadAt(start, 0)
	return err == nil && string(start) == sqliteMagic
}

// ReadDatabase reads from opencode's database the newest session of a folder, or else the newest of all.
func ReadDatabase(ctx context.Context, path, folder string) (*Log, error) {
	all, err := listOpencode(path)
	if err != nil {
		return nil, fmt.Errorf("it is a SQLite database, but cannot be read as opencode's: %w", err)
	}
	var here []session
	for _, name := range names(folder) {
		here = append(here, ofFolder(name, all)...)
	}
	if len(here) == 0 {
		here = all
	}
	if len(here) == 0 {
		return nil, errors.New("the database has no session")
	}
	return here[0].read(ctx)
}

func opencodeSessions(home, folder string) []session {
	data := filepath.Join(folderIn("XDG_DATA_HOME", home, ".local", "share"), "opencode")
	databases := sessionsIn(data, "opencode*.db")
	if named := os.Getenv("OPENCODE_DB"); filepath.IsAbs(named) {
		databases = []session{{path: named}}
	} else if named != "" {
		databases = []session{{path: filepath.Join(data, named)}}
	}
	var sessions []session
	for _, database := range databases {
		all, _ := listOpencode(database.path) // another agent may still have a session
		sessions = append(sessions, ofFolder(folder, all)...)
	}
	return sessions
}

func ofFolder(folder string, sessions []session) (own []session) {
	for _, s := range sessions {
		if filepath.Clean(s.folder) == folder {
			own = append(own, s)
		}
	}
	return own
}

// openReadOnly opens a database that opencode may be writing to.
func openReadOnly(path string) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	return sql.Open("sqlite", uri.String())
}

// listOpencode lists the sessions that have messages and are no subagent's, the newest first.
func listOpencode(path string) (sessions []session, err error) {
	db, err := openReadOnly(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	rows, err := db.Query(`SELECT id, directory, time_updated FROM session
		WHERE parent_id IS NULL AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id)
		ORDER BY time_updated DESC`)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		s := session{path: path}
		var updated int64
		if err := rows.Scan(&s.id, &s.folder, &updated); err != nil {
			return nil, err
		}
		s.changed = time.UnixMilli(updated)
		sessions = append(sessions, s)
	}
	return sessions, rows.Err()
}

func readOpencodeDatabase(ctx context.Context, from session) (_ *Log, err error) {
	db, err := openReadOnly(from.path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var s opencodeSession
	if err := s.load(ctx, db, from.id); err != nil {
		return nil, fmt.Errorf("opencode's session %s: %w", from.id, err)
	}
	s.Info.Folder, s.Info.Time.Updated = from.folder, from.changed.UnixMilli()
	log := &Log{Agent: opencode, Path: from.path}
	messages, err := s.write(log)
	if err != nil {
		return nil, err
	}
	return log, log.parse(messages)
}

func (s *opencodeSession) load(ctx context.Context, db *sql.DB, id string) (err error) {
	var revert []byte
	if err := db.QueryRowContext(ctx, `SELECT coalesce(revert, 'null') FROM session WHERE id = ?`, id).Scan(&revert); err != nil {
		return err
	}
	if err := json.Unmarshal(revert, &s.Info.Revert, lenient); err != nil {
		return err
	}
	rows, err := db.QueryContext(ctx, `SELECT message.id, message.data, part.id, part.data
		FROM message JOIN part ON part.message_id = message.id WHERE message.session_id = ?
		ORDER BY message.time_created, message.id, part.id`, id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		var m opencodeMessage
		var part opencodePart
		var messageData, partData sql.RawBytes
		if err := rows.Scan(&m.Info.ID, &messageData, &part.ID, &partData); err != nil {
			return err
		}
		if len(s.Messages) == 0 || s.Messages[len(s.Messages)-1].Info.ID != m.Info.ID {
			if err := json.Unmarshal(messageData, &m.Info, lenient); err != nil {
				return err
			}
			s.Messages = append(s.Messages, m)
		}
		if err := json.Unmarshal(partData, &part, lenient); err != nil {
			return err
		}
		last := &s.Messages[len(s.Messages)-1]
		last.Parts = append(last.Parts, part)
	}
	return rows.Err()
}
