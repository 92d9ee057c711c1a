// Release builds pleat's archives from the checkout that it is run in.
// docs/dev/releasing.md describes them.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
)

const (
	mainPackage = "./cmd/pleat"
	sumsFile    = "SHA256SUMS"
	allTargets  = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"
)

// shipped is what goes into an archive from the checkout, as far as git tracks it.
var shipped = []string{"LICENSE", "README.md", "docs", "examples"}

type command struct {
	Out    string   `default:"dist" type:"path" help:"The folder for the archives and their checksums."`
	Target []string `default:"${targets}" enum:"${targets}" placeholder:"OS/ARCH" help:"Build only these, of ${enum}."`
}

func main() {
	parsed := kong.Parse(&command{}, kong.Name("release"), kong.Vars{"targets": allTargets},
		kong.Description("Build pleat's archives. Example: go run ./internal/lab/release --target linux/amd64"))
	parsed.FatalIfErrorf(parsed.Run())
}

func (c *command) Run() error {
	root, err := output(nil, "git", "rev-parse", "--show-toplevel")
	if err == nil {
		err = os.Chdir(root)
	}
	if err != nil {
		return fmt.Errorf("%w; run this in a clone of the repository", err)
	}
	manual, err := readShipped()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	for _, target := range c.Target {
		fmt.Fprintln(os.Stderr, "building for", target)
		name, archive, err := build(target, manual)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		if err := os.WriteFile(filepath.Join(c.Out, name), archive, 0o644); err != nil {
			return err
		}
		fmt.Println(filepath.Join(c.Out, name))
	}
	sums, err := checksums(os.DirFS(c.Out))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.Out, sumsFile), sums, 0o644)
}

func readShipped() (files []file, err error) {
	names, err := output(nil, "git", append([]string{"ls-files", "-z", "--"}, shipped...)...)
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, data})
	}
	return files, nil
}

// build returns the archive for one target, named for the version that Go stamps into its program.
func build(target string, manual []file) (name string, archive []byte, err error) {
	scratch, err := os.MkdirTemp("", "pleat-release-")
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	system, architecture, _ := strings.Cut(target, "/")
	program, pack, extension := "pleat", packTar, tarExtension
	if system == "windows" {
		program, pack, extension = "pleat.exe", packZip, zipExtension
	}
	env := []string{"CGO_ENABLED=0", "GOOS=" + system, "GOARCH=" + architecture}
	path := filepath.Join(scratch, program)
	if _, err := output(env, "go", "build", "-trimpath", "-buildvcs=true", "-ldflags=-s -w", "-o", path, mainPackage); err != nil {
		return "", nil, err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return "", nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(binary))
	if err != nil {
		return "", nil, err
	}
	notices, err := thirdPartyLicences(env)
	if err != nil {
		return "", nil, err
	}

	folder := strings.Join([]string{"pleat", strings.Trim(info.Main.Version, "()"), system, architecture}, "_")
	files := append([]file{{program, 0o755, binary}, {"THIRD_PARTY_LICENSES", 0o644, notices}}, manual...)
	var packed bytes.Buffer
	err = pack(&packed, folder, files)
	return folder + extension, packed.Bytes(), err
}

// checksums lists every archive in a folder for "sha256sum --check", so that targets can be built one at a time.
func checksums(folder fs.FS) (sums []byte, err error) {
	names, err := fs.Glob(folder, "pleat_*")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !strings.HasSuffix(name, tarExtension) && !strings.HasSuffix(name, zipExtension) {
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
