package api

import (
	"net/http"
	"strconv"
)

// A Problem is an error of pleat's own, to be told in a provider's shape.
type Problem struct {
	Status int
	// Code is for programs, and Message for people.
	Code, Message string
}

// Retryable reports whether the same request may succeed later.
func (p Problem) Retryable() bool { return p.Status >= http.StatusInternalServerError }

// Header returns the headers that go with its body. They tell SDKs whether to retry.
func (p Problem) Header() http.Header {
	header := http.Header{
		"Content-Type":    {"application/json"},
		shouldRetryHeader: {strconv.FormatBool(p.Retryable())},
	}
	if p.Status == http.StatusServiceUnavailable {
		header.Set("Retry-After", "1")
	}
	return header
}

// Text returns the message, with its author.
func (p Problem) Text() string { return "pleat: " + p.Message }

// An OpenAIError is a problem as both of OpenAI's APIs tell it.
type OpenAIError struct {
	Error struct {
		Type    string  `json:"type"`
		Message string  `json:"message"`
		Param   *string `json:"param"`
		Code    string  `json:"code,omitzero"`
	} `json:"error"`
}

// OpenAI returns the problem in that shape.
func (p Problem) OpenAI() (e OpenAIError) {
	e.Error.Type, e.Error.Message, e.Error.Code = "invalid_request_error", p.Text(), p.Code
	if p.Retryable() {
		e.Error.Type = "server_error"
	}
	return e
}
