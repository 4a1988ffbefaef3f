// Package work says what to compile, how, and on which data, as plain values
// that can be sent to another process.
package work

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/internal/seeded"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// A Spec is a program, and the flags that docs/commands.md describes. Zero values are the defaults.
type Spec struct {
	Name  string // of the text, for errors
	Text  []byte
	Part  *int
	Entry string

	Laws      []string // paths
	LawText   string   // laws that are in no file
	NoPrelude bool

	Drift, Memory string
	Threads       int
	ISA           ir.ISA
	Policy        string // learned, analytic or a path
	Plan          string // a path

	Weights, Inputs []string // paths
	RandomWeights   bool
	Seed            uint64
}

// Parse reads the program, or the chosen part of it.
func (s Spec) Parse() (*mlir.File, error) {
	file, err := mlir.Parse(s.Name, s.Text)
	if err != nil || s.Part == nil {
		return file, err
	}
	return file.Part(*s.Part)
}

// Options checks the flags that say how to compile, and reads the files that they name.
func (s Spec) Options() (o pipeline.Options, err error) {
	if o.Target, err = pipeline.Target(s.ISA, s.Threads); err != nil {
		return o, err
	}
	if o.Drift, err = properties.ParseContract(s.Drift); err != nil {
		return o, err
	}
	if o.Memory, err = parseMemory(s.Memory); err != nil {
		return o, err
	}
	if o.Policy, err = readPolicy(s.Policy); err != nil {
		return o, err
	}
	if o.Plan, err = readPlan(s.Plan); err != nil {
		return o, err
	}
	if !s.NoPrelude {
		o.Theory = properties.Prelude()
	}
	if o.Theory, err = properties.Load(o.Theory, s.Laws...); err != nil || s.LawText == "" {
		return o, err
	}
	o.Theory, err = properties.LoadText(o.Theory, "<laws>", []byte(s.LawText))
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

// Loaded is a function with static shapes, and inputs for it.
type Loaded struct {
	Graph  *ir.Graph
	Inputs []*ir.Array
	Random string // what was made up, or ""
	Note   string // which dynamic sizes were made up, or ""
}

// Load reads the function and its arrays, and invents those that are not given.
func (s Spec) Load(ctx context.Context, interpreted bool) (*Loaded, error) {
	file, err := s.Parse()
	if err != nil {
		return nil, err
	}
	weights, err := arrays.ReadArgs(s.Weights, nil)
	if err != nil {
		return nil, err
	}
	function, err := pipeline.Open(file, s.Entry, weights)
	if err != nil {
		return nil, err
	}
	given, err := s.inputs(function, weights)
	if err != nil {
		return nil, err
	}
	g, err := function.Graph(given)
	if err != nil {
		return nil, err
	}
	if err := measure.FitsMachine(g, interpreted || s.RandomWeights); err != nil {
		return nil, err
	}
	values := seeded.Fill(g, given, s.RandomWeights, s.Seed)
	if s.RandomWeights {
		if err := values.Calibrate(ctx); err != nil {
			return nil, err
		}
	}
	loaded := &Loaded{Graph: g, Inputs: values.Args, Random: DescribeRandom(values, s.Seed)}
	if len(s.Inputs) == 0 && !function.IsStatic() {
		loaded.Note = "using the least sizes that the loops need: " + describeLeast(function, g)
	}
	return loaded, nil
}

// inputs returns an array for each input, or without files of them a nil for each.
func (s Spec) inputs(function *pipeline.Function, weights map[int]*ir.Array) ([]*ir.Array, error) {
	inputs := make([]*ir.Array, len(function.Inputs))
	if len(s.Inputs) == 0 {
		return inputs, nil
	}
	given, err := arrays.ReadArgs(s.Inputs, weights)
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

func describeLeast(function *pipeline.Function, g *ir.Graph) string {
	var sizes []string
	for i, position := range function.Inputs {
		if shape, _ := g.Args[i].Tensor.Sizes(); !slices.Equal(shape, function.Args[position].Shape) {
			sizes = append(sizes, fmt.Sprintf("arg%d is %s", position, arrays.Describe(&ir.Array{Type: g.Args[i].Tensor.Type, Shape: shape})))
		}
	}
	return strings.Join(sizes, ", ")
}

// DescribeRandom says which values were made up, or returns "".
func DescribeRandom(invented *seeded.Values, seed uint64) string {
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
