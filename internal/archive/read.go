package archive

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pleat/pleat/internal/lines"
)

const (
	// maxLineBytes is above the largest record that either database takes.
	maxLineBytes = math.MaxInt32 - lines.FramingBytes
	// maxHeaderBytes is how far into a file the header is looked for.
	maxHeaderBytes = 4096
)

var errNotArchive = errors.New(`it is not an archive: that is what "pleat export" writes, uncompressed, when given no conversation. ` +
	`To store a conversation, use "pleat fold"`)

// read calls visit with each tenant and record, and the size of its line. The
// archive is known to be sound only once read has returned nil.
func read(r io.Reader, visit func(e *entry, size int) error) error {
	// PowerShell redirects output as UTF-16.
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxHeaderBytes)
	if start, err := text.Peek(maxHeaderBytes); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if !Recognize(start) {
		return errNotArchive
	}

	in, sum := lines.NewReader(text, maxLineBytes), sha256.New()
	var version int
	var inTenant, ended bool
	for number := 1; ; number++ {
		damaged := func(cause any) error {
			return fmt.Errorf("line %d: the archive is damaged, so export or copy it again: %v", number, cause)
		}
		line, err := in.Next()
		line = bytes.TrimSpace(line)
		e := entry{version: version}
		switch {
		case errors.Is(err, io.EOF) && ended:
			return nil
		case errors.Is(err, io.EOF):
			return damaged("it is cut short")
		case err != nil:
			return fmt.Errorf("line %d: %w", number, err)
		case len(line) == 0:
			continue
		case ended:
			return fmt.Errorf("line %d: more follows the end of the archive: import one archive at a time", number)
		case version == 0:
			if version, err = readHeader(line); err != nil {
				return err
			}
		default:
			if err := json.Unmarshal(line, &e, options); err != nil {
				return damaged(err)
			}
			if ended = e.SHA256 != ""; ended {
				if e.SHA256 != hex.EncodeToString(sum.Sum(nil)) {
					return damaged("the lines before this one are not as they were written")
				}
			} else if inTenant = inTenant || e.Tenant != nil; !inTenant {
				return damaged("a record comes before any tenant")
			} else if err := visit(&e, len(line)); err != nil {
				return err
			}
		}
		sum.Write(line)
		sum.Write([]byte{'\n'})
	}
}

func readHeader(line []byte) (version int, err error) {
	var h header
	switch err := json.Unmarshal(line, &h); {
	case err != nil || h.Version < 1:
		return 0, errors.New(`the archive has been changed: its first line must be {"pleat_archive":N} alone, as "pleat export" wrote it`)
	case h.Version > Version:
		return 0, fmt.Errorf("the archive has format version %d, and this pleat reads up to %d: upgrade pleat", h.Version, Version)
	}
	return h.Version, nil
}
