package anthropic

import (
	"regexp"

	"github.com/pleat/pleat/internal/dialect/api"
)

// Each has the base, the model and a method. A Bedrock model may be an ARN, with a slash in it.
var (
	vertexEndpoint  = regexp.MustCompile(`^(.*/publishers/anthropic/models)/([^/]+):(rawPredict|streamRawPredict)$`)
	bedrockEndpoint = regexp.MustCompile(`^(.*?/model)/(.+)/(invoke|invoke-with-response-stream)$`)
)

// versions are what each platform wants in a body's anthropic_version.
var versions = map[api.Platform]string{api.Vertex: "vertex-2023-10-16", api.Bedrock: "bedrock-2023-05-31"}

func matchPlatform(path string) (api.Route, bool) {
	if match := vertexEndpoint.FindStringSubmatch(path); match != nil {
		r := api.Route{Format: format, Platform: api.Vertex, Base: match[1], Model: match[2]}
		if r.Model == "count-tokens" {
			r.Purpose, r.Model = api.Count, "" // the body names it
		}
		return r, true
	}
	if match := bedrockEndpoint.FindStringSubmatch(path); match != nil {
		return api.Route{Format: format, Platform: api.Bedrock, Base: match[1], Model: match[2], Stream: match[3] != "invoke"}, true
	}
	return api.Route{}, false
}

func (anthropic) Match(path string) (api.Route, bool) {
	if r, ok := api.MatchEnd(format, path, generatePath); ok {
		return r, true
	}
	return matchPlatform(path)
}

func (anthropic) GeneratePath(r api.Route) string {
	switch r.Platform {
	case api.Vertex:
		return r.Base + "/" + r.Model + ":rawPredict"
	case api.Bedrock:
		return r.Base + "/" + r.Model + "/invoke"
	}
	return r.Base + generatePath
}
