package fake

import "slices"

// Read returns a request's body as the provider would read it, without judging or answering it.
func (p *Provider) Read(api API, body []byte) (*Request, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := &Request{API: api}
	if problem := p.parser.parse(r, body); problem != nil {
		return r, problem
	}
	return r, nil
}

// ReadMessages is Read for a JSON array of messages.
func (p *Provider) ReadMessages(api API, array []byte) ([]Message, error) {
	r, err := p.Read(api, slices.Concat([]byte(`{"`+api.messagesField()+`":`), array, []byte("}")))
	return r.Messages, err
}
