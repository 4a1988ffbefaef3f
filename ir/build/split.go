package build

import (
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

// A splitter writes a graph anew, with an axis for each piece of a [factoring].
type splitter struct {
	*factoring
	tensors map[*ir.Tensor]*ir.Tensor
	at      ir.Span
}

func newSplitter(f *factoring) *splitter {
	return &splitter{factoring: f, tensors: map[*ir.Tensor]*ir.Tensor{}}
}

func (p *splitter) require(holds bool) {
	if !holds {
		panic(diag.Errorf(p.at, "this use of a product of dynamic sizes needs them to be known"))
	}
}

// affine returns sizes or indices, which must be free of products.
func (p *splitter) affine(list ...ir.Affine) []ir.Affine {
	p.require(!p.b.Sizes.hasProduct(list...))
	return list
}

func (p *splitter) graph() *ir.Graph {
	g := *p.b.Graph
	g.Stages = each(g.Stages, p.stage)
	port := func(port ir.Port) ir.Port {
		port.Tensor, port.Shape = p.tensor(port.Tensor), p.affine(port.Shape...)
		return port
	}
	g.Args, g.Results = each(g.Args, port), each(g.Results, port)
	return &g
}

func (p *splitter) pieces(a axis) []ir.Affine {
	if a.size().IsFixed() {
		return []ir.Affine{a.size()}
	}
	return p.affine(each(p.classOf(a).pieces, p.b.size)...)
}

func (p *splitter) tensor(old *ir.Tensor) *ir.Tensor {
	if p.tensors[old] == nil {
		t := *old
		t.Shape = nil
		for d := range old.Shape {
			t.Shape = append(t.Shape, p.pieces(axis{old, d})...)
		}
		if p.tensors[old] = &t; len(t.Shape) == len(old.Shape) {
			p.tensors[old] = old
		}
	}
	return p.tensors[old]
}

// A scope is the new axes of a stage or a tensor.
type scope struct {
	*splitter
	extents []ir.Affine
	values  []*ir.Expr // of the old variables
	runs    [][2]int   // the new variables that each has become
}

func (p *splitter) scope(owner any, axes int) *scope {
	in := &scope{splitter: p}
	for at := range axes {
		first, pieces := len(in.extents), p.pieces(axis{owner, at})
		in.extents = append(in.extents, pieces...)
		p.require(len(in.extents) <= ir.MaxLoops)
		in.values = append(in.values, p.b.Arith.Position(ir.Vars(len(in.extents))[first:], pieces))
		in.runs = append(in.runs, [2]int{first, len(in.extents)})
	}
	return in
}

// value returns an index in the new variables, and with its products multiplied out.
func (in *scope) value(a ir.Affine) *ir.Expr {
	vars := slices.Clip(in.values)
	return in.b.Arith.ValueOf(a.Replace(func(kind ir.TermKind, id int) ir.Affine {
		if kind == ir.TermVar {
			return ir.Var(id)
		} else if in.b.Sizes.products[id] == nil {
			return ir.Symbol(id)
		}
		factors := each(in.b.Sizes.ResolveAll(in.b.Sizes.products[id]), in.value)
		for _, factor := range factors[1:] {
			factors[0] = in.b.Arith.Apply(ir.OpMul, factors[0], factor)
		}
		vars = append(vars, factors[0])
		return ir.Var(len(vars) - 1)
	}), vars)
}

// index returns where an element of a tensor is once that is split.
func (in *scope) index(t *ir.Tensor, old []*ir.Expr) (index []*ir.Expr) {
	for d, e := range old {
		pieces := in.pieces(axis{t, d})
		digits := in.b.Arith.Digits(e, pieces)
		for id, run := range in.runs {
			if in.values[id].Key() == e.Key() && ir.SameIndex(in.extents[run[0]:run[1]], pieces) {
				digits = each(ir.Vars(run[1])[run[0]:], Index)
			}
		}
		index = append(index, digits...)
	}
	return index
}

func (in *scope) plain(index []*ir.Expr) []ir.Affine {
	affine, ok := AffineIndex(index)
	in.require(ok)
	return affine
}

func (in *scope) expr(root *ir.Expr) *ir.Expr {
	return root.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch index := each(e.Index, in.value); e.Op {
		case ir.OpIndex:
			return index[0]
		case ir.OpGuard:
			return e.WithIndex(in.plain(index))
		case ir.OpRead:
			return element(in.tensor(e.Tensor), in.index(e.Tensor, index))
		case ir.OpGather:
			return in.gather(e)
		default:
			return e
		}
	})
}

