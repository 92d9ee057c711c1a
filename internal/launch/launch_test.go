//go:build unix

package launch

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// layout makes and enters a folder with a workspace, ws, and things around it.
// Each further pair is a path and its content, or "-> " and a link's target.
func layout(t *testing.T, pairs ...string) Config {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(root)
	pairs = append(pairs, "ws/inside.md", "inside", "ws-other/prompt.md", "\ufeffoutside\r\n", "private/secret", "secret")
	for i := 0; i < len(pairs); i += 2 {
		must(t, os.MkdirAll(filepath.Dir(pairs[i]), 0o755))
		content := strings.ReplaceAll(pairs[i+1], "$ROOT", root)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, pairs[i]))
		} else {
			must(t, os.WriteFile(pairs[i], []byte(content), 0o755))
		}
	}
	return Config{Command: []string{"sh"}, ProxyURL: "http://127.0.0.1:1/", Workspace: "ws", Environ: []string{"PATH=/usr/bin:/bin"}}
}

func prepare(t *testing.T, config Config) *Plan {
	t.Helper()
	plan, err := Prepare(config)
	must(t, err)
	return plan
}

// shell runs a script as the agent.
func shell(t *testing.T, config Config, script string) (stdout string, status int) {
	t.Helper()
	config.Command = []string{"sh", "-c", script}
	return output(t, config)
}

func output(t *testing.T, config Config) (stdout string, status int) {
	t.Helper()
	var out, messages bytes.Buffer
	status, err := prepare(t, config).Run(t.Context(), nil, &out, &messages)
	must(t, err)
	if messages.Len() > 0 {
		t.Logf("%q: %s", config.Command, &messages)
	}
	return out.String(), status
}

func TestEnvironment(t *testing.T) {
	config := layout(t)
	config.Environ = append(config.Environ, "OPENAI_API_KEY=hush", "OPENAI_BASE_URL=http://elsewhere", "AWS_SECRET_ACCESS_KEY=x",
		"MY_A=1", "MYSELF=x", "ONE=2", "ONE_MORE=x", "NO_PROXY=corp", "SYSTEM_MD=x")
	config.Env = []string{"MY_*", "ONE", "ABSENT", "SET=hush,=*"}
	out, _ := shell(t, config, "env")
	for _, want := range []string{"OPENAI_API_KEY=hush", "OPENAI_BASE_URL=http://127.0.0.1:1/v1", "ANTHROPIC_BASE_URL=http://127.0.0.1:1",
		"MY_A=1", "ONE=2", "SET=hush,=*", "no_proxy=corp,127.0.0.1"} {
		if !strings.Contains(out, want+"\n") {
			t.Errorf("the agent lacks %s", want)
		}
	}
	if strings.Contains(out, "=x\n") || strings.Contains(out, "ABSENT") || strings.Contains(out, DefaultSandboxVar) {
		t.Errorf("the agent got too much:\n%s", out)
	}
	if text := prepare(t, config).String(); strings.Contains(text, "hush") || !strings.Contains(text, "forward OPENAI_API_KEY\n") {
		t.Errorf("the plan must name a credential and hide its value:\n%s", text)
	}
}

func TestSystemMD(t *testing.T) {
	config := layout(t, "ws/out", "-> ../private", "ws/link.md", "-> $ROOT/ws-other/prompt.md", "in.md", "-> ws/inside.md",
		"ws/ws-other/prompt.md", "what cleaning the path would find", "ws/..md", "inside", "alias", "-> ws")
	config.Workspace = "alias"
	for path, copied := range map[string]bool{
		"ws/inside.md": false, "alias/inside.md": false, "in.md": false, "ws/..md": false, "private/../ws/inside.md": false,
		"ws-other/prompt.md": true, "ws/../ws-other/prompt.md": true, "ws/link.md": true, "ws/out/../ws-other/prompt.md": true,
	} {
		config.SystemMD = path
		plan := prepare(t, config)
		if (len(plan.Files) == 1) != copied || !within(plan.Workspace, plan.Env[SystemMDVar]) || !plan.Readable(plan.Env[SystemMDVar]) {
			t.Errorf("%s: want copied=%v, got\n%s", path, copied, plan)
		}
		want, err := os.ReadFile(path)
		must(t, err)
		if got, _ := shell(t, config, `cat "$SYSTEM_MD"`); got != string(want) {
			t.Errorf("%s: the agent read %q, want %q", path, got, want)
		}
		if left, _ := filepath.Glob("ws/" + scratchPrefix + "*"); left != nil {
			t.Errorf("%s: left %q behind", path, left)
		}
	}
}

func TestProfile(t *testing.T) {
	config := layout(t, "profile/a/b.json", "b", "profile/tool", "echo ran", "profile/absolute", "-> $ROOT/profile/a/b.json",
		"profile/around", "-> ../profile/a", "ws/own/c", "c")
	must(t, syscall.Mkfifo("profile/pipe", 0o600))
	config.Profile, config.Sandbox = "profile", CheckSandbox() == nil
	if got, _ := shell(t, config, `cd "$PLEAT_PROFILE" && cat a/b.json absolute around/b.json && ./tool && echo changed >absolute`); got != "bbbran\n" {
		t.Errorf("the agent read %q", got)
	}
	if got, _ := os.ReadFile("profile/a/b.json"); string(got) != "b" {
		t.Errorf("the original became %q", got)
	}
	config.Profile = "ws/own"
	if plan := prepare(t, config); plan.Env[ProfileVar] != filepath.Join(plan.Workspace, "own") {
		t.Errorf("a profile in the workspace was moved:\n%s", plan)
	}
}

