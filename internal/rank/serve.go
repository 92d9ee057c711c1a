package rank

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/lines"
)

const (
	responseSchema = "riido-shortclaim-order-v1"
	featureSchema  = "riido-resident-features-v1"
)

// A Responder answers requests one at a time. Its zero value is ready.
type Responder struct {
	request request
	ranker  ranker
	hashed  []byte
}

// Append appends the response to one request to dst, with no line ending.
// Its only errors are of type *Error.
func (r *Responder) Append(dst, request []byte, baseline Baseline) ([]byte, error) {
	if err := r.load(request); err != nil {
		return dst, err
	}
	fallbackReason := r.ranker.rank(baseline)
	r.hashed = r.request.appendInput(r.hashed[:0])
	sum := sha256.Sum256(r.hashed)

	// Nothing here needs escaping: the ids have been checked, and the rest is ours.
	dst = append(dst, `{"schema":"`+responseSchema+`","status":"unverified_heuristic","baseline":"`...)
	dst = append(dst, baseline...)
	dst = hex.AppendEncode(append(dst, `","input_sha256":"`...), sum[:])
	if fallbackReason != "" {
		dst = append(append(dst, `","fallback_reason":"`...), fallbackReason...)
	}
	dst = append(dst, `","verification_order":[`...)
	for i, scored := range r.ranker.order {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(dst, `{"id":"`...), r.request.ids[scored.Index]...)
		dst = append(jsontext.AppendFloat(append(dst, `","score":`...), scored.Score, 64), '}')
	}
	return append(dst, "]}"...), nil
}

func (r *Responder) load(line []byte) error {
	if err := r.request.decode(line); err != nil {
		return err
	}
	if err := r.request.check(); err != nil {
		return err
	}
	r.ranker.load(r.request.query, r.request.texts)
	for _, text := range r.ranker.texts {
		if err := text.check(); err != nil {
			return err
		}
	}
	return r.ranker.query.check()
}

// Features identify a request by its words alone, without ids and provenance.
type Features struct {
	Candidates int
	Hash       [sha256.Size]byte
}

// FeaturesOf checks a request and returns its features.
func FeaturesOf(request []byte) (Features, error) {
	var r Responder
	if err := r.load(request); err != nil {
		return Features{}, err
	}
	texts := r.ranker.texts
	hashed := binary.BigEndian.AppendUint64(appendSized(nil, featureSchema), uint64(len(texts)))
	hashed = appendSized(hashed, r.ranker.query.normalized)
	for _, text := range texts {
		hashed = appendSized(hashed, text.normalized)
	}
	return Features{len(texts), sha256.Sum256(hashed)}, nil
}

// ServeOne answers the one request that is all of in. It may span lines.
func ServeOne(in io.Reader, out io.Writer, baseline Baseline) error {
	request, err := io.ReadAll(io.LimitReader(in, int64(maxRequestBytes+lines.FramingBytes+1)))
	if err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	response, err := new(Responder).Append(nil, lines.Trim(request), baseline)
	if err != nil {
		return err
	}
	_, err = out.Write(append(response, '\n'))
	return err
}

// ServeStream answers each line of in with one write to out, until the input
// ends or a line is refused.
func ServeStream(in io.Reader, out io.Writer, baseline Baseline) error {
	var (
		requests  = lines.NewReader(in, maxRequestBytes)
		responder Responder
		response  []byte
	)
	for {
		request, err := requests.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, lines.ErrTooLong):
			return errTooLarge
		case err != nil:
			return fmt.Errorf("read a request: %w", err)
		}
		if response, err = responder.Append(response[:0], request, baseline); err != nil {
			return err
		}
		response = append(response, '\n')
		if _, err := out.Write(response); err != nil {
			return err
		}
	}
}
