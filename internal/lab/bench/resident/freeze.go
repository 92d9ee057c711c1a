package resident

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/pleat/pleat/internal/lines"
	"github.com/pleat/pleat/internal/rank"
)

//go:embed requests.jsonl
var builtinRequests []byte

const (
	keptCandidates = 3
	minPayloads    = 2 // with fewer, "distinct" would be "same"
)

// A Setup says what to freeze.
type Setup struct {
	Children []string // of Rank, Echo and Stdio
	Binary   string   // the pleat to measure; empty means this program
	Requests []byte   // ranking requests, one on each line; nil means the built-in ones
	Limits   Limits
}

// A manifest says what became of each ranking request.
type manifest struct {
	Source   string          `json:"source_sha256"`
	Kept     int             `json:"kept"`
	Requests []manifestEntry `json:"requests"`
}

type manifestEntry struct {
	Line     int    `json:"line"`
	Features string `json:"feature_sha256"`
	Dropped  string `json:"dropped,omitempty"`
}

func selectPayloads(source []byte) (payloads [][]byte, m manifest, err error) {
	m.Source = hashOf(source)
	seen := map[rank.Features]bool{}
	for i, line := range slices.Collect(bytes.Lines(source)) {
		if line = bytes.TrimSpace(lines.Trim(line)); len(line) == 0 {
			continue
		}
		features, err := rank.FeaturesOf(line)
		if err != nil {
			return nil, m, fmt.Errorf("request on line %d: %w", i+1, err)
		}
		entry := manifestEntry{Line: i + 1, Features: hex.EncodeToString(features.Hash[:])}
		switch {
		case features.Candidates != keptCandidates:
			entry.Dropped = "candidate_count"
		case seen[features]:
			entry.Dropped = "duplicate"
		default:
			seen[features] = true
			payloads = append(payloads, line)
		}
		m.Requests = append(m.Requests, entry)
	}
	if m.Kept = len(payloads); m.Kept < minPayloads {
		return nil, m, fmt.Errorf("only %d of the requests are distinct and have exactly %d candidates: give at least %d",
			m.Kept, keptCandidates, minPayloads)
	}
	return payloads, m, nil
}

// Freeze fills a fresh folder with a manifest, copies of the binary and of this
// program, the requests and their expected responses, and last the plans.
func Freeze(ctx context.Context, setup Setup, folder string) error {
	if setup.Requests == nil {
		setup.Requests = builtinRequests
	}
	payloads, m, err := selectPayloads(setup.Requests)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := makeFresh(folder); err != nil {
		return err
	}
	f := freezer{folder: folder}
	common := plan{Manifest: f.writeJSON(manifestFile, m), Limits: setup.Limits}
	common.Binary, common.Driver = f.copyExecutable(binaryFile, cmp.Or(setup.Binary, self)), f.copyExecutable(driverFile, self)

	var plans []plan
	for _, child := range setup.Children {
		var cases []Case
		switch child {
		case Rank:
			for _, baseline := range rank.Baselines {
				cases = append(cases, f.sameAndDistinct(baseline, payloads, func(request []byte) ([]byte, error) {
					return new(rank.Responder).Append(nil, request, baseline)
				})...)
			}
		case Echo:
			cases = f.sameAndDistinct("", payloads, func(request []byte) ([]byte, error) { return request, nil })
		case Stdio:
			cases = f.stdioCases(ctx, setup.Limits.requests())
		default:
			return fmt.Errorf("there is no plan %q: choose from %s, %s and %s", child, Rank, Echo, Stdio)
		}
		p := common
		p.Child = child
		for repeat := 1; repeat <= childrenPerCase; repeat++ {
			for _, c := range cases {
				c.Repeat = repeat
				p.Rows = append(p.Rows, c)
			}
		}
		plans = append(plans, p)
	}
	f.writeJSON(plansFile, plans)
	return f.err
}

// A freezer writes files into a folder, and nothing more after its first error.
type freezer struct {
	folder string
	err    error
}

func (f *freezer) fail(err error) { f.err = cmp.Or(f.err, err) }

func (f *freezer) write(name string, data []byte) {
	if f.err == nil {
		f.err = os.WriteFile(filepath.Join(f.folder, name), data, 0o644)
	}
}

func (f *freezer) writeJSON(name string, value any) (hash string) {
	data, err := indented(value)
	f.fail(err)
	f.write(name, data)
	return hashOf(data)
}

func (f *freezer) writeHashed(data []byte) (hash string) {
	hash = hashOf(data)
	f.write(hash, data)
	return hash
}

func (f *freezer) copyExecutable(name, source string) Build {
	path := filepath.Join(f.folder, name)
	f.fail(install(source, path))
	build, err := describe(path)
	f.fail(err)
	return build
}

// install copies as cp does. After one large write Linux caches a file in huge
// pieces, and counts each whole toward the resident size of a process that touches it.
func install(source, path string) error {
	in, err := os.Open(source)
	if err != nil {
		return fmt.Errorf("%w; name a pleat binary", err)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err == nil {
		_, err = io.Copy(out, in)
		err = errors.Join(err, out.Close())
	}
	return errors.Join(err, in.Close())
}

func (f *freezer) sameAndDistinct(baseline rank.Baseline, payloads [][]byte, respond func([]byte) ([]byte, error)) []Case {
	return []Case{
		f.script(Case{Baseline: baseline, Workload: "same"}, payloads[:1], respond),
		f.script(Case{Baseline: baseline, Workload: "distinct"}, payloads, respond),
	}
}

func (f *freezer) script(c Case, requests [][]byte, respond func([]byte) ([]byte, error)) Case {
	var inputs, expected []byte
	for _, request := range requests {
		response, err := respond(request)
		f.fail(err)
		inputs = fmt.Appendf(inputs, "%s\n", request)
		expected = fmt.Appendln(expected, hashOf(fmt.Appendf(nil, "%s\n", response)))
	}
	c.Inputs, c.Expected = f.writeHashed(inputs), f.writeHashed(expected)
	return c
}
