package driver

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/lower"
)

// Procedure returns a new graph for [Build], and how other code calls it. The
// given shapes, by position, fix the inputs that have dynamic sizes.
func (f *Function) Procedure(given map[int][]int) (*ir.Graph, lower.Signature, error) {
	s := lower.Signature{Name: f.Name}
	shapes, err := f.fixedShapes(given)
	if err != nil {
		return nil, s, err
	}
	p, err := f.file.Procedure(f.Name, shapes)
	if err != nil {
		return nil, s, err
	} else if p.Graph.StateErr != nil {
		return nil, s, p.Graph.StateErr
	}
	for position, arg := range f.Args {
		switch written := slices.Contains(p.Written, position); {
		case f.weights[position] == nil:
			s.Args = append(s.Args, lower.Port{Position: position, Type: arg.Type, Shape: shapes[position], Scalar: p.ScalarArgs[position], Written: written})
		case written:
			return nil, s, diag.Errorf(arg.Span, "arg%d cannot be a weight, because @%s writes to it", position, f.Name)
		}
	}
	for position, scalar := range p.ScalarResults {
		port := p.Graph.Results[position]
		s.Results = append(s.Results, lower.Port{Position: position, Type: port.Tensor.Type, Shape: sizes(port), Scalar: scalar})
	}
	f.fixWeights(p.Graph)
	return p.Graph, s, nil
}

func (f *Function) fixedShapes(given map[int][]int) ([][]int, error) {
	shapes := f.shapes()
	for _, position := range slices.Sorted(maps.Keys(given)) {
		if position < 0 || position >= len(f.Args) {
			return nil, fmt.Errorf("there is no arg%d: @%s takes %d", position, f.Name, len(f.Args))
		}
		arg := f.Args[position]
		if !shapeFits(given[position], shapes[position]) {
			return nil, diag.Errorf(arg.Span, "arg%d of @%s is %s, which cannot have the shape %v",
				position, f.Name, arrays.Describe(&ir.Array{Type: arg.Type, Shape: shapes[position]}), given[position])
		}
		shapes[position] = given[position]
	}
	for position, shape := range shapes {
		if f.Args[position].Bounds && len(shape) == 0 {
			return nil, diag.Errorf(f.Args[position].Span, "arg%d of @%s bounds or indexes a loop, and an object is built for fixed loops", position, f.Name).
				WithHint("give its value with --weights")
		}
		if !f.Args[position].Bounds && slices.Contains(shape, -1) {
			return nil, diag.Errorf(f.Args[position].Span, "arg%d of @%s has a dynamic size, and an object is built for fixed ones", position, f.Name).
				WithHint("give all its sizes, as in --shape arg%d=8x512", position)
		}
	}
	return shapes, nil
}

// Build returns the graph of a procedure as an ELF object and a C header.
func Build(g *ir.Graph, signature lower.Signature, options Options) (object, header []byte, err error) {
	if err := checkInitial(g); err != nil {
		return nil, nil, err
	}
	b := &build{Options: options, graph: g}
	if err := b.runForObject(signature); err != nil {
		return nil, nil, err
	}
	signature.State = make([]*ir.Array, len(g.State))
	for i := range g.State {
		if signature.State[i], err = initial(context.Background(), g, i); err != nil {
			return nil, nil, err
		}
	}
	return lower.Build(b.loops, b.Target, signature)
}
