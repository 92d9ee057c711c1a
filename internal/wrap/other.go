package wrap

import (
	"cmp"
	"context"
	"maps"

	"github.com/pleat/pleat/internal/launch"
)

const (
	anthropicURL = "https://api.anthropic.com"
	openAIURL    = "https://api.openai.com/v1"
)

// adaptOther redirects an agent by the variables that providers' SDKs read.
// Each leads where it did, so each key still goes to its own provider.
func adaptOther(_ context.Context, s *Session, o *launch.Overlay) error {
	anthropic, err := s.route(provider{
		setting: "ANTHROPIC_BASE_URL", sample: "/v1" + messagesPath, first: true,
		base: cmp.Or(s.getenv("ANTHROPIC_BASE_URL"), s.getenv("ANTHROPIC_API_BASE"), anthropicURL),
	})
	if err != nil {
		return err
	}
	openAI, err := s.route(provider{
		setting: "OPENAI_BASE_URL", sample: chatPath, first: true,
		base: cmp.Or(s.getenv("OPENAI_BASE_URL"), s.getenv("OPENAI_API_BASE"), openAIURL),
	})
	if err != nil {
		return err
	}
	maps.Copy(o.Set, launch.BaseURLs(anthropic, openAI))

	gemini := onGeminiAPI(s.getenv(geminiVariable))
	gemini.first = true
	if address, err := s.route(gemini); err == nil {
		o.Set[geminiVariable] = address
	}
	return nil
}
