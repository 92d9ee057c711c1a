package message

import (
	"encoding/base64"
	"strings"
)

// An InlineImage is a part's picture, in a format that every provider takes.
type InlineImage struct {
	MediaType string
	// Base64 lies in the part's body.
	Base64 []byte
}

// Media is an image, a sound or a file.
type Media struct {
	// MediaType and Data, which is standard base64, are empty unless it is an
	// image that the message itself holds. A link may have expired since.
	MediaType, Data string
	// Tokens is what it costs to show.
	Tokens int
}

// Media returns one for each of the message's pieces of media, in order.
func (m *Message) Media() []Media {
	s := m.shape()
	defer s.release()
	var all []Media
	for i := range s.Parts {
		p := &s.Parts[i]
		if p.Kind != MediaPiece {
			continue
		}
		media := Media{Tokens: p.Unseen}
		if p.Image != nil {
			// Encoding it again drops line breaks and mends padding, which providers differ on.
			unpadded := strings.TrimRight(string(p.Image.Base64), "=\r\n")
			if data, err := base64.RawStdEncoding.DecodeString(unpadded); err == nil {
				media.MediaType, media.Data = p.Image.MediaType, base64.StdEncoding.EncodeToString(data)
			}
		}
		all = append(all, media)
	}
	return all
}
