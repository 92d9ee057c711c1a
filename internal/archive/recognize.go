package archive

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// StartBytes is as much of a file as Recognize can use, in any encoding.
const StartBytes = 2 * maxHeaderBytes

// Recognize reports whether a file that starts so is meant as an archive.
func Recognize(start []byte) bool {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), start) // it may end in the middle of a character
	return bytes.Contains(text, []byte(`"pleat_archive":`))
}
