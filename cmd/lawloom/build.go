package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

type buildCommand struct {
	programFlags
	Output string `short:"o" required:"" placeholder:"FILE.o" help:"Where to write the object."`
	Header string `placeholder:"FILE" help:"Where to write the header (default: FILE.h, beside the object)."`
	Prefix string `name:"name" placeholder:"NAME" help:"What the names of the symbols start with (default: the function's name)."`
}

func (*buildCommand) Help() string {
	return "Example:\n\n\tlawloom build model.mlir --weights weights.npz --name model -o model.o\n\tcc main.c model.o"
}

func (b *buildCommand) files() (inputs, outputs []string) {
	return b.sources(), []string{b.headerPath(), b.Output}
}

// headerPath returns "" if the header has no name.
func (b *buildCommand) headerPath() string {
	if stem, isObject := strings.CutSuffix(b.Output, ".o"); isObject && b.Header == "" {
		return stem + ".h"
	}
	return b.Header
}

func (b *buildCommand) Run(ctx context.Context, c *console) error {
	if b.headerPath() == "" {
		return diag.Errorf(diag.Span{}, "%s does not end in .o, so the header has no name", b.Output).WithHint("give it one with --header")
	}
	m := c.reading(b.File)
	defer m.stop()
	options, err := b.open(c)
	if err != nil {
		return err
	}
	b.RealWeights = true
	g, signature, err := b.procedure()
	if err != nil {
		return err
	}
	signature.Name = cmp.Or(b.Prefix, signature.Name)
	signature.Notes = []string{"built from " + filepath.Base(b.File) + " by " + version()}
	random, err := measure.InventWeights(m.stages(ctx, "scaling random weights"), b.Request, g)
	if m.stop(); err != nil {
		return err
	}
	c.noteLaws(options.Theory)
	if random != "" {
		fmt.Fprintln(c.err, "note: using", random)
		signature.Notes = append(signature.Notes, "uses "+random)
	}

	m = c.meter("compiling")
	object, header, err := driver.Build(g, signature, options)
	if m.stop(); err != nil {
		return err
	}
	// The object comes last, so that a build system never takes it for fresh beside a stale header.
	if err := write(b.headerPath(), header); err != nil {
		return err
	}
	return write(b.Output, object)
}

func (b *buildCommand) procedure() (g *ir.Graph, s lower.Signature, err error) {
	file, err := b.Parse()
	if err != nil {
		return nil, s, err
	}
	function, _, err := measure.Open(b.Request, file)
	if err != nil {
		return nil, s, err
	}
	return function.Procedure()
}
