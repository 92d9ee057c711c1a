// Package resident measures whole round trips to a resident pleat over real
// pipes. Freeze fixes every byte that a run will use, and Run runs those bytes.
// docs/dev/figures.md describes the method.
package resident

import (
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/rank"
)

// The kinds of child. Each has a plan of its own.
const (
	Rank  = "rank"
	Echo  = "echo"
	Stdio = "stdio"
)

// The files of a frozen folder, besides the scripts. Windows needs the ending.
const (
	manifestFile = "manifest.json"
	plansFile    = "plans.json"
	binaryFile   = "binary.exe"
	driverFile   = "driver.exe"
)

const childrenPerCase = 3

// Limits are the sizes and times that a plan is held to.
type Limits struct {
	Warmups        int    `json:"warmups"` // after the first request
	Timed          int    `json:"timed"`
	ChildMillis    int64  `json:"child_ms"`
	TotalMillis    int64  `json:"total_ms"`
	MaxResultBytes int    `json:"max_result_bytes"`
	GOMAXPROCS     string `json:"gomaxprocs"`
	GOMEMLIMIT     string `json:"gomemlimit"`
}

// Standard is the method as published.
var Standard = Limits{
	Warmups: 20, Timed: 1024, ChildMillis: 15_000, TotalMillis: 60_000, MaxResultBytes: 8 << 20,
	GOMAXPROCS: "1", GOMEMLIMIT: "256MiB",
}

func (l Limits) requests() int { return 1 + l.Warmups + l.Timed }

// environ is the whole environment of a controller and of its child.
func (l Limits) environ() []string {
	return []string{"GOMAXPROCS=" + l.GOMAXPROCS, "GOMEMLIMIT=" + l.GOMEMLIMIT}
}

func millis(n int64) time.Duration { return time.Duration(n) * time.Millisecond }

// A plan is everything that decides a measurement, apart from the machine.
type plan struct {
	Child    string `json:"child"`
	Binary   Build  `json:"binary"`
	Driver   Build  `json:"driver"`
	Manifest string `json:"manifest_sha256"`
	Limits   Limits `json:"limits"`
	Rows     []Case `json:"rows"`
}

// A Case is one row of a plan.
type Case struct {
	Baseline rank.Baseline `json:"baseline,omitempty"`
	Workload string        `json:"workload"`
	Repeat   int           `json:"repeat"`
	// Untimed is how many lines set the scene before each request.
	Untimed int `json:"untimed_lines,omitzero"`

	// A frozen file is named by its hash. Inputs has a request on each line, and
	// Expected the SHA-256 of each one's response. Both are cycled.
	Inputs   string `json:"inputs_sha256"`
	Expected string `json:"expected_sha256"`
}

// A Build identifies an executable.
type Build struct {
	SHA256   string            `json:"sha256"`
	Go       string            `json:"go"`
	Settings map[string]string `json:"settings"`
}

// IsRelease reports whether the build was made the way that published figures need.
func (b Build) IsRelease() bool {
	return b.Settings["CGO_ENABLED"] == "0" && b.Settings["-trimpath"] == "true"
}

func describe(executable string) (Build, error) {
	info, err := buildinfo.ReadFile(executable)
	if err != nil {
		return Build{}, fmt.Errorf("%w; name a pleat binary", err)
	}
	build := Build{Go: info.GoVersion, Settings: map[string]string{}}
	for _, setting := range info.Settings {
		switch setting.Key { // the others may hold paths
		case "CGO_ENABLED", "-trimpath", "-race", "GOOS", "GOARCH", "GOAMD64", "GOARM64", "GOEXPERIMENT", "vcs.revision", "vcs.modified":
			build.Settings[setting.Key] = setting.Value
		}
	}
	build.SHA256, err = hashFile(executable)
	return build, err
}

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // only read

	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// verify checks every file that the plan names against its hash.
func (p *plan) verify(frozen string) error {
	hashes := map[string]string{binaryFile: p.Binary.SHA256, driverFile: p.Driver.SHA256, manifestFile: p.Manifest}
	for _, row := range p.Rows {
		hashes[row.Inputs], hashes[row.Expected] = row.Inputs, row.Expected
	}
	for name, want := range hashes {
		if got, err := hashFile(filepath.Join(frozen, name)); err != nil || got != want {
			return fmt.Errorf("%s has changed since the plan was frozen: freeze a new one", name)
		}
	}
	return nil
}

func indented(value any) ([]byte, error) {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent(" "))
	return append(data, '\n'), err
}

// makeFresh makes a folder, or takes an empty one.
func makeFresh(folder string) error {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and a run never replaces another: name a new folder", folder)
	}
	return os.MkdirAll(folder, 0o755)
}
