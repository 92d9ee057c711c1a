package fake

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Anthropic's models on Vertex and Bedrock. Each pattern has the model, escaped, and the method.
var (
	vertexPath  = regexp.MustCompile(`/publishers/anthropic/models/([^/]+):(rawPredict|streamRawPredict)$`)
	bedrockPath = regexp.MustCompile(`/model/([^/]+)/(invoke|invoke-with-response-stream)$`)
)

// routePlatform answers a request to either as Anthropic would the same one.
func (p *Provider) routePlatform(r *http.Request, model, method string, body []byte, unread *Problem) answer {
	bedrock := method == "invoke" || method == "invoke-with-response-stream"
	request := &Request{API: Anthropic, Header: r.Header.Clone(), Counting: model == "count-tokens"}
	var fields map[string]jsontext.Value
	if json.Unmarshal(body, &fields, lenient) != nil || fields == nil {
		return p.call(request, body, unread)
	}
	switch {
	case fields["anthropic_version"] == nil:
		unread = cmp.Or(unread, refuse(Malformed, "anthropic_version: Field required"))
	case fields["model"] != nil && !request.Counting:
		unread = cmp.Or(unread, refuse(Malformed, "model: Extra inputs are not permitted"))
	case fields["stream"] != nil && bedrock:
		unread = cmp.Or(unread, refuse(Malformed, "stream: Extra inputs are not permitted"))
	}
	request.Header.Add("Anthropic-Beta", string(fields["anthropic_beta"]))
	delete(fields, "anthropic_version")
	delete(fields, "anthropic_beta")
	if !request.Counting {
		fields["model"] = quote(model)
	}
	if method == "invoke-with-response-stream" {
		fields["stream"] = jsontext.Value("true")
	}
	a := p.call(request, marshal(fields), unread)
	if bedrock {
		return bedrockAnswer(a)
	}
	return a
}

type bedrockError struct {
	Message string `json:"message"`
}

// bedrockAnswer words an error as AWS does, and puts each event but the pings into a binary message.
func bedrockAnswer(a answer) answer {
	if a.status != http.StatusOK {
		var reply wireReply
		_ = json.Unmarshal(a.body, &reply, lenient) // This package wrote it.
		return jsonAnswer(a.status, bedrockError{deref(reply.Error).Message})
	}
	if !a.stream {
		return a
	}
	var body []byte
	for line := range bytes.Lines(a.body) {
		data, _ := bytes.CutPrefix(bytes.TrimSpace(line), []byte("data: "))
		var e wireEvent
		switch err := json.Unmarshal(data, &e, lenient); {
		case err != nil, e.Type == "ping":
		case e.Type == "error":
			body = appendAWSMessage(body, marshal(bedrockError{e.Error.Message}), ":exception-type", "serviceUnavailableException", ":message-type", "exception")
		default:
			payload := marshal(struct {
				Event   []byte `json:"bytes"`
				Padding string `json:"p"`
			}{data, "abcdefghijklmnopqrstuvwxyz"[:len(data)%26]})
			body = appendAWSMessage(body, payload, ":event-type", "chunk", ":content-type", "application/json", ":message-type", "event")
		}
	}
	a.body, a.contentType = body, "application/vnd.amazon.eventstream"
	return a
}

// appendAWSMessage takes the names and values of string headers in turn.
func appendAWSMessage(dst, payload []byte, headers ...string) []byte {
	const stringValue, framingBytes = 7, 16
	var encoded []byte
	for pair := range slices.Chunk(headers, 2) {
		encoded = append(append(encoded, byte(len(pair[0]))), pair[0]...)
		encoded = append(binary.BigEndian.AppendUint16(append(encoded, stringValue), uint16(len(pair[1]))), pair[1]...)
	}
	m := binary.BigEndian.AppendUint32(nil, uint32(framingBytes+len(encoded)+len(payload)))
	m = binary.BigEndian.AppendUint32(m, uint32(len(encoded)))
	m = slices.Concat(binary.BigEndian.AppendUint32(m, crc32.ChecksumIEEE(m)), encoded, payload)
	return append(dst, binary.BigEndian.AppendUint32(m, crc32.ChecksumIEEE(m))...)
}
