package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"
)

const (
	tarExtension   = ".tar.gz"
	zipExtension   = ".zip"
	wheelExtension = ".whl"
	npmExtension   = ".tgz"
)

var extensions = []string{tarExtension, zipExtension, wheelExtension, npmExtension}

// packers each write one of a target's files, and return its name.
var packers = []func(io.Writer, *program, source) (string, error){packArchive, packWheel, packNPM}

// manual is what an archive holds from the checkout.
var manual = []string{"LICENSE", "README.md", "docs", "examples"}

// modified is the time of every file, so that one commit always gives the same bytes.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// in returns the file as it is named from outside a folder that holds it.
func (f file) in(folder string) file {
	f.name = path.Join(folder, f.name)
	return f
}

func packArchive(w io.Writer, p *program, s source) (string, error) {
	system, architecture, _ := strings.Cut(p.target, "/")
	folder := strings.Join([]string{"pleat", p.version, system, architecture}, "_")
	files := append([]file{p.executable, p.notices}, s.pick("", manual...)...)
	if system == "windows" {
		return folder + zipExtension, packZip(w, folder, files)
	}
	return folder + tarExtension, packTar(w, folder, files)
}

func packTar(w io.Writer, folder string, files []file) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: path.Join(folder, f.name), Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: modified}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func packZip(w io.Writer, folder string, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: path.Join(folder, f.name), Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := entry.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