func TestPlantedLinksAreNotWrittenThrough(t *testing.T) {
	for _, planted := range [][]string{
		{"ws/" + scratchPrefix, "-> ../private"},
		{"ws/" + scratchPrefix + "/system.md", "-> $ROOT/private/secret"},
		{"ws/" + scratchPrefix + "/system.md", "-> ../inside.md"},
	} {
		config := layout(t, planted...)
		config.SystemMD = "ws-other/prompt.md"
		got, _ := shell(t, config, `cat "$SYSTEM_MD"; own=${SYSTEM_MD%/*}; rm -r "$own"; ln -s ../private "$own"`)
		if !strings.Contains(got, "outside") {
			t.Errorf("%q: the agent read %q", planted, got)
		}
		if got, _ := shell(t, config, `ls -A ../private; cat ../private/secret inside.md`); got != "secret\nsecretinside" {
			t.Errorf("%q: other files became %q", planted, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	base := layout(t, "blank.md", "\ufeff \r\n", "leaky/key", "-> ../private/secret", "ws/leaky/key", "-> ../../private/secret", "loop", "-> loop")
	must(t, os.Mkdir("bare", 0o755))
	for want, edit := range map[string]func(*Config){
		"no agent":                 func(c *Config) { c.Command = nil },
		"install the agent":        func(c *Config) { c.Command = []string{"./absent"} },
		"not a URL":                func(c *Config) { c.ProxyURL = "8080" },
		"has a slash":              func(c *Config) { c.RunID = "/../.." },
		"is not a folder":          func(c *Config) { c.Workspace = "blank.md" },
		"name a file that exists":  func(c *Config) { c.SystemMD = "absent.md" },
		"too many links":           func(c *Config) { c.SystemMD = "loop" },
		"blank.md is empty":        func(c *Config) { c.SystemMD = "blank.md" },
		"not a regular file":       func(c *Config) { c.SystemMD = "private" },
		"folder that exists":       func(c *Config) { c.Profile = "absent" },
		"bare is empty":            func(c *Config) { c.Profile = "bare" },
		"holds the workspace":      func(c *Config) { c.Profile = "." },
		"leaky/key is a link":      func(c *Config) { c.Profile = "leaky" },
		"ws/leaky/key is a link":   func(c *Config) { c.Profile, c.Sandbox = "ws/leaky", true },
		`"A B" is not a variable`:  func(c *Config) { c.Env = []string{"A B=hush"} },
		"sets that variable":       func(c *Config) { c.Env = []string{"OPENAI_BASE_URL=hush"} },
		`--sandbox-var "A=B"`:      func(c *Config) { c.Sandbox, c.SandboxVar = true, "A=B" },
		"add --sandbox":            func(c *Config) { c.AllowRead = []string{"private"} },
		"nothing by itself":        func(c *Config) { c.SandboxVar = "AGENT_ROOT" },
		"--allow-write: lstat abs": func(c *Config) { c.Sandbox, c.AllowWrite = true, []string{"absent"} },
	} {
		config := base
		edit(&config)
		if _, err := Prepare(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	for limit, edit := range map[int64]func(*Config){
		maxSystemMDBytes: func(c *Config) { c.SystemMD = "private/secret" },
		maxProfileBytes:  func(c *Config) { c.Profile = "private" },
	} {
		config := layout(t)
		edit(&config)
		for _, size := range []int64{limit - 1, limit, limit + 1} {
			must(t, os.Truncate("private/secret", size))
			if _, err := Prepare(config); (err != nil) != (size > limit) {
				t.Errorf("%d bytes under a limit of %d: %v", size, limit, err)
			}
		}
	}
}

func TestExitStatus(t *testing.T) {
	config := layout(t)
	for script, want := range map[string]int{"true": 0, "exit 7": 7, "kill -KILL $$": 137} {
		if _, got := shell(t, config, script); got != want {
			t.Errorf("%s: got status %d, want %d", script, got, want)
		}
	}
}

func TestSignalsAndCancellationReachTheAgent(t *testing.T) {
	config := layout(t)
	config.Sandbox = CheckSandbox() == nil
	config.Command = []string{"sh", "-c", `trap 'exit 41' USR1; trap 'exit 42' TERM; echo ready; while :; do sleep 0.01; done`}
	for want, stop := range map[int]func(context.CancelFunc){
		41: func(context.CancelFunc) { _ = syscall.Kill(os.Getpid(), syscall.SIGUSR1) },
		42: func(cancel context.CancelFunc) { cancel() },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		fromAgent, stdout := io.Pipe()
		go func() {
			if bufio.NewScanner(fromAgent).Scan() {
				stop(cancel)
			}
		}()
		if got, err := prepare(t, config).Run(ctx, nil, stdout, nil); got != want || err != nil {
			t.Errorf("got status %d and %v, want %d", got, err, want)
		}
		cancel()
	}
}

func TestProfileEntryLimit(t *testing.T) {
	config := layout(t)
	config.Profile = "private"
	for entries := 2; entries <= maxProfileEntries+1; entries++ {
		must(t, os.Link("private/secret", "private/"+strconv.Itoa(entries)))
		if entries < maxProfileEntries-1 {
			continue
		}
		if _, err := Prepare(config); (err != nil) != (entries > maxProfileEntries) {
			t.Errorf("%d entries: %v", entries, err)
		}
	}
}
