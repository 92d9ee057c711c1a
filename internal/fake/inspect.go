package fake

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
)

// Read returns a request as the provider would read it, without judging or
// answering it. The request must have a GetBody, and can still be sent.
func (p *Provider) Read(api API, request *http.Request) (*Request, error) {
	if request.GetBody == nil {
		return nil, errors.New("the request's body cannot be read twice")
	}
	source, err := request.GetBody()
	if err != nil {
		return nil, err
	}
	body := bodyBuffers.Get().(*bytes.Buffer)
	defer bodyBuffers.Put(body)
	body.Reset()
	if _, err := body.ReadFrom(source); err != nil {
		return nil, err
	}
	return p.read(api, body.Bytes())
}

// ReadMessages is Read for a JSON array of messages.
func (p *Provider) ReadMessages(api API, array []byte) ([]Message, error) {
	r, err := p.read(api, slices.Concat([]byte(`{"`+api.messagesField()+`":`), array, []byte("}")))
	return r.Messages, err
}

func (p *Provider) read(api API, body []byte) (*Request, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := &Request{API: api}
	if problem := p.parser.parse(r, body); problem != nil {
		return r, problem
	}
	return r, nil
}
