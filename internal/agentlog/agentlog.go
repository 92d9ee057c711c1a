// Package agentlog reads the session logs that coding agents save, and gives
// the conversation that each holds as a provider's messages: the live branch,
// without subagents, and as it was before the agent compacted it.
package agentlog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/dialect/api"
)

// ErrNotLog is the error for input that is no agent's log.
var ErrNotLog = errors.New("it is not a session log of Claude Code, Codex, opencode, pi or Gemini CLI")

const maxWarnings = 2 * maxDamagedRows

var errEmpty = errors.New("the session has no messages")

// An Agent is a program whose logs can be read.
type Agent struct {
	// Name is for people, and Command starts it.
	Name, Command string

	wrote func(first *marks) bool
	// read returns the messages, one to a line, and fills in what else the log tells.
	read func(log *Log, rows []row) ([]byte, error)
	// sessions lists those that were run in a folder.
	sessions func(home, folder string) []session
}

var agents = []*Agent{claude, codex, opencode, pi, gemini}

// A Log is one session. What its agent does not record is zero.
type Log struct {
	Agent *Agent
	// Path is the file that it was read from.
	Path     string
	Document *api.Document
	Model    string
	// Folder is where the agent worked, and Time is when it last wrote.
	Folder string
	Time   time.Time
	// Compactions counts those of the agent's that were undone.
	Compactions int
	// Warnings tell a person what could not be read.
	Warnings []string

	subagent bool
}

// marks are the fields by which a row shows who wrote it.
type marks struct {
	Type        jsontext.Value `json:"type"`
	Role        present        `json:"role"`
	UUID        present        `json:"uuid"`
	LeafUUID    present        `json:"leafUuid"`
	Snapshot    present        `json:"snapshot"`
	SessionID   present        `json:"sessionId"`
	ProjectHash present        `json:"projectHash"`
	Payload     present        `json:"payload"`
	ParentID    present        `json:"parentId"`
	Folder      present        `json:"cwd"`
	Info        present        `json:"info"`
	Messages    present        `json:"messages"`
}

// present tells that a field is there, without the cost of its value.
type present bool

func (p *present) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*p = true
	return dec.SkipValue()
}

// Read reads a log, or returns ErrNotLog. The path, which may be empty, is where
// data came from: a log may continue another that lies near it.
func Read(data []byte, path string) (*Log, error) {
	data, err := plainText(data)
	if err != nil {
		return nil, err
	}
	agent := writer(data)
	if agent == nil {
		return nil, ErrNotLog
	}
	log := &Log{Agent: agent, Path: path}
	rows, err := log.split(data)
	if err != nil {
		return nil, err
	}
	messages, err := agent.read(log, rows)
	if err != nil {
		return nil, fmt.Errorf("reading it as a log of %s: %w", agent.Name, err)
	}
	return log, log.parse(messages)
}

// plainText undoes the compression of an old log, and the encoding that a byte order mark names.
func plainText(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte(zstdMagic)) {
		return decompress(data)
	}
	if len(data) == 0 || data[0] < 0xEF { // decoding copies
		return data, nil
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// writer returns the agent that wrote the first whole row, or nil.
func writer(data []byte) *Agent {
	if !bytes.HasPrefix(bytes.TrimLeft(data, space+"["), []byte("{")) {
		return nil
	}
	for r, err := range rowsOf(data) {
		if err != nil {
			continue
		}
		var first marks
		if r.decode(&first) != nil || first.Role {
			return nil
		}
		for _, agent := range agents {
			if agent.wrote(&first) {
				return agent
			}
		}
		break
	}
	return nil
}

func (l *Log) parse(messages []byte) (err error) {
	switch {
	case len(messages) == 0 && len(l.Warnings) > 0:
		return fmt.Errorf("%w that pleat can read: %s", errEmpty, l.Warnings[0])
	case len(messages) == 0:
		return fmt.Errorf("%w yet", errEmpty)
	}
	if l.Document, err = dialect.ReadDocument(messages); err != nil {
		return fmt.Errorf("among the messages taken out of it, one to a line: %w", err)
	}
	return nil
}

func (l *Log) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// unknownKind warns, once for each, of a kind of row that holds a message and is not read.
func (l *Log) unknownKind(kind string) {
	warning := fmt.Sprintf("its messages of the kind %.40q are unknown to pleat, and were left out", kind)
	if len(l.Warnings) < maxWarnings && !slices.Contains(l.Warnings, warning) {
		l.Warnings = append(l.Warnings, warning)
	}
}

// wroteAt notes a row's time. One that cannot be read is not worth refusing a session for.
func (l *Log) wroteAt(timestamp string) {
	if at, err := time.Parse(time.RFC3339, timestamp); err == nil && at.After(l.Time) {
		l.Time = at
	}
}
