package api

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"image"
	_ "image/gif" // registers the format, as do the next three
	_ "image/jpeg"
	_ "image/png"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	_ "golang.org/x/image/webp" // registers the format

	"github.com/pleat/pleat/internal/jsontree"
	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/token"
)

// Prices of what is not text, in tokens. They follow the dearer provider.
const (
	patchPixels        = 28   // an image costs a token for each square of this side
	maxImageSidePixels = 2576 // a larger image is scaled down
	maxImageTokens     = 4784
	unknownImageTokens = 1600 // a link, or an unreadable header: about 1.2 megapixels
	pageTokens         = 3000 // a PDF page's text and picture
	unknownFilePages   = 3    // a link or a file id
	bytesPerPage       = 50_000
	audioBytesPerToken = 400 // compressed speech; uncompressed costs less than this says

	// maxHeaderBytes is how far into an image its dimensions are sought.
	maxHeaderBytes = 256 << 10
)

// Media reads an image, a document or a sound.
func (r Reading) Media(b jsontree.Value, like message.Part, fixed bool) {
	r.Traits |= message.Image
	if like.Kind == message.TextPiece {
		r.Traits |= message.OwnMedia
	}
	if source := b.Get("source"); source.Get("type").Str() == "text" || source.Get("type").Str() == "content" {
		r.NestedMarks(source)
		r.Other(b, message.InBlock, false)
		return
	}
	label, tokens, picture := appraise(b)
	r.Add(message.Part{Kind: message.MediaPiece, Form: message.InBlock, Body: b, CallID: like.CallID, Label: label, Image: picture, Unseen: tokens, Fixed: fixed})
}

// appraise describes and prices a block of media, and returns the picture that it holds, if any.
func appraise(b jsontree.Value) (label string, tokens int, picture *message.InlineImage) {
	source := b
	if inner := b.First("source", "image_url", "file", "input_audio"); inner.Kind() == '{' {
		source = inner
	}
	data, link := source.First("data", "file_data", "result").Bytes(), source.First("url", "image_url", "file_url", "file_id").Bytes()
	if bytes.HasPrefix(link, []byte("data:")) {
		data, link = link, nil
	}
	if bytes.HasPrefix(data, []byte("data:")) {
		_, data, _ = bytes.Cut(data, []byte(","))
	}
	name := cmp.Or(b.Get("title").Str(), source.Get("filename").Str(), string(link))
	switch b.Get("type").Str() {
	case "input_audio":
		return appraiseData("audio", data, name)
	case "document", "file", "input_file":
		return appraiseData("document", data, name)
	}
	return appraiseData("image", data, name)
}

// TypedMedia reads media that has a media type, as a part like like. Its data is base64, or nil for a link.
func (r Reading) TypedMedia(like message.Part, mediaType string, data []byte, name string) {
	r.Traits |= message.Image
	kind, _, _ := strings.Cut(mediaType, "/")
	if kind != "image" && kind != "audio" && kind != "video" {
		kind = "document"
	}
	like.Kind = message.MediaPiece
	like.Label, like.Unseen, like.Image = appraiseData(kind, data, name)
	if data == nil && kind != "image" {
		like.Unseen = unknownFilePages * pageTokens
	}
	r.Add(like)
}

func appraiseData(kind string, data []byte, name string) (label string, tokens int, picture *message.InlineImage) {
	if name != "" {
		name = fmt.Sprintf(" %.200s", name)
	}
	switch kind {
	case "audio", "video":
		return kind + name, 1 + base64.StdEncoding.DecodedLen(len(data))/audioBytesPerToken, nil
	case "document":
		return kind + name, documentTokens(data), nil
	}
	config, format, err := image.DecodeConfig(io.LimitReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)), maxHeaderBytes))
	if err != nil || config.Width <= 0 || config.Height <= 0 {
		return "image" + name, unknownImageTokens, nil
	}
	picture = &message.InlineImage{MediaType: "image/" + format, Base64: data}
	return fmt.Sprintf("image%s %dx%d", name, config.Width, config.Height), imageTokens(config.Width, config.Height), picture
}

func imageTokens(width, height int) int {
	scale := min(1, maxImageSidePixels/float64(max(width, height)))
	patches := func(pixels int) int { return int(math.Ceil(float64(pixels) * scale / patchPixels)) }
	return min(patches(width)*patches(height), maxImageTokens)
}

// documentTokens prices a file in base64 by its pages.
func documentTokens(encoded []byte) int {
	data, _ := base64.StdEncoding.AppendDecode(nil, encoded) // what is readable will do
	if len(data) == 0 {
		return unknownFilePages * pageTokens
	}
	if bytes.HasPrefix(data, []byte("%PDF")) || !utf8.Valid(data) {
		// Pages in compressed object streams cannot be seen, and are guessed from the size.
		return pageTokens * cmp.Or(countPages(data), 1+len(data)/bytesPerPage)
	}
	return token.EstimateBytes(data)
}

func countPages(pdf []byte) (pages int) {
	for {
		var found bool
		if _, pdf, found = bytes.Cut(pdf, []byte("/Type")); !found {
			return pages
		}
		if rest, ok := bytes.CutPrefix(bytes.TrimLeft(pdf, " \r\n"), []byte("/Page")); ok && !bytes.HasPrefix(rest, []byte("s")) {
			pages++
		}
	}
}
