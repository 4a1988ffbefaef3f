package driver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
)

// A Function is an entry point of a module, some of whose arguments are constants.
type Function struct {
	ir.Signature
	// Inputs holds the positions of the other arguments, which each call needs. Those that are state come last.
	Inputs []int

	source    ir.Function
	weights   map[int]*ir.Array
	replacing []int // the result that replaces each input that is state
}

// Open finds a function, and fixes the arguments at the weights' positions.
func Open(module ir.Module, entry string, weights map[int]*ir.Array) (*Function, error) {
	source, err := module.Function(entry)
	if err != nil {
		return nil, err
	}
	f := &Function{Signature: source.Signature(), source: source, weights: maps.Clone(weights)}
	f.Args = slices.Clone(f.Args) // whose shapes may be narrowed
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

// OwnNames returns what the module calls each argument or result, such as %x.
func OwnNames(args []ir.Parameter) []string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Name
	}
	return names
}

// ArgName returns what messages call an argument.
func (f *Function) ArgName(position int) string {
	return cmp.Or(f.Args[position].Name, fmt.Sprint("arg", position))
}

// Outputs returns what a call yields: the results, or if there are none the arguments' final
// contents, but for state. Those that the module does not name as results are result0, result1 and so on.
func (f *Function) Outputs() []ir.Parameter { return returned(f, f.allOutputs()) }

func (f *Function) allOutputs() []ir.Parameter {
	outputs := slices.Clone(f.Results)
	if _, inPlace := f.source.(*mlir.Function); inPlace && len(outputs) == 0 {
		for _, arg := range f.Args {
			outputs = append(outputs, ir.Parameter{Type: arg.Type, Shape: arg.Shape, Unsigned: arg.Unsigned})
		}
	}
	for i := range outputs {
		outputs[i].Name = cmp.Or(outputs[i].Name, fmt.Sprint("result", i))
	}
	return outputs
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
		return f.noSuchArg(position)
	}
	want := f.Args[position]
	if err := fits(a, want); err != nil {
		return f.argErrorf(position, "%v", err)
	}
	return nil
}

// CheckInputs returns an error unless the arrays can be those that a call passes.
func (f *Function) CheckInputs(inputs []*ir.Array) error {
	if len(inputs) != len(f.Passed()) {
		return fmt.Errorf("@%s takes %d inputs, and was given %d", f.Name, len(f.Passed()), len(inputs))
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

func describe(p ir.Parameter) string {
	return arrays.Describe(&ir.Array{Type: p.Type, Shape: p.Shape, Unsigned: p.Unsigned})
}

// fits compares an array with a type.
func fits(a *ir.Array, want ir.Parameter) error {
	switch {
	case a == nil:
		return fmt.Errorf("is %s, but no array was given", describe(want))
	case a.Type < ir.I1 || a.Type > ir.F64:
		return fmt.Errorf("is %s, but the array given has no element type", describe(want))
	case a.Type != want.Type || !shapeFits(a.Shape, want.Shape):
		return fmt.Errorf("is %s, but the array given is %s", describe(want), arrays.Describe(a))
	}
	if !isWhole(a) {
		return fmt.Errorf("is %s, but the array given has %d bytes of data", arrays.Describe(a), len(a.Data))
	}
	return nil
}

// isWhole reports whether an array has the data that its type and shape call for.
func isWhole(a *ir.Array) bool {
	size, err := arrays.ByteSize(a.Type, a.Shape)
	return err == nil && size == len(a.Data)
}

// Graph returns a new graph whose arguments are the inputs, specialized to their
// shapes and to those that bound loops. There is an array for each, which may be nil
// if its shape is static, or is to be the least that the loops need.
func (f *Function) Graph(inputs []*ir.Array) (_ *ir.Graph, err error) {
	defer ram.Guard(&err)()
	args, err := f.bindInputs(inputs)
	if err != nil {
		return nil, err
	}
	g, err := f.source.Graph(args)
	if err != nil {
		return nil, cmp.Or(f.unequalSizes(args), err)
	}
	f.fixWeights(g)
	return g, f.moveReplacing(g)
}

// GeneralGraph returns a new graph whose arguments are the inputs, with symbols for their dynamic sizes.
func (f *Function) GeneralGraph() (_ *ir.Graph, err error) {
	defer ram.Guard(&err)()
	for _, position := range f.Inputs {
		if f.Args[position].Bounds {
			return nil, f.argErrorf(position, "decides sizes or bounds loops, so there is no code for all its values")
		}
	}
	g, err := f.source.Graph(f.bindings())
	if err != nil {
		return nil, err
	}
	f.fixWeights(g)
	return g, f.moveReplacing(g)
}

// TypicalOf returns a copy of a general graph that takes the sizes of some inputs for typical, and those sizes.
func TypicalOf(g *ir.Graph, inputs []*ir.Array) (*ir.Graph, []int, error) {
	sizes := make([]int, g.Symbols())
	if !g.ReadSizes(sizes, func(i int) []int { return inputs[i].Shape }) {
		return nil, nil, fmt.Errorf("the code for all sizes does not hold for these: it assumes that each of %v is at least 0", g.Assumes)
	}
	return g.WithSymbols(func(id int) ir.Affine { return ir.Typical(id, max(sizes[id], 1)) }), sizes, nil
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
			return nil, f.argErrorf(position, "bounds or indexes a loop, so it needs a value").WithHint("give one with --inputs or --weights")
		}
	}
	if guesser, ok := f.source.(shapeGuesser); ok && slices.ContainsFunc(args, isDynamic) {
		if args, err = guesser.LeastShapes(args); err != nil {
			return nil, err
		}
	}
	if position := slices.IndexFunc(args, isDynamic); position >= 0 {
		return nil, f.argErrorf(position, "has a dynamic size").
			WithHint("give numbers for the sizes, as in %s, or arrays with --inputs", f.shapeHint(args))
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

// fixWeights makes constants of those arguments of a graph, and leaves the Inputs.
func (f *Function) fixWeights(g *ir.Graph) {
	all := g.Args
	g.Args = nil
	for position, weight := range f.weights {
		all[position].Tensor.Data = weight
	}
	for _, position := range f.Inputs {
		g.Args = append(g.Args, all[position])
	}
}
