package tensor

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
)

// The most work that finding constants may take: ample for arithmetic on shapes, and too little for that on data.
const (
	mostElements = 1 << 16 // of a tensor that is asked for
	mostTerms    = 1 << 12 // of a fold
	mostSteps    = 1 << 20 // for all that is asked of one tensor
)

// An evaluator finds the elements that follow from constants and sizes alone.
type evaluator struct {
	g        *Graph
	given    map[*ir.Tensor]*ir.Array // the arguments whose contents are fixed
	elements map[place]*ir.Expr       // nil for one that depends on data
	steps    int
}

type place struct {
	tensor   *ir.Tensor
	position int
}

// element returns a constant or an expression in symbols, or else nil.
func (k *evaluator) element(t *ir.Tensor, index []Size) *ir.Expr {
	shape := k.g.Sizes.ResolveAll(t.Shape)
	position, ok := build.Linearize(index, shape)
	for d, a := range index {
		ok = ok && a.IsFixed() && a.Const >= 0 && (a.Const < shape[d].Const || !shape[d].IsFixed())
	}
	contents := t.Data
	if contents == nil {
		contents = k.given[t]
	}
	switch {
	case !ok || !position.IsFixed():
		return nil
	case contents != nil:
		return ir.Const(t.Type, contents.Bits(position.Const))
	}
	e, done := k.elements[place{t, position.Const}]
	if s := k.g.Producer(t); !done && s != nil && len(s.Outputs) == 1 && !s.IsNest() {
		e = k.run(s, index)
		k.elements[place{t, position.Const}] = e
	}
	return e
}

// run returns an element of a map or a fold, whose first loops are its output's dimensions.
func (k *evaluator) run(s *ir.Stage, index []Size) (acc *ir.Expr) {
	over, terms := Each(s.Loops[len(index):], func(l ir.Loop) Size { return l.Hi }), 1
	for _, extent := range over {
		if terms *= extent.Const; !extent.IsFixed() || terms > mostTerms {
			return nil
		}
	}
	if init := s.Outputs[0].Init; init != nil {
		if acc = (point{k, index, nil, map[*ir.Expr]*ir.Expr{}}).value(init); acc == nil {
			return nil
		}
	}
	for term := range terms {
		rest, _ := build.Delinearize(ir.Fixed(term), over)
		if acc = (point{k, append(index[:len(index):len(index)], rest...), acc, map[*ir.Expr]*ir.Expr{}}).value(s.Outputs[0].Value); acc == nil {
			break
		}
	}
	return acc
}

// A point is one of a stage's domain.
type point struct {
	*evaluator
	vars []Size
	acc  *ir.Expr
	done map[*ir.Expr]*ir.Expr
}

func (p point) value(e *ir.Expr) *ir.Expr {
	if p.steps++; p.steps > mostSteps {
		return nil
	}
	if p.done[e] == nil {
		p.done[e] = p.compute(e)
	}
	return p.done[e]
}

func (p point) compute(e *ir.Expr) *ir.Expr {
	index := p.g.Sizes.ResolveAll(ir.SubstAll(e.Index, p.vars))
	switch e.Op {
	case ir.OpConst:
		return e
	case ir.OpIndex:
		return build.Index(index[0])
	case ir.OpAcc:
		return p.acc
	case ir.OpRead:
		return p.element(e.Tensor, index)
	case ir.OpGuard:
		for _, condition := range index {
			if !condition.IsFixed() {
				return nil
			} else if condition.Const < 0 {
				return p.value(e.Args[1])
			}
		}
		return p.value(e.Args[0])
	default:
		args := make([]*ir.Expr, len(e.Args))
		for i, arg := range e.Args {
			if args[i] = p.value(arg); args[i] == nil {
				return nil
			}
		}
		return p.apply(e, args)
	}
}

func (p point) apply(e *ir.Expr, args []*ir.Expr) *ir.Expr {
	var sizes []Size
	for _, arg := range args {
		if a, ok := build.AffineOf(arg); ok {
			sizes = append(sizes, a)
		}
	}
	switch x, affine := args[0], len(sizes) == len(args); {
	case e.Op == ir.OpGather && affine:
		return p.element(e.Tensor, sizes)
	case e.Op == ir.OpGather:
		return nil
	case e.Op.IsCast():
		return folded(e.WithArgs(x))
	}
	return p.g.apply(e.Op, args...)
}

// elements returns those of v, or false if one depends on data.
func (v *Value) elements() ([]*ir.Expr, bool) {
	k, shape := &v.g.known, v.Shape()
	if slices.ContainsFunc(shape, func(size Size) bool { return !size.IsFixed() }) {
		return nil, false
	}
	count := v.g.Product(shape...)
	if count.Const > mostElements {
		return nil, false
	}
	list := make([]*ir.Expr, count.Const)
	k.steps = 0
	for i := range list {
		index, _ := build.Delinearize(ir.Fixed(i), shape)
		if list[i] = (point{k, index, nil, map[*ir.Expr]*ir.Expr{}}).value(v.Element()); list[i] == nil {
			return nil, false
		}
	}
	return list, true
}

// Numbers returns the elements of v, if they are all constants.
func (v *Value) Numbers() ([]float64, bool) {
	list, ok := v.Cast(format.Double).elements()
	if !ok || !areConstant(list) {
		return nil, false
	}
	return Each(list, func(e *ir.Expr) float64 { return ir.F64.Float(e.Bits) }), true
}

// Number returns the element of v, if it has one and that is a constant.
func (v *Value) Number() (float64, bool) {
	if v.IsSingle() {
		if list, ok := v.Numbers(); ok {
			return list[0], true
		}
	}
	return 0, false
}

// Decided is Number, for one that may follow from symbols. The graph then assumes what makes it so.
func (v *Value) Decided() (float64, bool) {
	list, ok := v.Cast(format.Double).elements()
	if !ok || len(list) != 1 {
		return 0, false
	}
	e := v.g.Settle(list[0])
	return ir.F64.Float(e.Bits), e.Op == ir.OpConst
}

// Unbounded stands for any integer beyond it, such as the end of a slice that has none.
const Unbounded = 2 * build.MaxTensorBytes

// Sizes returns the elements of v as sizes, or false if one depends on data. In a
// graph that is only to be classified, that makes it a symbol.
func (v *Value) Sizes() ([]Size, bool) {
	v = v.Cast(format.Int64)
	list, ok := v.elements()
	if count := v.g.Product(v.Shape()...); !ok && v.g.Tolerant && count.IsFixed() && count.Const <= build.MaxRank {
		flat := v.Reshape(count)
		list, ok = Each(Span(0, count.Const), func(i int) *ir.Expr { return flat.At(ir.Fixed(i)) }), true
	}
	return Each(list, func(e *ir.Expr) Size {
		if e = v.g.Settle(e); e.Op == ir.OpConst {
			return ir.Fixed(max(-Unbounded, min(int(e.Bits), Unbounded)))
		}
		return v.g.Size(e)
	}), ok
}
