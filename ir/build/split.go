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
		if t.Shape = p.scope(old, len(old.Shape)).extents; len(t.Shape) == len(old.Shape) {
			return old
		}
		p.tensors[old] = &t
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
			return ir.Gather(in.tensor(e.Tensor), in.index(e.Tensor, e.Args)...)
		default:
			return e
		}
	})
}

func (p *splitter) stage(old *ir.Stage) *ir.Stage {
	p.at = old.Span()
	if source := p.b.reshapeOf(old); source != nil {
		from, to := p.tensor(source), p.tensor(old.Outputs[0].Tensor)
		return ir.NewMap(to, element(from, p.b.Reshaped(from.Shape, to.Shape)), old.Sources...)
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
