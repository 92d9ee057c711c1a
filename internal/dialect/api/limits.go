package api

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/pleat/pleat/internal/jsontree"
)

// limitFields say where a request's data may go, and who may keep it: at
// Anthropic, OpenAI, OpenRouter, Vercel's gateway, LiteLLM and Venice.
var limitFields = []string{
	"inference_geo", "store", "prompt_cache_retention", "provider", "providerOptions",
	"no-log", "disable_fallbacks", "guardrails", "litellm_metadata", "tags", "venice_parameters",
}

// Limits are the fields of a request that limit where its data goes.
type Limits map[string]jsontext.Value

// ReadLimits copies a request's.
func ReadLimits(d *Document) (limits Limits) {
	for _, name := range limitFields {
		// Only a request that forbids storing limits anything.
		if value := d.Field(name); jsontree.Present(value) && (name != "store" || string(value) == "false") {
			if limits == nil {
				limits = Limits{}
			}
			limits[name] = bytes.Clone(value)
		}
	}
	return limits
}

// Apply returns another request's body with the limits.
func (l Limits) Apply(body []byte) []byte {
	for _, name := range limitFields {
		if value, ok := l[name]; ok {
			body = jsontree.With(body, name, value)
		}
	}
	return body
}

var deployment = regexp.MustCompile(`(/openai/deployments/)([^/]+)`)

// Deployment returns the model that Azure's path names, or "".
func Deployment(path string) string {
	if match := deployment.FindStringSubmatch(path); match != nil {
		return match[2]
	}
	return ""
}

// WithDeployment returns a path for another model, where it is the path that names one.
func WithDeployment(path, model string) string {
	if at := deployment.FindStringSubmatchIndex(path); at != nil {
		return path[:at[4]] + model + path[at[5]:]
	}
	return path
}
