package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// checkout has the real descriptions of the packages, and a file from each other folder.
func checkout() (s source) {
	for _, name := range []string{pythonFolder + "pyproject.toml", nodeFolder + "package.json"} {
		s = append(s, file{name, 0o644, must(os.ReadFile("../../../" + name))})
	}
	for _, name := range []string{
		"LICENSE", "docs/limits.md", pythonFolder + "pleat_context/py.typed", pythonFolder + "tests/conftest.py",
		nodeFolder + "src/index.js", nodeFolder + "test/client.test.js",
	} {
		s = append(s, file{name, 0o644, []byte(name)})
	}
	return s
}

func built(target, name string) *program {
	return &program{target, "v1.2.3", file{name, 0o755, []byte("program")}, file{"THIRD_PARTY_LICENSES", 0o644, []byte("terms")}}
}

func TestWheel(t *testing.T) {
	var packed bytes.Buffer
	name := must(packWheel(&packed, built("linux/arm64", "pleat"), checkout()))
	if want := "pleat_context-1.2.3-py3-none-manylinux_2_17_aarch64.musllinux_1_1_aarch64.whl"; name != want {
		t.Errorf("it is named %s, not %s", name, want)
	}
	const info, script = "pleat_context-1.2.3.dist-info/", "pleat_context-1.2.3.data/scripts/pleat"
	wheel := must(zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len())))
	// pip makes a file executable only if its mode also says that it is a regular one.
	if i := slices.IndexFunc(wheel.File, func(f *zip.File) bool { return f.Name == script }); wheel.File[i].ExternalAttrs>>16 != 0o100755 {
		t.Errorf("the program has mode %o", wheel.File[i].ExternalAttrs>>16)
	}

	var recorded []string
	for _, row := range must(csv.NewReader(must(wheel.Open(info + "RECORD"))).ReadAll()) {
		recorded = append(recorded, row[0])
		data := must(fs.ReadFile(wheel, row[0]))
		sum := sha256.Sum256(data)
		if row[0] != info+"RECORD" && (row[1] != "sha256="+base64.RawURLEncoding.EncodeToString(sum[:]) || row[2] != strconv.Itoa(len(data))) {
			t.Errorf("%q is not true of its file", row)
		}
	}
	want := []string{
		"pleat_context/py.typed", script, info + "licenses/LICENSE", info + "licenses/THIRD_PARTY_LICENSES",
		info + "METADATA", info + "WHEEL", info + "RECORD",
	}
	if !slices.Equal(recorded, want) || len(wheel.File) != len(want) {
		t.Errorf("it has %d files, and records %q", len(wheel.File), recorded)
	}

	headers := string(must(fs.ReadFile(wheel, info+"METADATA"))) + string(must(fs.ReadFile(wheel, info+"WHEEL")))
	for _, header := range []string{"Name: pleat-context\n", "Version: 1.2.3\n", "Requires-Python: >=3.", "Tag: py3-none-musllinux_1_1_aarch64\n"} {
		if !strings.Contains(headers, "\n"+header) {
			t.Errorf("%q is not in\n%s", header, headers)
		}
	}
}

func TestNPMPackage(t *testing.T) {
	var packed bytes.Buffer
	name := must(packNPM(&packed, built("windows/amd64", "pleat.exe"), checkout()))
	if want := "pleat-context-1.2.3-win32-x64.tgz"; name != want {
		t.Errorf("it is named %s, not %s", name, want)
	}
	files := map[string][]byte{}
	archive := tar.NewReader(must(gzip.NewReader(&packed)))
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		files[header.Name] = must(io.ReadAll(archive))
	}
	want := []string{"package/LICENSE", "package/THIRD_PARTY_LICENSES", "package/bin/pleat.exe", "package/package.json", "package/src/index.js"}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) {
		t.Errorf("it holds %q", got)
	}
	var m manifest
	err := json.Unmarshal(files["package/package.json"], &m)
	if err != nil || m.Version != "1.2.3" || m.OS[0] != "win32" || m.CPU[0] != "x64" || m.Bin["pleat"] != "bin/pleat.exe" ||
		!bytes.Contains(m.Rest, []byte(`"exports"`)) {
		t.Errorf("%v in %s", err, files["package/package.json"])
	}
}

func TestPythonVersions(t *testing.T) {
	for version, want := range map[string]string{
		"v1.2.3":       "1.2.3",
		"v1.2.3+dirty": "1.2.3.dev0+dirty",
		"v1.2.3-RC.1":  "1.2.3.dev0+rc.1",
		"v1.2.4-0.20260102030405-0123456789ab+dirty": "1.2.4.dev0+0.20260102030405.0123456789ab.dirty",
		"devel": "0.0.0.dev0+devel",
	} {
		if got := pythonVersion(version); got != want {
			t.Errorf("%s became %s, not %s", version, got, want)
		}
	}
}
