package tools

import (
	"cmp"
	"context"

	"github.com/pleat/pleat/internal/message"
	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/record"
	"github.com/pleat/pleat/internal/token"
)

const (
	// frameTokens is kept for the frame and the notes on a page's images.
	frameTokens = 120
	// maxImages is the most in one answer. Providers limit those in a request.
	maxImages = 4
)

func (c *call) expand(ctx context.Context, part recall.Part) (_ Answer, err error) {
	x := recall.Expansion{Depth: recall.DepthOf(c.originals, false), Query: c.query, Cursor: c.cursor}
	switch {
	case !c.messages.Empty():
		if part.Range, err = c.numbered(); err != nil {
			return Answer{}, err
		}
		x.Depth = recall.Originals
	case c.handle == "":
		return Answer{}, refusal(record.NothingToOpen)
	case c.around > 0 && c.byHandle && !part.Conversation():
		return Answer{}, refusal(record.NoNeighbours)
	}
	if c.around > 0 {
		part.Range = recall.Range{First: part.First - c.around, End: part.End + c.around}.Within(c.thread.All())
		x.Depth = recall.Originals
	}
	x.MaxTokens = max(min(cmp.Or(c.maxTokens, DefaultTokens), MaxTextTokens, c.Tokens)-frameTokens, recall.MinPageTokens)
	page, err := c.thread.Expand(ctx, part, x)
	if err != nil {
		return Answer{}, err
	}
	text := page.String()
	images, notes, err := c.imagesOf(ctx, page, c.Tokens-frameTokens-token.Count(text))
	return Answer{Text: record.Recalled(notes, []string{text}), Images: images}, err
}

// imagesOf returns those images of the messages that a page opens that can
// be shown within some tokens, and notes on them and on the rest.
func (c *call) imagesOf(ctx context.Context, page recall.Page, tokens int) (images []message.Media, notes []string, err error) {
	var numbers, shown []int
	for _, e := range page.Entries {
		if e.Messages == 0 && (e.Offset == 0 || c.cursor == "") {
			numbers = append(numbers, e.Index)
		}
	}
	if err := c.thread.Load(ctx, numbers...); err != nil {
		return nil, nil, err
	}
	var omitted string
	for _, number := range numbers {
		m, err := c.thread.Message(ctx, number)
		if err != nil {
			return nil, nil, err
		}
		for _, image := range m.Media() {
			switch {
			case image.Data == "" || !c.Images:
				omitted = record.MediaNotShown
			case image.Tokens > tokens || len(images) == maxImages:
				omitted = cmp.Or(omitted, record.ImagesTooMany)
			default:
				images, shown = append(images, image), append(shown, number)
				tokens -= image.Tokens
			}
		}
	}
	if shown != nil {
		notes = append(notes, record.ImagesAttached(shown))
	}
	if omitted != "" {
		notes = append(notes, omitted)
	}
	return images, notes, nil
}
