package main

import (
	"context"
	"strings"

	"github.com/lawloom/lawloom/internal/tools/lsp"
)

type lspCommand struct {
	Laws      []string `placeholder:"FILE" sep:"none" help:"A law file that every other is used with. Repeatable."`
	NoPrelude bool     `help:"Leave out the built-in laws."`
	Stdio     bool     `hidden:"" help:"Changes nothing: some editors pass it to every server."`
}

func (*lspCommand) Help() string {
	return "An editor starts it, and gets diagnostics, counterexamples, hover, definitions and formatting.\n\nExample:\n\n\tlawloom lsp --laws team.laws"
}

func (l *lspCommand) Run(ctx context.Context, c *console) error {
	return lsp.Serve(ctx, c.in, c.out, lsp.Options{Version: strings.TrimPrefix(version(), "lawloom "), Laws: l.Laws, NoPrelude: l.NoPrelude})
}
