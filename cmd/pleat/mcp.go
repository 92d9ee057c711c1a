package main

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pleat/pleat/internal/recall"
	"github.com/pleat/pleat/internal/recall/mcpserver"
)

type mcpCmd struct {
	storeFlags
}

func (*mcpCmd) Help() string {
	return `The agent starts this command and speaks to it on standard input and output.
Give it the store that the proxy uses. Its tools are pleat_search and pleat_expand.
The proxy also serves them over HTTP, at /mcp.

Example, of the command and of opencode.json:

  pleat mcp --store agent.db
  {"mcp": {"pleat": {"type": "local", "command": ["pleat", "mcp"]}}}`
}

func (c *mcpCmd) Run(ctx context.Context, con *console) error {
	s, err := c.open(ctx) // The agent may start this before the proxy has made the store.
	if err != nil {
		return err
	}
	r := recall.New(s)
	log := slog.New(slog.NewTextHandler(con.err, nil))
	indexer := r.Follow(log)
	r.Warm()
	err = mcpserver.New(r, log).Run(ctx, &mcp.IOTransport{Reader: io.NopCloser(con.in), Writer: unclosed{con.out}})
	indexer.Stop()
	return errors.Join(err, s.Close())
}

// unclosed lends a writer to something that would close it.
type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
