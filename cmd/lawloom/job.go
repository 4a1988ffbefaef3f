package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/internal/seeded"
	"github.com/lawloom/lawloom/ir"
)

// jobFlags are those of the commands that execute a program.
type jobFlags struct {
	sharedFlags
	Print string `enum:",${stages}" default:"" placeholder:"STAGE" group:"Compiling" help:"Print a stage and stop: ${stages}."`

	Inputs        []string `placeholder:"FILE" sep:"none" group:"Data" help:"Arrays named arg0, arg1, ... in .npz, .safetensors or .npy (default: random). Repeatable."`
	RandomWeights bool     `group:"Data" help:"Replace the weights that are all one value by random ones, scaled so that every layer matters."`
	Seed          uint64   `placeholder:"N" group:"Data" help:"The seed of whatever is random."`
}

// A job is a compiled program and its inputs.
type job struct {
	code        *pipeline.Executable
	compileTime time.Duration
	inputs      []*ir.Array
	random      string // what was made up, or ""
}

// execute compiles the program and passes it on, unless a stage is to be printed.
func (f *jobFlags) execute(ctx context.Context, c *console, interpret bool, use func(*job) error) error {
	options, err := f.options()
	if err != nil {
		return err
	}
	options.Interpret = interpret
	g, given, err := f.graph(c)
	if err != nil {
		return err
	}
	if err := measure.FitsMachine(g, interpret || f.RandomWeights); err != nil {
		return err
	}
	values := seeded.Fill(g, given, f.RandomWeights, f.Seed)
	if f.RandomWeights {
		if err := values.Calibrate(ctx); err != nil {
			return err
		}
	}
	if f.Print != "" {
		text, err := pipeline.Print(g, options, f.Print)
		fmt.Fprint(c.out, text)
		return err
	}
	j := &job{inputs: values.Args, random: describeRandom(values, f.Seed)}
	return j.compileAnd(g, options, use)
}

func (j *job) compileAnd(g *ir.Graph, options pipeline.Options, use func(*job) error) (err error) {
	start := time.Now()
	if j.code, err = pipeline.Compile(g, options); err != nil {
		return err
	}
	j.compileTime = time.Since(start)
	defer j.code.Close()
	return use(j)
}

// graph returns the program, with the inputs that files give for it.
func (f *jobFlags) graph(c *console) (*ir.Graph, []*ir.Array, error) {
	file, err := f.parse(c)
	if err != nil {
		return nil, nil, err
	}
	weights, err := arrays.ReadArgs(f.Weights, nil)
	if err != nil {
		return nil, nil, err
	}
	function, err := pipeline.Open(file, f.Entry, weights)
	if err != nil {
		return nil, nil, err
	}
	inputs, err := f.inputs(function, weights)
	if err != nil {
		return nil, nil, err
	}
	g, err := function.Graph(inputs)
	if err == nil && len(f.Inputs) == 0 && !function.IsStatic() {
		fmt.Fprintln(c.err, "note: using the least sizes that the loops need:", describeLeast(function, g))
	}
	return g, inputs, err
}

func describeLeast(function *pipeline.Function, g *ir.Graph) string {
	var sizes []string
	for i, position := range function.Inputs {
		if shape, _ := g.Args[i].Tensor.Sizes(); !slices.Equal(shape, function.Args[position].Shape) {
			sizes = append(sizes, fmt.Sprintf("arg%d is %s", position, arrays.Describe(&ir.Array{Type: g.Args[i].Tensor.Type, Shape: shape})))
		}
	}
	return strings.Join(sizes, ", ")
}

// inputs returns an array for each input, or without --inputs a nil for each.
func (f *jobFlags) inputs(function *pipeline.Function, weights map[int]*ir.Array) ([]*ir.Array, error) {
	inputs := make([]*ir.Array, len(function.Inputs))
	if len(f.Inputs) == 0 {
		return inputs, nil
	}
	given, err := arrays.ReadArgs(f.Inputs, weights)
	if err != nil {
		return nil, err
	}
	if err := function.CheckArgs(given); err != nil {
		return nil, err
	}
	for i, position := range function.Inputs {
		inputs[i] = given[position]
	}
	return inputs, function.CheckInputs(inputs)
}

func describeRandom(invented *seeded.Values, seed uint64) string {
	var kinds []string
	add := func(count int, noun string) {
		if count > 0 {
			kinds = append(kinds, english.Plural(count, noun, ""))
		}
	}
	add(invented.Inputs, "input")
	add(invented.Elided, "elided weight")
	add(invented.Uniform, "uniform weight")
	if kinds == nil {
		return ""
	}
	return fmt.Sprintf("random values (seed %d) for %s", seed, english.WordSeries(kinds, "and"))
}

// needNative refuses to measure the interpreter.
func (j *job) needNative() error {
	if j.code.IsNative() {
		return nil
	}
	return diag.Errorf(diag.Span{}, "this machine cannot run generated code, which needs x86-64 with AVX2").
		WithHint("lawloom run interprets the program")
}

// describe starts a report with what was compiled, for which machine, and on what data.
func (j *job) describe(t *table) {
	target := j.code.Target
	t.row("machine", "%s, %s, %s", target.CPU, target.ISA, english.Plural(target.Threads, "thread", ""))
	if j.random != "" {
		t.row("data", "%s", j.random)
	}
}
