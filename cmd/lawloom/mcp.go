package main

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lawloom/lawloom/internal/tools/mcpserver"
)

type mcpCommand struct{ limitFlags }

func (*mcpCommand) Help() string {
	return "The tools are classify, show-loops, check-law and try. A client starts it.\n\nExample:\n\n\tlawloom mcp"
}

func (m *mcpCommand) Run(ctx context.Context) error {
	command, limits, err := m.measuring()
	if err != nil {
		return err
	}
	return mcpserver.NewServer(strings.TrimPrefix(version(), "lawloom "), command, limits).Run(ctx, &mcp.StdioTransport{})
}
