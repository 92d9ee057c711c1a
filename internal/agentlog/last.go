package agentlog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/pleat/pleat/internal/dialect"
	"github.com/pleat/pleat/internal/message"
)

// ErrNoSession means that no agent has saved a session of the folder in which its model replied.
var ErrNoSession = errors.New("found no session of Claude Code, Codex, opencode, pi or Gemini CLI")

// A session is where a log is saved.
type session struct {
	path    string
	changed time.Time
	// id and folder are set for one of those in a database.
	id, folder string
}

// Last reads the newest session that any of the agents ran in a folder. It passes
// over subagents, and sessions that ended before the model said anything.
func Last(ctx context.Context, folder string) (*Log, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, err
	}
	var sessions []session
	folders := names(folder)
	for _, agent := range agents {
		for _, name := range folders {
			sessions = append(sessions, agent.sessions(home, name)...)
		}
	}
	slices.SortStableFunc(sessions, func(a, b session) int { return b.changed.Compare(a.changed) })
	for _, s := range sessions {
		switch log, err := s.read(ctx); {
		case errors.Is(err, errEmpty), errors.Is(err, ErrNotLog):
		case err != nil:
			return nil, fmt.Errorf("%s: %w", s.path, err)
		case !log.subagent && log.replied() && !log.isOfNamesake(folders):
			return log, nil
		}
	}
	return nil, fmt.Errorf("%w for %s", ErrNoSession, folder)
}

// names returns a folder's path and, if that has links, the one without, which agents record.
func names(folder string) []string {
	if resolved, err := filepath.EvalSymlinks(folder); err == nil && resolved != folder {
		return []string{folder, resolved}
	}
	return []string{folder}
}

func (l *Log) replied() bool {
	return slices.ContainsFunc(l.Document.Messages, message.IsReply)
}

// isOfNamesake reports whether the log is of another folder, such as a-b for a/b, that is filed under the same name.
func (l *Log) isOfNamesake(folders []string) bool {
	return !slices.Contains(folders, l.Folder) &&
		slices.ContainsFunc(folders, func(folder string) bool { return claudeProjectName(folder) == claudeProjectName(l.Folder) })
}

func (s session) read(ctx context.Context) (*Log, error) {
	if s.id != "" {
		return readOpencodeDatabase(ctx, s)
	}
	data, err := readFile(s.path)
	if err != nil {
		return nil, err
	}
	return Read(data, s.path)
}

func readFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > dialect.MaxDocumentBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", dialect.MaxDocumentBytes>>20)
	}
	return os.ReadFile(path)
}

// folderIn returns the folder that a variable names, or else the default path.
func folderIn(variable string, path ...string) string {
	if folder := os.Getenv(variable); folder != "" {
		return folder
	}
	return filepath.Join(path...)
}

// sessionsIn lists the files under a folder that match a pattern.
func sessionsIn(folder, pattern string) []session {
	var sessions []session
	matches, _ := fs.Glob(os.DirFS(folder), pattern) // fails only for a bad pattern
	for _, match := range matches {
		path := filepath.Join(folder, match)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			sessions = append(sessions, session{path: path, changed: info.ModTime()})
		}
	}
	return sessions
}

// startedIn keeps the sessions whose first row names the folder.
func startedIn(folder string, sessions []session) []session {
	return slices.DeleteFunc(sessions, func(s session) bool { return firstFolder(s.path) != folder })
}

// firstFolder reads no more of a log than its first row. It returns nothing if it cannot.
func firstFolder(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }() // it is only read
	var in io.Reader = file
	if strings.HasSuffix(path, ".zst") {
		plain, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return ""
		}
		defer plain.Close()
		in = plain
	}
	var first struct {
		Folder  string       `json:"cwd"`
		Payload codexSession `json:"payload"`
	}
	_ = json.UnmarshalDecode(jsontext.NewDecoder(in, lenient), &first)
	return cmp.Or(first.Folder, first.Payload.Folder)
}
