package main

import (
	"github.com/alecthomas/kong"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/work"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

// programFlags are those of every command that reads a program.
type programFlags struct {
	File  string `arg:"" help:"MLIR text, or - for standard input."`
	Part  *int   `placeholder:"N" help:"Take only this part, from 1, of a split file or a log of passes."`
	Entry string `placeholder:"NAME" help:"The function (default: main, or the only public one)."`

	Laws      []string `placeholder:"FILE" sep:"none" group:"Laws" help:"Check a law file and use it too. Repeatable."`
	NoPrelude bool     `group:"Laws" help:"Leave out the built-in laws."`

	Weights []string `placeholder:"FILE" sep:"none" group:"Compiling" help:"Arguments to treat as constants. Repeatable."`
	Drift   string   `placeholder:"D" predictor:"drift" group:"Compiling" help:"exact, reorder, or the error that a rewrite may add (default: 1e-3 in f32)."`
	Memory  string   `placeholder:"SIZE" group:"Compiling" help:"The most workspace to use, such as 8MiB."`
	Threads int      `placeholder:"N" group:"Compiling" help:"The number of threads (default: one for each CPU)."`
	ISA     ir.ISA   `name:"isa" placeholder:"ISA" predictor:"isa" group:"Compiling" help:"avx2 or avx512 (default: the widest that this machine runs)."`
}

// sharedFlags add where the plan comes from.
type sharedFlags struct {
	programFlags

	Policy string `placeholder:"POLICY" predictor:"policy" group:"Compiling" help:"What chooses the plan: learned, analytic, or a file that train wrote (default: learned)."`
	Plan   string `placeholder:"FILE" group:"Compiling" help:"Follow this plan, as --print plan writes it."`
}

// arrayFlags give the arrays that a program runs on.
type arrayFlags struct {
	Inputs []string `placeholder:"FILE" sep:"none" group:"Data" help:"Arrays named for the arguments, or arg0, arg1, ..., in .npz, .safetensors or .npy (default: random). Repeatable."`
	randomFlags

	inputsBefore []int // for each --weights, how many --inputs come before it
}

// randomFlags say what to make up.
type randomFlags struct {
	RandomWeights bool   `group:"Data" help:"Replace the weights that are elided or all one value by random ones, scaled so that every layer matters."`
	Seed          uint64 `placeholder:"N" group:"Data" help:"The seed of whatever is random."`
}

// AfterApply is called by the parser. It keeps the order of the files of arrays.
func (f *arrayFlags) AfterApply(typed *kong.Context) error {
	f.inputsBefore = nil
	inputs := 0
	for _, word := range typed.Path {
		switch {
		case word.Flag == nil:
		case word.Flag.Name == "inputs":
			inputs++
		case word.Flag.Name == "weights":
			f.inputsBefore = append(f.inputsBefore, inputs)
		}
	}
	return nil
}

type dataFlags struct {
	sharedFlags
	arrayFlags
}

// settings returns the flags, without the program's text.
func (f *sharedFlags) settings() work.Spec {
	return work.Spec{
		Part: f.Part, Entry: f.Entry, Laws: f.Laws, NoPrelude: f.NoPrelude,
		Weights: f.Weights, Drift: f.Drift, Memory: f.Memory, Threads: f.Threads, ISA: f.ISA, Policy: f.Policy, Plan: f.Plan,
	}
}

func (f *sharedFlags) options() (driver.Options, error) { return f.settings().Options() }

// parse reads the program, or the chosen part of it.
func (f *sharedFlags) parse(c *console) (file *mlir.File, err error) {
	spec := f.settings()
	if spec.Name, spec.Text, err = c.read(f.File); err != nil {
		return nil, err
	}
	return spec.Parse()
}

// spec returns the flags, and the program's text.
func (f *dataFlags) spec(c *console) (spec work.Spec, err error) {
	spec = f.settings()
	spec.Inputs, spec.InputsBefore, spec.RandomWeights, spec.Seed = f.Inputs, f.inputsBefore, f.RandomWeights, f.Seed
	spec.Name, spec.Text, err = c.read(f.File)
	return spec, err
}
