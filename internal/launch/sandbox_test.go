//go:build unix

package launch

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sandboxed(t *testing.T, pairs ...string) Config {
	config := layout(t, pairs...)
	config.Sandbox = true
	if missing := CheckSandbox(); missing != nil {
		if _, err := prepare(t, config).Run(t.Context(), nil, nil, nil); !errors.Is(err, missing) {
			t.Fatalf("got %v, want a refusal", err)
		}
		t.Skip(missing)
	}
	return config
}

func TestSandboxConfines(t *testing.T) {
	// Each script also runs unconfined, to show that only the sandbox stops it.
	for _, script := range []string{
		"cat ../private/secret",
		"ls ../private",
		"cat ../ws-other/prompt.md",
		"cat out/secret",
		"ln -s ../private/secret new && cat new",
		"ln ../private/secret new",
		"mv ../private/secret .",
		"rm out/secret",
		": > ../private/secret",
		"echo new > out/../new",
		"cat /proc/self/cwd/../private/secret",
		"sh -c 'cat ../private/secret'",
		"echo new > ../shelf/book",
	} {
		config := sandboxed(t, "ws/out", "-> ../private", "shelf/book", "book")
		config.AllowRead = []string{"shelf"}
		if out, status := shell(t, config, script); status == 0 || out != "" {
			t.Errorf("%s: got %q and status %d in the sandbox", script, out, status)
		}
		if secret, err := os.ReadFile("private/secret"); string(secret) != "secret" {
			t.Errorf("%s: afterwards the launcher reads %q, %v", script, secret, err)
		}
		config.Sandbox, config.AllowRead = false, nil
		if _, status := shell(t, config, "rm -f new; "+script); status != 0 {
			t.Errorf("%s: fails without the sandbox too", script)
		}
	}
}

func TestSandboxLetsAnAgentWork(t *testing.T) {
	config := sandboxed(t, "shelf/book", "book", "state/log", "")
	config.SystemMD, config.SandboxVar = "ws-other/prompt.md", "AGENT_ROOT"
	config.AllowRead, config.AllowWrite = []string{"shelf"}, []string{"state/log"}
	config.Environ = append(config.Environ, "HOME=/nowhere", "XDG_CONFIG_HOME=/nowhere")
	got, status := shell(t, config, `set -e; test "$AGENT_ROOT" = "$(pwd -P)"; test -z "$XDG_CONFIG_HOME$PLEAT_FS_SANDBOX"
		mkdir a b; echo x >a/f; ln a/f b/g; mv a/f b; rm -r a b; echo x >/dev/null; echo x >../state/log
		mkdir -p ~/cache/module "$TMPDIR/x"; chmod a-w ~/cache; cat ../shelf/book "$SYSTEM_MD"`)
	if got != "book\ufeffoutside\r\n" || status != 0 {
		t.Errorf("got %q and status %d", got, status)
	}
	if left, _ := filepath.Glob("ws/" + scratchPrefix + "*"); left != nil {
		t.Errorf("left %q behind", left)
	}
	plan := prepare(t, config)
	for path, want := range map[string]bool{plan.Env[SystemMDVar]: true, "shelf/book": true, config.SystemMD: false, "ws/../private/secret": false} {
		if plan.Readable(path) != want {
			t.Errorf("Readable(%s) is not %v", path, want)
		}
	}
	config.Env = []string{"HOME"}
	if home := prepare(t, config).Env["HOME"]; home != "/nowhere" {
		t.Errorf("--env HOME gave %s", home)
	}
}

func TestSandboxFindsTheAgentsInstallation(t *testing.T) {
	config := sandboxed(t,
		"npm/bin/agent", "-> ../node_modules/agent/cli",
		"npm/node_modules/agent/cli", "#!$ROOT/runtime/bin/interpreter",
		"npm/node_modules/dependency/index", "dependency ",
		"runtime/bin/interpreter", "#!/usr/bin/env sh\ncat $ROOT/npm/node_modules/dependency/index $ROOT/runtime/lib/library $ROOT/runtime/notes",
		"runtime/lib/library", "library",
		"runtime/notes", " and the notes beside it")
	config.Command = []string{"npm/bin/agent"}
	if got, _ := output(t, config); got != "dependency library" {
		t.Errorf("got %q", got)
	}
}

func TestLinksLeftInTheWorkspaceDoNotWidenTheSandbox(t *testing.T) {
	config := sandboxed(t, "ws/venv/bin/agent", "#!/bin/sh\necho ran; cat ../private/secret",
		"ws/venv/lib", "-> $ROOT/private", "ws/tools/bin", "-> $ROOT/private", "ws/certs", "-> $ROOT/private", "alias", "-> ws")
	root, err := os.Getwd()
	must(t, err)
	config.Command = []string{"ws/venv/bin/agent"}
	config.Environ = strings.Fields(strings.ReplaceAll("PATH=/usr/bin:/bin:@/alias/tools/bin:@/private:. SSL_CERT_DIR=@/ws/certs", "@", root))
	if got, _ := output(t, config); got != "ran\n" {
		t.Errorf("got %q", got)
	}
}
