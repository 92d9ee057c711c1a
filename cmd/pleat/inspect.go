package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pleat/pleat/internal/catalog"
	"github.com/pleat/pleat/internal/inspect"
	"github.com/pleat/pleat/internal/replay"
	"github.com/pleat/pleat/internal/stats"
	"github.com/pleat/pleat/internal/store"
)

type inspectCmd struct {
	Conversation string `arg:"" optional:"" help:"The name of the one to open, or the handle of anything in it. The default is the latest used."`
	Port         uint16 `env:"PLEAT_INSPECT_PORT" placeholder:"N" help:"The port to listen on, at 127.0.0.1. The default is any that is free."`
	storeFlags
	priceFlags
	OutputPrice float64 `group:"Prices" default:"5" help:"What a token of a summary costs, as a multiple of the input price."`
}

// usualOutputPrice is the default of --output-price, which a replay does not have.
const usualOutputPrice = 5

func (*inspectCmd) Help() string {
	return `It prints the page's URL, and serves it until it is interrupted. The URL holds a
secret that is new each time. A proxy may be using the store meanwhile.

Example:
  pleat inspect --store agent.db`
}

func (c *inspectCmd) Run(ctx context.Context, con *console) error {
	prices, err := c.prices(c.OutputPrice)
	if err != nil {
		return err
	}
	ctx, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer restore()
	opened := false
	err = c.withCatalog(ctx, func(s store.Store, all *catalog.Catalog) error {
		handler := inspect.NewHandler(s, stats.Prices{Prices: prices, Output: c.OutputPrice})
		page := url.URL{Scheme: "http", Path: handler.Path()}
		if c.Conversation != "" {
			if page.Fragment, err = inspect.Link(ctx, s, all, c.Conversation); err != nil {
				return err
			}
		} else if len(all.Conversations) == 0 {
			if err := explainEmpty(ctx, s, c.Tenant, con); err != nil {
				return err
			}
		}
		opened = true
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(c.Port)})
		if err != nil {
			return fmt.Errorf("%w: choose another --port, or leave it out", err)
		}
		page.Host = listener.Addr().String()
		fmt.Fprintln(con.err, "Open this in a browser, and press Ctrl-C here when you are done:")
		fmt.Fprintln(con.out, page.String())

		server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
		context.AfterFunc(ctx, func() { _ = server.Close() }) // Nothing in flight is worth waiting for.
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	if err != nil && !opened && isFile(c.Conversation) {
		return fmt.Errorf(`%w. If %q is a store, give it as --store %[2]q; if it is a session, use "pleat replay --html"`, err, c.Conversation)
	}
	return err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// checkPagePath refuses, ahead of a replay that may be long, a page that has no
// folder or that would replace something else, such as the conversation or the store.
func checkPagePath(path, conversation string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("--html: %w: make the folder first", err)
	}
	old, _ := os.Stat(path) // A file that is missing is the same as no other.
	if input, _ := os.Stat(conversation); os.SameFile(old, input) {
		return usageError{errors.New("--html names the conversation's own file: give another, such as replay.html")}
	}
	if old != nil && old.Size() > 0 && !strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm") {
		return usageError{fmt.Errorf("--html would replace %s: give a new file, or one whose name ends in .html", path)}
	}
	return nil
}

// writePage writes the inspector as a file that only its owner can read, like the store.
func writePage(ctx context.Context, path string, s store.Store, steps []store.StepKey, prices replay.Prices) error {
	if len(steps) == 0 {
		return errors.New("--html: no step was stored, so there is no page to write")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return fmt.Errorf("--html: %w", err)
	}
	return errors.Join(inspect.WriteFile(ctx, file, s, steps, stats.Prices{Prices: prices, Output: usualOutputPrice}), file.Close())
}
