package driver

import (
	"context"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/lower"
)

// Procedure returns a new graph for [Build], and how other code calls it.
func (f *Function) Procedure() (*ir.Graph, lower.Signature, error) {
	s := lower.Signature{Name: f.Name}
	args, err := f.fixedBindings()
	if err != nil {
		return nil, s, err
	}
	var g *ir.Graph
	var changed []int
	if source, ok := f.source.(*mlir.Function); ok { // only memrefs are written in place
		g, changed, err = source.Procedure(args)
	} else {
		g, err = f.source.Graph(args)
	}
	if err != nil {
		return nil, s, err
	} else if g.StateErr != nil {
		return nil, s, g.StateErr
	}
	for position, arg := range f.Args {
		switch written := slices.Contains(changed, position); {
		case f.weights[position] == nil:
			s.Args = append(s.Args, lower.Port{Position: position, Name: arg.Name, Type: arg.Type, Shape: args[position].Shape, Scalar: arg.Scalar, Written: written})
		case written:
			return nil, s, diag.Errorf(arg.Span, "%s cannot be a weight, because @%s writes to it", f.ArgName(position), f.Name)
		}
	}
	for position, result := range f.Results {
		port := g.Results[position]
		s.Results = append(s.Results, lower.Port{Position: position, Name: result.Name, Type: port.Tensor.Type, Shape: sizes(port), Scalar: result.Scalar})
	}
	f.fixWeights(g)
	return g, s, nil
}

func (f *Function) fixedBindings() ([]ir.Binding, error) {
	args := f.bindings()
	for position, arg := range args {
		if f.Args[position].Bounds && arg.Value == nil {
			return nil, f.argErrorf(position, "bounds or indexes a loop, and an object is built for fixed loops").
				WithHint("give its value with --weights")
		}
		if isDynamic(arg) {
			return nil, f.argErrorf(position, "has a dynamic size, and an object is built for fixed ones").
				WithHint("give numbers for the sizes, as in %s", f.shapeHint(args))
		}
	}
	return args, nil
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
