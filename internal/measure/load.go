package measure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// A Program is a function, and inputs for it.
type Program struct {
	Graph   *ir.Graph
	Inputs  []*ir.Array
	Results []string // the name of each
	Random  string   // what was made up, or ""
	Note    string   // which dynamic sizes were made up, or ""
	Sizes   []int    // of the graph's symbols, which it has only after Generalize
}

// Load reads the function and its arrays, and invents those that are not given.
func Load(ctx context.Context, r driver.Request, interpreted bool) (*Program, error) {
	module, err := r.Parse()
	if err != nil {
		return nil, err
	}
	return LoadFrom(ctx, r, module, interpreted)
}

// LoadFrom is [Load] for a program that has been parsed.
func LoadFrom(ctx context.Context, r driver.Request, module ir.Module, interpreted bool) (*Program, error) {
	function, given, err := Open(r, module)
	if err != nil {
		return nil, err
	}
	g, err := function.Graph(given)
	if err != nil {
		return nil, err
	}
	if err := FitsMachine(g, interpreted || r.RandomWeights); err != nil {
		return nil, err
	}
	values, err := invent(ctx, r, g, given)
	if err != nil {
		return nil, err
	}
	p := &Program{Graph: g, Inputs: values.Args, Results: driver.OwnNames(function.Outputs()), Random: describeRandom(values, r.Seed)}
	if len(r.Inputs) == 0 && !function.IsStatic() {
		p.Note = "using the least sizes that the loops need: " + describeLeast(function, g)
	}
	return p, nil
}

func describeLeast(function *driver.Function, g *ir.Graph) string {
	var sizes []string
	for i, position := range function.Inputs {
		if shape, _ := g.Args[i].Tensor.Sizes(); !slices.Equal(shape, function.Args[position].Shape) {
			sizes = append(sizes, fmt.Sprintf("%s is %s", function.ArgName(position), arrays.Describe(&ir.Array{Type: g.Args[i].Tensor.Type, Shape: shape})))
		}
	}
	return strings.Join(sizes, ", ")
}

// Open returns the function with its weights and shapes, and an array for each of its
// inputs, or without files of them a nil for each.
func Open(r driver.Request, module ir.Module) (*driver.Function, []*ir.Array, error) {
	source, err := module.Function(r.Entry)
	if err != nil {
		return nil, nil, err
	}
	weights, given, err := readArrays(r, driver.OwnNames(source.Signature().Args))
	if err != nil {
		return nil, nil, err
	}
	function, err := driver.Open(module, r.Entry, weights)
	if err != nil {
		return nil, nil, err
	}
	if err := fixShapes(function, r.Shape); err != nil {
		return nil, nil, err
	}
	inputs := make([]*ir.Array, len(function.Inputs))
	if len(r.Inputs) == 0 {
		return function, inputs, nil
	}
	if err := function.CheckArgs(given); err != nil {
		return nil, nil, err
	}
	for i, position := range function.Inputs {
		inputs[i] = given[position]
	}
	return function, inputs, function.CheckInputs(inputs)
}

// readArrays reads the files of both kinds together, in the order in which they were typed.
func readArrays(r driver.Request, own []string) (weights, inputs map[int]*ir.Array, err error) {
	weights, inputs = map[int]*ir.Array{}, map[int]*ir.Array{}
	paths, into := slices.Clone(r.Inputs), slices.Repeat([]map[int]*ir.Array{inputs}, len(r.Inputs))
	for i, path := range r.Weights {
		at := i
		if i < len(r.InputsBefore) {
			at += min(max(r.InputsBefore[i], 0), len(r.Inputs))
		}
		paths, into = slices.Insert(paths, at, path), slices.Insert(into, at, weights)
	}
	sets, err := arrayfile.ReadArgs(paths, own)
	for i, set := range sets {
		maps.Copy(into[i], set)
	}
	return weights, inputs, err
}

// Generalize gives a loaded program the graph for all sizes, with the same weights.
func (p *Program) Generalize(r driver.Request) error {
	module, err := r.Parse()
	if err != nil {
		return err
	}
	r.Shape = nil
	function, _, err := Open(r, module)
	if err != nil {
		return err
	}
	g, err := function.GeneralGraph()
	if err != nil {
		return err
	}
	invented := map[string]*ir.Array{}
	for t := range p.Graph.Consumers() {
		invented[t.Name] = t.Data
	}
	for t := range g.Consumers() {
		if t.Elided && t.Data == nil || r.RandomWeights && t.Data != nil {
			t.Data = cmp.Or(invented[t.Name], t.Data)
		}
	}
	p.Graph, p.Sizes, err = driver.TypicalOf(g, p.Inputs)
	return err
}

// Prepare readies the program of a request for a search among its plans.
func (p *Program) Prepare(r driver.Request, options driver.Options) (*driver.Prepared, error) {
	if r.AllSizes {
		if err := p.Generalize(r); err != nil {
			return nil, err
		}
		options.Sizes, options.MayRefuse = p.Sizes, true
	}
	return driver.Prepare(p.Graph, options)
}
