package tensor

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// A Variable is a tensor that a loop nest changes.
type Variable struct {
	build.Variable
	initial *Value
}

// Variable returns one that starts as v.
func (v *Value) Variable() *Variable {
	return &Variable{build.Variable{Name: v.g.name, Contents: v.Tensor()}, v}
}

// Value returns what the variable holds, once its nest is complete.
func (m *Variable) Value() *Value {
	return &Value{Type: m.initial.Type, g: m.initial.g, shape: m.initial.shape, tensor: m.Contents}
}

// A Nest is loops that run in order, for an op whose steps depend on each other.
// Its scalars are values of rank 0, whose elements may use its loops.
type Nest struct {
	g    *Graph
	nest *build.Nest
}

// Nest adds the stage that body describes. Nothing checks its affine indices.
func (g *Graph) Nest(body func(Nest)) {
	defer func() { g.Arith.Body = nil }()
	n := Nest{g, g.OpenNest()}
	body(n)
	n.nest.Close(nil)
}

// For calls body inside a loop for each extent, with their variables.
func (n Nest) For(extents []Size, body func(at []Size)) { n.loops(extents, nil, body) }

func (n Nest) loops(extents, at []Size, body func([]Size)) {
	if len(extents) == 0 {
		body(at[:len(at):len(at)])
		return
	}
	if !extents[0].IsFixed() {
		n.g.Assume(extents[0])
	}
	n.nest.For(build.Range{Lo: build.Int(0), Hi: build.Index(extents[0]), Step: build.Int(1)}, func(e *ir.Expr) {
		variable, _ := build.AffineOf(e)
		n.loops(extents[1:], append(at, variable), body)
	})
}

// Load returns the element that a variable holds at this point.
func (n Nest) Load(m *Variable, index ...Size) *Value {
	return n.g.Map(m.initial.Type, nil, n.nest.Load(m.Name, &m.Variable, ir.Read(m.Contents, index...)))
}

// Store sets an element of a variable.
func (n Nest) Store(m *Variable, index []Size, x Operand) {
	n.nest.Store(&m.Variable, index, m.initial.Like(x).Element()).Source.Part = true
}

// Gather is Load at a computed index. The program fails if that is out of range.
func (n Nest) Gather(m *Variable, index []*ir.Expr) *Value {
	if len(index) == 0 {
		return n.Load(m)
	}
	return n.g.Map(m.initial.Type, nil, n.nest.Load(m.Name, &m.Variable, ir.Gather(m.Contents, index...)))
}

// Scatter is Store at such an index.
func (n Nest) Scatter(m *Variable, index []*ir.Expr, x *Value) {
	if len(index) == 0 {
		n.Store(m, nil, x)
		return
	}
	n.nest.Scatter(&m.Variable, index, m.initial.Like(x).Element()).Source.Part = true
}
