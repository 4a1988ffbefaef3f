package main

import (
	"context"
	"fmt"
	"time"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

type demoCommand struct {
	Source bool `help:"Print the example's MLIR and stop."`
}

func (*demoCommand) Help() string {
	return "Example:\n\n\tlawloom demo --source > attention.mlir"
}

func (d *demoCommand) Run(ctx context.Context, c *console) error {
	const heads, queries, keys, depth = 2, 256, 2048, 64
	example := corpus.MustFind("attention").At(heads, queries, keys, depth)
	if d.Source {
		_, err := fmt.Fprint(c.out, example.Text)
		return err
	}
	file, err := mlir.Parse("attention.mlir", []byte(example.Text))
	if err != nil {
		return err
	}
	g, err := file.Graph(example.Entry, nil)
	if err != nil {
		return err
	}
	options := driver.Options{Theory: properties.Prelude(), Target: ir.Host()}

	fmt.Fprintf(c.out, "Attention with %d heads of size %d, %d queries and %d keys, as separate Linalg ops.\n", heads, depth, queries, keys)
	fmt.Fprintf(c.out, "\n== classify: what follows from the laws\n\n%s", classify.Graphs(options.Theory, file.Graphs()...))
	j := &job{inputs: example.Args, results: []string{"result0"}, random: "random inputs"}
	return j.compileAnd(c, g, options, func(j *job) error {
		if !j.code.IsNative() {
			fmt.Fprintln(c.err, "note: nothing is verified or timed, because generated code needs x86-64 with AVX2")
			return nil
		}
		return verifyAndTime(ctx, c, j)
	})
}

func verifyAndTime(ctx context.Context, c *console, j *job) error {
	t := c.table()
	defer t.Flush()
	fmt.Fprint(t, "\n== verify: generated code against the interpreter\n\n")
	j.describe(t)
	if err := verify(ctx, c, t, j, measure.Tolerance(j.code)); err != nil {
		return err
	}
	fmt.Fprint(t, "\n== bench\n\n")
	profile, err := measure.ProfileOf(ctx, j.code, j.inputs, time.Second/2)
	if err != nil {
		return err
	}
	return printProfile(t, j, profile)
}
