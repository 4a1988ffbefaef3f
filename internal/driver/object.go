package driver

import (
	"context"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/lower"
)

// Procedure returns a new graph for [Build], and how other code calls it.
func (f *Function) Procedure() (_ *ir.Graph, _ lower.Signature, err error) {
	defer ram.Guard(&err)()
	s := lower.Signature{Name: f.Name}
	args := f.bindings()
	for position, arg := range args {
		if f.Args[position].Bounds && arg.Value == nil {
			return nil, s, f.argErrorf(position, "bounds or indexes a loop, and an object is built for fixed loops").
				WithHint("give its value with --weights")
		}
	}
	var g *ir.Graph
	var changed []int
	if source, ok := f.source.(*mlir.Function); ok { // only memrefs are written in place
		g, changed, err = source.Procedure(args)
	} else {
		g, err = f.source.Graph(args)
	}
	if d := (*diag.Diagnostic)(nil); errors.As(err, &d) && d.Hint == "" && slices.ContainsFunc(args, isDynamic) {
		return nil, s, d.WithHint("an object for fixed sizes may be possible: give numbers for them, as in %s", f.shapeHint(args))
	} else if err != nil {
		return nil, s, err
	} else if g.StateErr != nil {
		return nil, s, g.StateErr
	}
	for position, arg := range f.Args {
		switch written := slices.Contains(changed, position); {
		case f.weights[position] == nil:
			s.Args = append(s.Args, portOf(position, arg, g.Args[position]))
			s.Args[len(s.Args)-1].Written = written
		case written:
			return nil, s, diag.Errorf(arg.Span, "%s cannot be a weight, because @%s writes to it", f.ArgName(position), f.Name)
		}
	}
	for position, result := range f.Results {
		s.Results = append(s.Results, portOf(position, result, g.Results[position]))
	}
	f.fixWeights(g)
	return g, s, nil
}

func portOf(position int, p ir.Parameter, port ir.Port) lower.Port {
	out := lower.Port{Position: position, Name: p.Name, Type: port.Tensor.Type, SizeNames: p.SizeNames, Scalar: p.Scalar}
	if shape, static := (&ir.Tensor{Shape: port.Shape}).Sizes(); static {
		out.Shape = shape
	} else {
		out.Sizes = port.Shape
	}
	return out
}

// Build returns the graph of a procedure as an ELF object and a C header.
func Build(g *ir.Graph, signature lower.Signature, options Options) (object, header []byte, err error) {
	defer ram.Guard(&err)()
	if err := checkInitial(g); err != nil {
		return nil, nil, err
	}
	b := &build{Options: options, graph: g}
	if g.Symbols() > 0 {
		signature.Memory, err = b.runForOpenObject()
	} else {
		err = b.runForObject(signature)
	}
	if err != nil {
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