func (in *scope) gather(e *ir.Expr) *ir.Expr {
	t := in.tensor(e.Tensor)
	var spelled []*ir.Expr
	for d, arg := range e.Args {
		spelled = append(spelled, spelledIndex(arg, in.pieces(axis{e.Tensor, d}))...)
	}
	if t != e.Tensor && in.extents != nil && len(spelled) == len(t.Shape) {
		if index, ok := in.b.Certain(in.extents, spelled, t.Shape); ok {
			return ir.Read(t, index...)
		}
	}
	return ir.Gather(t, in.index(e.Tensor, e.Args)...)
}

// spelledIndex returns the index in a shape of a position that is written as b*S + s, or nil.
// It is right if it is in range, and then the position is not one to be counted from the end.
func spelledIndex(position *ir.Expr, shape []ir.Affine) []*ir.Expr {
	if position.Op == ir.OpSelect && position.Args[0].Key() == ir.Apply(ir.OpLt, position.Args[2], Int(0)).Key() {
		position = position.Args[2]
	}
	last := len(shape) - 1
	if last == 0 {
		return []*ir.Expr{position}
	}
	for i, term := range position.Args {
		for j, factor := range term.Args {
			if position.Op == ir.OpAdd && term.Op == ir.OpMul && factor.Key() == Index(shape[last]).Key() {
				if outer := spelledIndex(term.Args[1-j], shape[:last]); outer != nil {
					return append(outer, position.Args[1-i])
				}
			}
		}
	}
	return nil
}

// leaves reports whether a stage stays as it is.
func (p *splitter) leaves(s *ir.Stage) bool {
	for i := range s.Loops {
		if len(p.pieces(axis{s, i})) > 1 {
			return false
		}
	}
	stays := func(t *ir.Tensor) bool { return p.tensor(t) == t }
	return !s.IsNest() && all(s.Inputs(), stays) && !p.b.Sizes.hasProduct(indicesIn(s.Exprs()...)...) &&
		all(s.Outputs, func(out ir.Output) bool { return stays(out.Tensor) && !p.b.Sizes.hasProduct(out.Index...) })
}

func (p *splitter) stage(old *ir.Stage) *ir.Stage {
	p.at = old.Span()
	if source := p.b.ReshapeOf(old); source != nil {
		from, to := p.tensor(source), p.tensor(old.Outputs[0].Tensor)
		return ir.NewMap(to, element(from, p.b.Reshaped(from.Shape, to.Shape)), old.Sources...)
	}
	if p.leaves(old) {
		return old
	}
	in := p.scope(old, len(old.Loops))
	s := &ir.Stage{Loops: ir.Box(in.extents...), Sources: old.Sources}
	for _, out := range old.Outputs {
		next := ir.Output{Tensor: p.tensor(out.Tensor), Value: in.expr(out.Value), Init: p.scope(out.Tensor, len(out.Tensor.Shape)).expr(out.Init)}
		p.require(!old.IsNest() || next.Tensor == out.Tensor)
		next.Index = in.plain(in.index(out.Tensor, each(out.Index, in.value)))
		s.Outputs = append(s.Outputs, next)
	}
	for _, check := range old.Checks {
		s.Checks = append(s.Checks, ir.Check{Cond: in.expr(check.Cond), Message: check.Message})
	}
	for _, st := range old.Statements {
		p.affine(slices.Concat(st.Domain(), st.Index)...)
		st.Change((&scope{splitter: p, values: each(ir.Vars(len(st.Loops)), Index)}).expr)
		s.Statements = append(s.Statements, st)
	}
	return s
}
