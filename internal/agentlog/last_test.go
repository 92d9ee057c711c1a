package agentlog

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A home is a user's folder, in which each file is newer than the one before.
type home struct {
	*testing.T
	path string
	now  time.Time
}

func newHome(t *testing.T) *home {
	h := &home{t, t.TempDir(), time.Unix(1_800_000_000, 0)}
	t.Setenv("HOME", h.path)
	t.Setenv("USERPROFILE", h.path)
	for name := range strings.FieldsSeq("CLAUDE_CONFIG_DIR CODEX_HOME XDG_DATA_HOME OPENCODE_DB PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR GEMINI_CLI_HOME") {
		t.Setenv(name, "")
	}
	return h
}

func (h *home) save(name string, lines ...string) string {
	path, data := filepath.Join(h.path, name), []byte(strings.Join(lines, "\n"))
	if strings.HasSuffix(name, ".zst") {
		w, _ := zstd.NewWriter(nil)
		data = w.EncodeAll(data, nil)
	}
	h.now = h.now.Add(time.Minute)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600), os.Chtimes(path, h.now, h.now)); err != nil {
		h.Fatal(err)
	}
	return path
}

func (h *home) saveDatabase() string {
	path := h.save(".local/share/opencode/opencode.db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		h.Fatal(err)
	}
	h.Cleanup(func() { _ = db.Close() }) // opencode is still running
	_, err = db.Exec(fmt.Sprintf(`PRAGMA journal_mode = WAL;
		CREATE TABLE session (id, parent_id, directory, time_updated, revert);
		CREATE TABLE message (id, session_id, time_created, data);
		CREATE TABLE part (id, message_id, data);
		INSERT INTO session VALUES ('own', NULL, '/src/my.shop', %[1]d, '{"messageID":"c"}'),
			('subagent', 'own', '/src/my.shop', %[1]d + 1, NULL), ('other', NULL, '/src/other', %[1]d + 2, NULL);
		INSERT INTO message VALUES ('a', 'own', 2, '{"role":"assistant"}'), ('b', 'own', 1, '{"role":"user"}'), ('c', 'own', 3, '{"role":"user"}'),
			('d', 'subagent', 4, '{"role":"assistant"}'), ('e', 'other', 5, '{"role":"assistant"}');
		INSERT INTO part SELECT id, id, json_object('type', 'text', 'text', session_id || ' ' || id) FROM message`, h.now.UnixMilli()))
	if err != nil {
		h.Fatal(err)
	}
	return path
}

func texts(log *Log) string {
	var all []string
	for _, m := range log.Document.Messages {
		for _, piece := range m.Pieces() {
			all = append(all, piece.Text)
		}
	}
	return strings.Join(all, ", ")
}

func (h *home) wantLast(want string) {
	h.Helper()
	log, err := Last(h.Context(), "/src/my.shop")
	if err != nil {
		h.Fatal(err)
	}
	if got := log.Agent.Command + ": " + texts(log); got != want || log.Folder != "/src/my.shop" {
		h.Errorf("got %q of %q, want %q", got, log.Folder, want)
	}
}

func codexSays(ordinal int, role, text string) string {
	return fmt.Sprintf(`{"type":"response_item","ordinal":%d,"payload":{"type":"message","role":%q,"content":%q}}`, ordinal, role, text)
}

func TestLastIsTheNewestOfTheFolder(t *testing.T) {
	if filepath.Separator != '/' {
		t.Skip("its folders are named as on Unix")
	}
	h := newHome(t)
	if _, err := Last(t.Context(), "/src/my.shop"); !errors.Is(err, ErrNoSession) {
		t.Errorf("in an empty home: %v", err)
	}

	const claudeReply = `{"type":"assistant","uuid":"1","cwd":%q,"message":{"content":%q}}`
	h.save(".claude/projects/-src-my-shop/own.jsonl", fmt.Sprintf(claudeReply, "/src/my.shop", "own"))
	h.save(".claude/projects/-src-my-shop/namesake.jsonl", fmt.Sprintf(claudeReply, "/src/my/shop", "namesake"))
	h.save(".claude/projects/-src-my-shop/own/subagents/a.jsonl", fmt.Sprintf(claudeReply, "/src/my.shop", "subagent"))
	h.save(".claude/projects/-src-my-shop/unanswered.jsonl", `{"type":"user","uuid":"1","message":{"content":"/exit"}}`)
	h.save(".claude/projects/-src-my-shop/empty.jsonl")
	h.wantLast("claude: own")

	const codexHeader = `{"type":"session_meta","payload":{"cwd":%q,%s}}`
	h.save(".codex/sessions/2026/01/02/rollout-1-first.jsonl.zst", fmt.Sprintf(codexHeader, "/src/my.shop", `"source":"cli"`),
		codexSays(1, "user", "start"), codexSays(2, "assistant", "kept"), codexSays(3, "user", "rewound"))
	h.save(".codex/sessions/2026/01/02/rollout-2-b.jsonl", fmt.Sprintf(codexHeader, "/src/my.shop", `"source":{"subagent":"review"}`), codexSays(1, "assistant", "subagent"))
	h.save(".codex/sessions/2026/01/02/rollout-3-c.jsonl", fmt.Sprintf(codexHeader, "/src/other", `"source":"cli"`), codexSays(1, "assistant", "other"))
	h.wantLast("codex: start, kept, rewound")
	h.save(".codex/sessions/2026/01/03/rollout-4-first_second.jsonl",
		fmt.Sprintf(codexHeader, "/src/my.shop", `"history_base":{"thread_id":"first","end_ordinal_exclusive":3}`), codexSays(4, "user", "instead"))
	h.wantLast("codex: start, kept, instead")

	h.save(".pi/agent/sessions/--src-my.shop--/a.jsonl", `{"type":"session","cwd":"/src/my.shop"}`, `{"type":"message","message":{"role":"assistant","content":"own"}}`)
	h.wantLast("pi: own")

	for _, name := range []string{"my.shop", "other"} {
		h.save(".gemini/tmp/"+name+"/.project_root", "/src/"+name)
		h.save(".gemini/tmp/"+name+"/chats/session-1.jsonl", `{"sessionId":"s","projectHash":"h"}`, `{"id":"1","type":"gemini","content":"`+name+`"}`)
	}
	h.wantLast("gemini: my.shop")

	h.saveDatabase()
	h.wantLast("opencode: own b, own a")

	t.Setenv("CLAUDE_CONFIG_DIR", filepath.Join(h.path, "moved [1]"))
	h.save("moved [1]/projects/-src-my-shop/a.jsonl", fmt.Sprintf(claudeReply, "/src/my.shop", "moved"))
	h.wantLast("claude: moved")
}

func TestADatabaseGivesTheNewestOfAllToAnotherFolder(t *testing.T) {
	h := newHome(t)
	path := h.saveDatabase()
	if !IsDatabase(path) || IsDatabase(h.save("log.jsonl", codexSays(1, "user", "Hi"))) {
		t.Error("a database and a log are not told apart")
	}
	if log, err := ReadDatabase(t.Context(), path, "/elsewhere"); err != nil || texts(log) != "other e" {
		t.Error(describe(log, err))
	}
}
