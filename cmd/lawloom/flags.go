package main

import (
	"fmt"
	"math"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// sharedFlags are those of every command that reads a program.
type sharedFlags struct {
	File  string `arg:"" help:"MLIR text, or - for standard input."`
	Part  *int   `placeholder:"N" help:"Take only this part, from 1, of a split file or a log of passes."`
	Entry string `placeholder:"NAME" help:"The function (default: main, or the only public one)."`

	Laws      []string `placeholder:"FILE" sep:"none" group:"Laws" help:"Check a law file and use it too. Repeatable."`
	NoPrelude bool     `group:"Laws" help:"Leave out the built-in laws."`

	Weights []string `placeholder:"FILE" sep:"none" group:"Compiling" help:"Arguments to treat as constants. Repeatable."`
	Drift   string   `placeholder:"D" group:"Compiling" help:"exact, reorder, or the error that a rewrite may add (default: 1e-3 in f32)."`
	Memory  string   `placeholder:"SIZE" group:"Compiling" help:"The most workspace to use, such as 8MiB."`
	Threads int      `placeholder:"N" group:"Compiling" help:"The number of threads (default: one for each CPU)."`
	ISA     ir.ISA   `name:"isa" placeholder:"ISA" group:"Compiling" help:"avx2 or avx512 (default: the widest that this machine runs)."`
	Policy  string   `enum:"analytic" default:"analytic" placeholder:"NAME" group:"Compiling" help:"What chooses the plan: ${enum}."`
	Plan    string   `placeholder:"FILE" group:"Compiling" help:"Follow this plan, as --print plan writes it."`
}

// parse reads the program, or the chosen part of it.
func (f *sharedFlags) parse(c *console) (*mlir.File, error) {
	name, text, err := c.read(f.File)
	if err != nil {
		return nil, err
	}
	file, err := mlir.Parse(name, text)
	if err != nil || f.Part == nil {
		return file, err
	}
	return file.Part(*f.Part)
}

func (f *sharedFlags) options() (o pipeline.Options, err error) {
	if o.Target, err = pipeline.Target(f.ISA, f.Threads); err != nil {
		return o, err
	}
	if o.Drift, err = properties.ParseContract(f.Drift); err != nil {
		return o, err
	}
	if o.Memory, err = parseMemory(f.Memory); err != nil {
		return o, err
	}
	if o.Plan, err = readPlan(f.Plan); err != nil {
		return o, err
	}
	if !f.NoPrelude {
		o.Theory = properties.Prelude()
	}
	o.Theory, err = properties.Load(o.Theory, f.Laws...)
	return o, err
}

func parseMemory(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt {
		return 0, fmt.Errorf("memory %q is not a positive size such as 8MiB", text)
	}
	return int(size), nil
}

func readPlan(path string) (*realize.Plan, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plan, err := realize.ParsePlan(path, text)
	return &plan, err
}
