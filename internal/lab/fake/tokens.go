package fake

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"image"
	_ "image/gif"  // for image.DecodeConfig
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"strings"
	"unicode/utf8"
)

const (
	blockFrameTokens    = 3    // around each block
	unseenImageTokens   = 1000 // for an image behind a URL, or one that does not decode
	fileTokens          = 3000 // for a PDF, whatever its pages
	maxAnthropicPatches = 4784
	maxOpenAIPatches    = 2500
)

type byteClass uint8

const (
	mark byteClass = iota
	lower
	upper
	digit
	space
	wide
)

// runBytes is how many bytes of each class fit in a token.
var runBytes = [...]int{mark: 2, lower: 7, upper: 3, digit: 3, space: 8, wide: 3}

var classes = func() (table [256]byteClass) {
	for b := range table {
		switch {
		case b >= utf8.RuneSelf:
			table[b] = wide
		case 'a' <= b && b <= 'z':
			table[b] = lower
		case 'A' <= b && b <= 'Z':
			table[b] = upper
		case '0' <= b && b <= '9':
			table[b] = digit
		case b == ' ' || b == '\t':
			table[b] = space
		}
	}
	return table
}()

// Count returns the tokens in text. The tokenizer is no real one, on purpose,
// but errs in the same directions: prose is cheap, and digits, base64 and
// Chinese are dear.
func Count(text string) int {
	tokens := 0
	for i := 0; i < len(text); {
		class, start := classes[text[i]], i
		for i++; i < len(text) && classes[text[i]] == class; i++ { //nolint:revive // The header does the work.
		}
		// One space or one capital joins the word after it.
		if i-start == 1 && i < len(text) && (class == space || class == upper && classes[text[i]] == lower) {
			continue
		}
		tokens += ceilDiv(i-start, runBytes[class])
	}
	return tokens
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// imageTokens prices an image, given as a URL, by the API's patches.
func imageTokens(api API, url string) int {
	_, data, _ := strings.Cut(url, ";base64,")
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	switch {
	case err != nil:
		return unseenImageTokens
	case api == Anthropic:
		return min(ceilDiv(size.Width, 28)*ceilDiv(size.Height, 28), maxAnthropicPatches)
	default:
		return min(ceilDiv(size.Width, 32)*ceilDiv(size.Height, 32), maxOpenAIPatches) * 6 / 5
	}
}

// hash is the same on every machine and in every run, as signatures must be.
func hash(texts ...string) uint64 {
	var sum uint64
	for _, text := range texts {
		if text == "" {
			sum = mix(sum, 0)
			continue
		}
		digest := sha256.Sum256([]byte(text))
		sum = mix(sum, binary.LittleEndian.Uint64(digest[:]))
	}
	return sum
}

// mix extends a running hash, with the finalizer of SplitMix64.
func mix(sum, next uint64) uint64 {
	x := sum*0x9e3779b97f4a7c15 + next + 1
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
