package api

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/pleat/pleat/internal/jsontree"
)

// A Probe is one way to ask a server for a model's window.
type Probe struct {
	// Path is escaped, and is on the host that the request itself goes to.
	Path string
	// Query is escaped, and is added to the request's own.
	Query string
	// Read returns the window in tokens, or 0 if the answer does not give it.
	// Soon is set if the answer will once the model has been used.
	Read func(body []byte) (tokens int, soon bool)
}

// ServerProbes lists the ways in which servers of any API tell a model's window, best first.
func ServerProbes(route Route, model string) []Probe {
	base := (&url.URL{Path: route.Base}).EscapedPath()
	root := strings.TrimSuffix(base, "/v1")
	return []Probe{
		{Path: base + "/models", Read: func(body []byte) (int, bool) { return listedWindow(body, model), false }},
		{Path: root + "/props", Read: llamaWindow},
		{Path: root + "/api/ps", Read: func(body []byte) (int, bool) { return ollamaWindow(body, model) }},
		{Path: base + "/model/info", Read: func(body []byte) (int, bool) { return liteLLMWindow(body, model), false }},
		// llama.cpp's router loads the model to answer this, so it comes last.
		{Path: root + "/props", Query: "model=" + url.QueryEscape(model), Read: llamaWindow},
	}
}

// ModelWindow reads the description of one model.
func ModelWindow(body []byte) (tokens int, soon bool) {
	return jsontree.Decode[modelFields](body).window(), false
}

// modelFields is the union of the ways in which servers describe a model.
type modelFields struct {
	ID   string `json:"id"`
	Name string `json:"name"`

	Anthropic  int `json:"max_input_tokens"`
	VLLM       int `json:"max_model_len"`
	DeepSeek   int `json:"context_window"`
	Mistral    int `json:"max_context_length"`
	Length     int `json:"context_length"` // OpenRouter and Ollama
	OpenRouter struct {
		Length int `json:"context_length"`
	} `json:"top_provider"`
	Llama struct {
		Window int `json:"n_ctx"`
	} `json:"meta"`
}

// window returns the least that the description states, or 0.
func (m modelFields) window() int {
	least := 0
	for _, tokens := range []int{m.Anthropic, m.VLLM, m.DeepSeek, m.Mistral, m.Length, m.OpenRouter.Length, m.Llama.Window} {
		if CountOrZero(tokens) > 0 {
			least = min(cmp.Or(least, tokens), tokens)
		}
	}
	return least
}

func listedWindow(body []byte, model string) int {
	list := jsontree.Decode[struct {
		Data []modelFields `json:"data"`
	}](body).Data
	// OpenRouter takes routing variants, such as ":nitro", that it does not list.
	plain, _, _ := strings.Cut(model, ":")
	for _, id := range []string{model, plain} {
		if i := slices.IndexFunc(list, func(m modelFields) bool { return m.ID == id }); i >= 0 {
			return list[i].window()
		}
	}
	return 0
}

// liteLLMWindow returns the least window among the deployments that share a model's name.
func liteLLMWindow(body []byte, model string) (least int) {
	for _, deployment := range jsontree.Decode[struct {
		Data []struct {
			Name string      `json:"model_name"`
			Info modelFields `json:"model_info"`
		} `json:"data"`
	}](body).Data {
		if tokens := deployment.Info.window(); deployment.Name == model && tokens > 0 {
			least = min(cmp.Or(least, tokens), tokens)
		}
	}
	return least
}

// llamaWindow reads the size of a slot, which may be far below the training size.
func llamaWindow(body []byte) (tokens int, soon bool) {
	return CountOrZero(jsontree.Decode[struct {
		Settings struct {
			Window int `json:"n_ctx"`
		} `json:"default_generation_settings"`
	}](body).Settings.Window), false
}

// ollamaWindow reads the list of loaded models. The model's own maximum is of
// no use: Ollama loads it with less, and then truncates in silence.
func ollamaWindow(body []byte, model string) (tokens int, soon bool) {
	loaded := jsontree.Decode[struct {
		Models *[]modelFields `json:"models"`
	}](body).Models
	if loaded == nil {
		return 0, false
	}
	for _, m := range *loaded {
		if strings.EqualFold(m.Name, model) || strings.EqualFold(m.Name, model+":latest") {
			return m.window(), false
		}
	}
	return 0, true
}
