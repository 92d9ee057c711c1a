// Release builds pleat's archives, wheels and npm packages from the checkout that it is run in.
// docs/dev/releasing.md describes them.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const (
	mainPackage = "./cmd/pleat"
	sumsFile    = "SHA256SUMS"
)

type command struct {
	Out    string   `default:"dist" type:"path" help:"The folder for the files and their checksums."`
	Target []string `enum:"${targets}" xor:"target" placeholder:"OS/ARCH" help:"Build only for these, of ${enum}."`
	Native bool     `xor:"target" help:"Build only for this machine."`
}

func main() {
	parsed := kong.Parse(&command{}, kong.Name("release"), kong.Vars{"targets": strings.Join(allTargets(), ",")},
		kong.Description("Build pleat's archives, wheels and npm packages. Example: go run ./internal/lab/release --native"))
	parsed.FatalIfErrorf(parsed.Run())
}

func allTargets() []string { return slices.Sorted(maps.Keys(platforms)) }

func (c *command) targets() []string {
	switch {
	case c.Native:
		return []string{runtime.GOOS + "/" + runtime.GOARCH}
	case len(c.Target) > 0:
		return c.Target
	}
	return allTargets()
}

func (c *command) Run() error {
	root, err := output(nil, "git", "rev-parse", "--show-toplevel")
	if err == nil {
		err = os.Chdir(root)
	}
	if err != nil {
		return fmt.Errorf("%w; run this in a clone of the repository", err)
	}
	source, err := readSource()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	for _, target := range c.targets() {
		if err := c.release(target, source); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	sums, err := checksums(os.DirFS(c.Out))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.Out, sumsFile), sums, 0o644)
}

// release writes the files of one target, and prints their names.
func (c *command) release(target string, source source) error {
	fmt.Fprintln(os.Stderr, "building for", target)
	p, err := build(target)
	if err != nil {
		return err
	}
	for _, pack := range packers {
		var packed bytes.Buffer
		name, err := pack(&packed, p, source)
		if err != nil {
			return err
		}
		path := filepath.Join(c.Out, name)
		if err := os.WriteFile(path, packed.Bytes(), 0o644); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}

// A source is what is shipped from the checkout, by its names there.
type source []file

// readSource reads only what git tracks.
func readSource() (s source, err error) {
	names, err := output(nil, "git", slices.Concat([]string{"ls-files", "-z", "--", pythonFolder, nodeFolder}, manual)...)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		s = append(s, file{name, 0o644, data})
	}
	return s, nil
}

// pick returns the files and folders of those names, as they are named within a parent folder.
func (s source) pick(parent string, names ...string) (picked []file) {
	for _, f := range s {
		name, within := strings.CutPrefix(f.name, parent)
		top, _, _ := strings.Cut(name, "/")
		if within && slices.Contains(names, top) {
			picked = append(picked, file{name, f.mode, f.data})
		}
	}
	return picked
}

// read returns nil if there is no such file.
func (s source) read(name string) []byte {
	for _, f := range s {
		if f.name == name {
			return f.data
		}
	}
	return nil
}

// A program is pleat, built for one target.
type program struct {
	target string
	// version is the one that Go stamped into it.
	version    string
	executable file
	notices    file
}

func build(target string) (*program, error) {
	if _, known := platforms[target]; !known {
		return nil, fmt.Errorf("releases are only for %s; use go install", strings.Join(allTargets(), ", "))
	}
	scratch, err := os.MkdirTemp("", "pleat-release-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	system, architecture, _ := strings.Cut(target, "/")
	name := "pleat"
	if system == "windows" {
		name += ".exe"
	}
	env := []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + architecture}
	path := filepath.Join(scratch, name)
	if _, err := output(env, "go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, mainPackage); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return nil, err
	}
	notices, err := thirdPartyLicences(env)
	if err != nil {
		return nil, err
	}
	return &program{
		target:     target,
		version:    strings.Trim(info.Main.Version, "()"),
		executable: file{name, 0o755, binary},
		notices:    file{"THIRD_PARTY_LICENSES", 0o644, notices},
	}, nil
}

// checksums lists every release in a folder for "sha256sum --check", so that targets can be built one at a time.
func checksums(folder fs.FS) (sums []byte, err error) {
	names, err := fs.Glob(folder, "pleat*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !slices.ContainsFunc(extensions, func(e string) bool { return strings.HasSuffix(name, e) }) {
			continue // such as an archive that has been unpacked
		}
		data, err := fs.ReadFile(folder, name)
		if err != nil {
			return nil, err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), name)
	}
	return sums, nil
}

// output runs a program with more variables, and returns what it printed.
func output(env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}
