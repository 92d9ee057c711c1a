package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"io/fs"
	"testing"
	"testing/fstest"
)

func TestArchivesHoldAProgramThatCanBeRun(t *testing.T) {
	files := []file{{"pleat", 0o755, []byte("program")}}
	var tarred, zipped bytes.Buffer
	if err := cmp.Or(packTar(&tarred, "top", files), packZip(&zipped, "top", files)); err != nil {
		t.Fatal(err)
	}
	check := func(name string, mode fs.FileMode, content io.Reader) {
		if data, err := io.ReadAll(content); name != "top/pleat" || mode != 0o755 || string(data) != "program" || err != nil {
			t.Errorf("%s has mode %v and holds %q: %v", name, mode, data, err)
		}
	}
	fromTar := tar.NewReader(must(gzip.NewReader(&tarred)))
	header := must(fromTar.Next())
	check(header.Name, header.FileInfo().Mode(), fromTar)
	fromZip := must(zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))).File[0]
	check(fromZip.Name, fromZip.Mode(), must(fromZip.Open()))
}

func TestChecksumsCoverOnlyReleases(t *testing.T) {
	const ofNothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	folder, want := fstest.MapFS{"pleat_v1.0.0_a/pleat": {}, sumsFile: {}}, ""
	for _, name := range []string{"pleat-context-1.0.0-a.tgz", "pleat_context-1.0.0-a.whl", "pleat_v1.0.0_a.tar.gz", "pleat_v1.0.0_b.zip"} {
		folder[name] = &fstest.MapFile{}
		want += ofNothing + "  " + name + "\n"
	}
	if got := must(checksums(folder)); string(got) != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestEveryModuleNeedsALicence(t *testing.T) {
	got := must(appendLicences(nil, "m", fstest.MapFS{"LICENSE-GO": {Data: []byte("a")}, "NOTICE.txt": {Data: []byte("b")}, "license.go": {}}))
	if want := "==== m: LICENSE-GO\n\na\n\n==== m: NOTICE.txt\n\nb\n\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := appendLicences(nil, "m", fstest.MapFS{"README.md": {}}); err == nil {
		t.Error("a module without a licence was shipped")
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
