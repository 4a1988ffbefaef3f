package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
)

// A Function is an entry point of a file, some of whose arguments are constants.
type Function struct {
	Name string
	Args []mlir.Arg
	// Inputs holds the positions of the other arguments, which each call passes.
	Inputs []int

	file    *mlir.File
	weights map[int]*ir.Array
}

// Open finds a function, and fixes the arguments at the weights' positions.
func Open(file *mlir.File, entry string, weights map[int]*ir.Array) (*Function, error) {
	name, args, err := file.Signature(entry)
	if err != nil {
		return nil, err
	}
	f := &Function{Name: name, Args: args, file: file, weights: maps.Clone(weights)}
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

// OwnNames returns what the text calls each argument, such as %x.
func OwnNames(args []mlir.Arg) []string {
	names := make([]string, len(args))
	for i, arg := range args {
		if at := arg.Span; at.File != nil {
			names[i] = at.File.Text[at.Start:at.End]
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
	shapes, err := f.inputShapes(inputs)
	if err != nil {
		return nil, err
	}
	g, err := f.file.Graph(f.Name, shapes)
	if err != nil {
		return nil, err
	}
	f.fixWeights(g)
	return g, nil
}

func (f *Function) inputShapes(inputs []*ir.Array) (shapes [][]int, err error) {
	shapes = f.shapes()
	for i, position := range f.Inputs {
		if inputs[i] != nil {
			shapes[position] = f.shapeOf(position, inputs[i])
		} else if f.Args[position].Bounds {
			return nil, diag.Errorf(f.Args[position].Span, "arg%d of @%s bounds or indexes a loop, so it needs a value", position, f.Name).
				WithHint("give one with --inputs or --weights")
		}
	}
	if f.firstDynamic(shapes) >= 0 {
		if shapes, err = f.file.LeastShapes(f.Name, shapes); err != nil {
			return nil, err
		}
	}
	if position := f.firstDynamic(shapes); position >= 0 {
		return nil, diag.Errorf(f.Args[position].Span, "arg%d of @%s has a dynamic size, so it needs an array", position, f.Name).
			WithHint("give one with --inputs")
	}
	return shapes, nil
}

// firstDynamic returns the position of an argument that has a size of -1, or -1.
func (f *Function) firstDynamic(shapes [][]int) int {
	for position, shape := range shapes {
		if !f.Args[position].Bounds && slices.Contains(shape, -1) {
			return position
		}
	}
	return -1
}

// shapeOf returns what [mlir.File.Graph] is told of an argument.
func (f *Function) shapeOf(position int, a *ir.Array) []int {
	if f.Args[position].Bounds {
		return []int{int(a.Type.Int(a.Bits(0)))}
	}
	return a.Shape
}

// shapes returns what is known of the arguments' shapes before any call.
func (f *Function) shapes() [][]int {
	shapes := make([][]int, len(f.Args))
	for position, arg := range f.Args {
		shapes[position] = arg.Shape
		if a := f.weights[position]; a != nil {
			shapes[position] = f.shapeOf(position, a)
		}
	}
	return shapes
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
