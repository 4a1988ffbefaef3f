package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

type runCommand struct {
	jobFlags
	Output    string `short:"o" placeholder:"FILE" help:"Write the results, as result0, result1, ... or by their ONNX names, to this .npz, .safetensors or .npy file, and print nothing."`
	Interpret bool   `help:"Generate no code, and use the reference interpreter."`
}

func (*runCommand) Help() string {
	return "Example:\n\n\tlawloom run model.mlir --weights weights.npz --inputs in.npz -o out.npz"
}

func (r *runCommand) files() (inputs, outputs []string) { return r.sources(), []string{r.Output} }

func (r *runCommand) Run(ctx context.Context, c *console) error {
	if err := r.checkFormat(1); err != nil {
		return err
	}
	how := runMode{interpret: r.Interpret, realWeights: len(r.Inputs) > 0 || r.Output != ""}
	return r.execute(ctx, c, how, func(j *job) error {
		if err := r.checkFormat(len(j.code.Graph.Results)); err != nil {
			return err
		}
		if j.random != "" {
			fmt.Fprintln(c.err, "note: using", j.random)
		}
		if !j.code.IsNative() && !r.Interpret {
			fmt.Fprintln(c.err, "note: interpreting, because generated code needs x86-64 with AVX2")
		}
		results := j.code.NewResults()
		m := c.meter("running")
		err := j.code.Call(m.stages(ctx, "interpreting"), j.inputs, results)
		if m.stop(); err != nil {
			return err
		}
		if r.Output != "" {
			return r.save(j, results)
		}
		t := c.table()
		for i, a := range results {
			t.row(j.results[i], "%s\t%s", arrays.Describe(a), firstElements(a))
		}
		return t.Flush()
	})
}

func (r *runCommand) checkFormat(results int) error {
	if r.Output == "" {
		return nil
	}
	return arrayfile.CheckOutput(r.Output, results)
}

func (r *runCommand) save(j *job, results []*ir.Array) error {
	encoded, set := 0, arrayfile.Set{}
	var order []string
	for i, a := range results {
		if name := j.results[i]; set[name] == nil { // a model may list an output twice
			encoded, set[name], order = encoded+len(a.Data), a, append(order, name)
		}
	}
	if err := j.fitsBeside(encoded); err != nil {
		return err
	}
	data, err := arrayfile.Encode(r.Output, set, order...)
	if err != nil {
		return err
	}
	return write(r.Output, data)
}

func firstElements(a *ir.Array) string {
	const shown = 8
	var words []string
	for i := range min(a.Len(), shown) {
		words = append(words, arrays.Element(a, i))
	}
	if a.Len() > shown {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}
