package relay

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/pleat/pleat/internal/bounded"
)

const (
	// maxPooledBytes bounds a buffer that is kept for reuse.
	maxPooledBytes = 32 << 20
	// cachedBytes is how much of a body is read at once, for it to stay in the processor's cache.
	cachedBytes = 128 << 10
	// maxZstdWindowBytes is what zstd's own decoder accepts by default.
	maxZstdWindowBytes = 128 << 20
)

var errUnknownEncoding = errors.New("unknown content encoding")

// buffers holds request bodies, which in a long conversation are nearly all
// that a request allocates.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readBody reads up to limit bytes into a pooled buffer, and adds them to a claim.
// If their size is known, advance is called with all that has come after each read.
func readBody(r io.Reader, size, limit int64, claim *bounded.Claim, advance func([]byte)) (*bytes.Buffer, error) {
	if size > limit {
		return nil, bounded.ErrTooLarge
	}
	if size <= 0 {
		r = claim.Reader(r)
	} else if err := claim.Grow(size); err != nil {
		return nil, err
	}
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Grow(int(max(size, 0)) + bytes.MinRead)
	if size > 0 {
		r = &reporting{Reader: r, arrived: buffer.AvailableBuffer(), advance: advance}
	}
	body, err := bounded.Read(buffer.AvailableBuffer(), r, limit)
	if err != nil {
		recycle(buffer)
		return nil, err
	}
	return bytes.NewBuffer(body), nil
}

// A reporting reader tells how far a buffer has been filled by reads into it.
type reporting struct {
	io.Reader
	arrived []byte
	advance func([]byte)
}

func (r *reporting) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p[:min(len(p), cachedBytes)])
	// Only a body that is longer than it claimed goes on in another buffer.
	if length := len(r.arrived) + n; length <= cap(r.arrived) {
		r.arrived = r.arrived[:length]
		r.advance(r.arrived)
	}
	return n, err
}

func recycle(buffer *bytes.Buffer) {
	if buffer != nil && buffer.Cap() <= maxPooledBytes {
		buffer.Reset()
		buffers.Put(buffer)
	}
}

// encodingOf returns how a body is compressed, or "".
func encodingOf(header http.Header) string {
	encoding := strings.ToLower(strings.Join(header.Values("Content-Encoding"), ","))
	if encoding == "identity" {
		return ""
	}
	return encoding
}

// decompress returns a reader that holds nothing that needs closing.
func decompress(encoding string, r io.Reader) (io.Reader, error) {
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(r)
	case "deflate":
		return zlib.NewReader(r)
	case "zstd":
		// With a concurrency of 1 the decoder starts no goroutine.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindowBytes))
	}
	return nil, errUnknownEncoding
}

// plain undoes the compression of a response, where the base transport has not.
// One in an unknown encoding stays as it is, and passes unread.
func plain(response *http.Response) (readable bool, err error) {
	encoding := encodingOf(response.Header)
	if encoding == "" {
		return true, nil
	}
	r, err := decompress(encoding, response.Body)
	if errors.Is(err, errUnknownEncoding) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	response.Body = readCloser{r, response.Body}
	response.Header.Del("Content-Encoding")
	response.Uncompressed = true
	forgetLength(response)
	return true, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

func forgetLength(response *http.Response) {
	response.Header.Del("Content-Length")
	response.ContentLength = -1
}

// withBody returns a copy of a request with another body.
func withBody(request *http.Request, body []byte) *http.Request {
	out := request.Clone(request.Context())
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	out.Body, out.ContentLength, out.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	out.Header.Del("Content-Length")
	out.Header.Del("Expect") // the body has been read
	return out
}
