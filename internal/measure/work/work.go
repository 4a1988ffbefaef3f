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

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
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
	InputsBefore    []int    // for each of Weights, how many of Inputs were typed before it
	RandomWeights   bool
	RealWeights     bool // whether elided weights are refused, unless random ones are asked for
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
func (s Spec) Options() (o driver.Options, err error) {
	if o.Target, err = driver.Target(s.ISA, s.Threads); err != nil {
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
	function, given, err := s.Open(file)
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
	values, err := s.invent(ctx, g, given)
	if err != nil {
		return nil, err
	}
	loaded := &Loaded{Graph: g, Inputs: values.Args, Random: describeRandom(values, s.Seed)}
	if len(s.Inputs) == 0 && !function.IsStatic() {
		loaded.Note = "using the least sizes that the loops need: " + describeLeast(function, g)
	}
	return loaded, nil
}

func describeLeast(function *driver.Function, g *ir.Graph) string {
	var sizes []string
	for i, position := range function.Inputs {
		if shape, _ := g.Args[i].Tensor.Sizes(); !slices.Equal(shape, function.Args[position].Shape) {
			sizes = append(sizes, fmt.Sprintf("arg%d is %s", position, arrays.Describe(&ir.Array{Type: g.Args[i].Tensor.Type, Shape: shape})))
		}
	}
	return strings.Join(sizes, ", ")
}
