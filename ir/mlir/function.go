package mlir

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// A Function is an [ir.Function] that also tells what only MLIR has.
type Function struct {
	file      *File
	signature ir.Signature
}

// Function returns the *[Function] that [File.Graph] takes for entry.
func (f *File) Function(entry string) (ir.Function, error) {
	found, err := f.find(entry, nil)
	if err != nil {
		return nil, err
	}
	s := ir.Signature{Name: translate.Name(found.op)}
	bounding := translate.Bounding(found.ops, found.op)
	for i, v := range found.op.Regions[0][0].Args {
		arg, ok := parameter(v.Type)
		if !ok {
			return nil, diag.Errorf(v.Span, "an argument of type %s is not supported", v.Type)
		}
		arg.Name, arg.Span, arg.Bounds = v.Name, v.Span, bounding[i]
		s.Args = append(s.Args, arg)
	}
	if t, ok := found.op.Attrs.Get("function_type").(*syntax.Type); ok {
		for _, t := range t.Results {
			result, _ := parameter(t) // the op that makes it says why it is not supported
			s.Results = append(s.Results, result)
		}
	}
	return &Function{f, s}, nil
}

func parameter(t *syntax.Type) (p ir.Parameter, ok bool) {
	p = ir.Parameter{Shape: make([]int, len(t.Shape)), Scalar: t.Elem == nil, Unsigned: strings.HasPrefix(t.Element().Name, "ui")}
	for d, size := range t.Shape {
		p.Shape[d] = max(size, -1)
	}
	p.Type, ok = translate.DType(t.Element())
	return p, ok && !t.Unranked && t.Name != "vector"
}

// Signature returns the function's name, arguments and results.
func (f *Function) Signature() ir.Signature { return f.signature }

// Graph is [File.Graph].
func (f *Function) Graph(args []ir.Binding) (*ir.Graph, error) {
	return f.file.Graph(f.signature.Name, f.shapes(args))
}

// shapes returns bindings as [File.Graph] takes them.
func (f *Function) shapes(args []ir.Binding) (shapes [][]int) {
	for i, arg := range args {
		if a := arg.Value; a != nil && i < len(f.signature.Args) && f.signature.Args[i].Bounds {
			arg.Shape = []int{int(a.Type.Int(a.Bits(0)))}
		}
		shapes = append(shapes, arg.Shape)
	}
	return shapes
}

// LeastShapes returns the bindings with each size of -1 replaced by the least
// that the function's loops need. One that they do not decide stays -1.
func (f *Function) LeastShapes(args []ir.Binding) ([]ir.Binding, error) {
	found, err := f.file.find(f.signature.Name, nil)
	if err != nil {
		return nil, err
	}
	shapes, err := translate.LeastShapes(found.ops, found.op, f.shapes(args))
	if err != nil {
		return nil, err
	}
	least := slices.Clone(args)
	for i, arg := range f.signature.Args {
		if !arg.Bounds {
			least[i].Shape = shapes[i]
		}
	}
	return least, nil
}

// Procedure is Graph for a function that other code calls. The graph yields the
// function's own results, and then the final contents of the memref arguments
// that it may change, whose positions are returned.
func (f *Function) Procedure(args []ir.Binding) (g *ir.Graph, written []int, err error) {
	shapes := f.shapes(args)
	found, err := f.file.find(f.signature.Name, shapes)
	if err != nil {
		return nil, nil, err
	}
	return translate.Procedure(found.ops, found.op, shapes)
}
