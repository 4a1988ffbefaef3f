package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// A Function is an entry point of a module, some of whose arguments are constants.
type Function struct {
	ir.Signature
	// Inputs holds the positions of the other arguments, which each call passes.
	Inputs []int

	source  ir.Function
	weights map[int]*ir.Array
}

// Open finds a function, and fixes the arguments at the weights' positions.
func Open(module ir.Module, entry string, weights map[int]*ir.Array) (*Function, error) {
	source, err := module.Function(entry)
	if err != nil {
		return nil, err
	}
	f := &Function{Signature: source.Signature(), source: source, weights: maps.Clone(weights)}
	if err := f.CheckArgs(weights); err != nil {
		return nil, err
	}
	for position := range f.Args {
		if weights[position] == nil {
			f.Inputs = append(f.Inputs, position)
		}
	}
	return f, nil
}

// OwnNames returns what the module calls each argument, such as %x.
func OwnNames(args []ir.Parameter) []string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Name
	}
	return names
}

// ResultNames returns what the results of a graph of the function are called: by the module, or else result0, result1 and so on.
func (f *Function) ResultNames(g *ir.Graph) []string {
	names := make([]string, len(g.Results))
	for i := range names {
		if names[i] = fmt.Sprint("result", i); i < len(f.Results) && f.Results[i].Name != "" {
			names[i] = f.Results[i].Name
		}
	}
	return names
}

// IsStatic reports whether the sizes of the inputs and of the loops are all known.
func (f *Function) IsStatic() bool {
	return !slices.ContainsFunc(f.Inputs, func(position int) bool {
		return f.Args[position].Bounds || slices.Contains(f.Args[position].Shape, -1)
	})
}

// CheckArgs returns an error unless each array can be the argument at its position.
func (f *Function) CheckArgs(args map[int]*ir.Array) error {
	for _, position := range slices.Sorted(maps.Keys(args)) {
		if err := f.checkArg(position, args[position]); err != nil {
			return err
		}
	}
	return nil
}

func (f *Function) checkArg(position int, a *ir.Array) error {
	if position < 0 || position >= len(f.Args) {
		return fmt.Errorf("there is no arg%d: @%s takes %d", position, f.Name, len(f.Args))
	}
	want := f.Args[position]
	if err := fits(a, want.Type, want.Shape); err != nil {
		return diag.Errorf(want.Span, "arg%d of @%s %v", position, f.Name, err)
	}
	return nil
}

// CheckInputs returns an error unless the arrays can be the inputs of a call.
func (f *Function) CheckInputs(inputs []*ir.Array) error {
	if len(inputs) != len(f.Inputs) {
		return fmt.Errorf("@%s takes %d inputs, and was given %d", f.Name, len(f.Inputs), len(inputs))
	}
	for i, a := range inputs {
		if err := f.checkArg(f.Inputs[i], a); err != nil {
			return err
		}
	}
	return nil
}

// shapeFits compares a shape with one in which a size of -1 stands for any.
func shapeFits(have, want []int) bool {
	return slices.EqualFunc(have, want, func(n, want int) bool { return n >= 0 && (want < 0 || n == want) })
}

// fits compares an array with a type.
func fits(a *ir.Array, t ir.DType, shape []int) error {
	want := func() string { return arrays.Describe(&ir.Array{Type: t, Shape: shape}) }
	switch {
	case a == nil:
		return fmt.Errorf("is %s, but no array was given", want())
	case a.Type < ir.I1 || a.Type > ir.F64:
		return fmt.Errorf("is %s, but the array given has no element type", want())
	case a.Type != t || !shapeFits(a.Shape, shape):
		return fmt.Errorf("is %s, but the array given is %s", want(), arrays.Describe(a))
	}
	if size, err := arrays.ByteSize(t, a.Shape); err != nil || size != len(a.Data) {
		return fmt.Errorf("is %s, but the array given has %d bytes of data", arrays.Describe(a), len(a.Data))
	}
	return nil
}

// Graph returns a new graph whose arguments are the inputs, specialized to their
// shapes and to those that bound loops. There is an array for each, which may be nil
// if its shape is static, or is to be the least that the loops need.
func (f *Function) Graph(inputs []*ir.Array) (*ir.Graph, error) {
	args, err := f.bindInputs(inputs)
	if err != nil {
		return nil, err
	}
	g, err := f.source.Graph(args)
	if err != nil {
		return nil, err
	}
	f.fixWeights(g)
	return g, nil
}

// A shapeGuesser is a function that can tell from its loops how large its arguments are.
type shapeGuesser interface {
	LeastShapes([]ir.Binding) ([]ir.Binding, error)
}

func (f *Function) bindInputs(inputs []*ir.Array) (args []ir.Binding, err error) {
	args = f.bindings()
	for i, position := range f.Inputs {
		switch bounds := f.Args[position].Bounds; {
		case inputs[i] != nil && bounds:
			args[position] = ir.Binding{Shape: inputs[i].Shape, Value: inputs[i]}
		case inputs[i] != nil:
			args[position].Shape = inputs[i].Shape
		case bounds:
			return nil, diag.Errorf(f.Args[position].Span, "arg%d of @%s bounds or indexes a loop, so it needs a value", position, f.Name).
				WithHint("give one with --inputs or --weights")
		}
	}
	if guesser, ok := f.source.(shapeGuesser); ok && slices.ContainsFunc(args, isDynamic) {
		if args, err = guesser.LeastShapes(args); err != nil {
			return nil, err
		}
	}
	if position := slices.IndexFunc(args, isDynamic); position >= 0 {
		return nil, diag.Errorf(f.Args[position].Span, "arg%d of @%s has a dynamic size, so it needs an array", position, f.Name).
			WithHint("give one with --inputs")
	}
	return args, nil
}

func isDynamic(arg ir.Binding) bool { return slices.Contains(arg.Shape, -1) }

// bindings returns what is known of the arguments before any call.
func (f *Function) bindings() []ir.Binding {
	args := make([]ir.Binding, len(f.Args))
	for position, arg := range f.Args {
		args[position].Shape = arg.Shape
		if a := f.weights[position]; a != nil {
			args[position] = ir.Binding{Shape: a.Shape, Value: a}
		}
	}
	return args
}

// fixWeights makes constants of those arguments of a graph.
func (f *Function) fixWeights(g *ir.Graph) {
	all := g.Args
	g.Args = nil
	for position, port := range all {
		if port.Tensor.Data = f.weights[position]; port.Tensor.Data == nil {
			g.Args = append(g.Args, port)
		}
	}
}
