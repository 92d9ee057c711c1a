package quint

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

// Version is the release of Quint that the model is written for.
const Version = "0.33.0"

// Install returns Quint from the user's cache folder, where npm puts it on first use.
func Install(ctx context.Context, progress io.Writer) (Tool, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return Tool{}, fmt.Errorf("the model's checks need Node.js and npm, so install them: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return Tool{}, err
	}
	home := filepath.Join(cache, "pleat", "quint-"+Version)
	tool := Tool{node: node, script: filepath.Join(home, "node_modules/@informalsystems/quint/dist/src/cli.js")}
	if tool.installed() {
		return tool, nil
	}
	fmt.Fprintf(progress, "installing Quint %s in %s\n", Version, home)
	if err := fetch(ctx, home); err != nil && !tool.installed() { // another run may have been first
		return Tool{}, fmt.Errorf("cannot install Quint (if %s is there, it is damaged: remove it): %w", home, err)
	}
	return tool, nil
}

func (t Tool) installed() bool {
	_, err := os.Stat(t.script)
	return err == nil
}

// fetch installs beside home and renames, so that an interrupted run leaves no half of Quint there.
func fetch(ctx context.Context, home string) error {
	if err := os.MkdirAll(filepath.Dir(home), 0o755); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(filepath.Dir(home), "installing")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging) //nolint:errcheck // it is gone unless the installation failed
	out, err := exec.CommandContext(ctx, "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund",
		"--prefix", staging, "@informalsystems/quint@"+Version).CombinedOutput()
	if err != nil {
		return fmt.Errorf("npm: %w\n%s", err, out)
	}
	return os.Rename(staging, home)
}

// A Runtime describes the Node.js that Quint runs under.
type Runtime struct {
	Version        string `json:"version"`
	HeapLimitBytes int64  `json:"heapLimitBytes"`
}

// Runtime asks Node about itself.
func (t Tool) Runtime(ctx context.Context) (r Runtime, err error) {
	out, err := t.command(ctx, "--print",
		`JSON.stringify({version: process.version, heapLimitBytes: v8.getHeapStatistics().heap_size_limit})`).Output()
	if err != nil {
		return r, fmt.Errorf("node: %w", err)
	}
	err = json.Unmarshal(out, &r)
	return r, err
}
