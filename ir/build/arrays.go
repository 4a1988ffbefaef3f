package build

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/nests"
)

// Inside a nest, a stage becomes statements, and each tensor that it defines a temporary
// that every iteration stores anew. A tensor is changed by changing a copy of it, and
// a loop carries one by copying it back. [nests.Elide] then removes the copies that
// nothing can tell from an update in place.

// A temporary is a tensor that is defined inside a nest.
type temporary struct {
	storage *ir.Tensor // the output of the nest that holds it, at its largest
	// element, unless it is nil, is what readers use instead: a slice, say, is read in its source.
	element *ir.Expr
	scope   int
}

// Whole runs code that adds stages, in terms of [Nest.Local] scalars. Those that no iteration changes go before the nest.
func (n *Nest) Whole(add func()) {
	n.body, n.whole, n.b.Arith.Body = n.b.Arith.Body, true, nil
	add()
	n.whole, n.b.Arith.Body = false, n.body
	for _, t := range n.snapshots {
		n.temporaries[t].element = nil
	}
	n.snapshots = nil
}

// asScalars suspends [Nest.Whole].
func (n *Nest) asScalars(run func()) {
	whole, body := n.whole, n.b.Arith.Body
	if whole {
		n.whole, n.b.Arith.Body = false, n.body
	}
	run()
	n.whole, n.b.Arith.Body = whole, body
}

// canFail reports whether the root of an expression is checked when it runs.
func canFail(e *ir.Expr) bool {
	return e.Op == ir.OpGather || !e.Type.IsFloat() && slices.ContainsFunc(e.Op.Info().Divisors, func(i int) bool { return !IsPositive(e.Args[i]) })
}

// IsPositive reports whether an integer is a constant above 0.
func IsPositive(e *ir.Expr) bool { return e.Op == ir.OpConst && e.Type.Int(e.Bits) > 0 }

func contains(found func(*ir.Expr) bool, roots ...*ir.Expr) (some bool) {
	ir.Walk(func(e *ir.Expr) { some = some || found(e) }, roots...)
	return some
}

// varies reports whether an expression of [Nest.Whole] may change within the nest.
func (n *Nest) varies(roots ...*ir.Expr) bool {
	return contains(func(e *ir.Expr) bool {
		return isLocal(e.Index...) || e.Tensor != nil && (n.temporaries[e.Tensor] != nil || n.proxied[e.Tensor] != nil || n.stage.Defines(e.Tensor))
	}, roots...)
}

// canPrecede reports whether a stage may run once before the nest, even if its loops never do.
func (n *Nest) canPrecede(s *ir.Stage) bool {
	return len(s.Checks) == 0 && !n.varies(s.Exprs()...) && !contains(canFail, s.Exprs()...) && !isLocal(extentsOf(s)...) &&
		all(s.Outputs, func(out ir.Output) bool { return !isLocal(out.Index...) && !isLocal(out.Tensor.Shape...) })
}

func extentsOf(s *ir.Stage) []ir.Affine {
	return each(s.Loops, func(l ir.Loop) ir.Affine { return l.Hi })
}

// declare makes a tensor a temporary.
func (n *Nest) declare(t *ir.Tensor) *temporary {
	own := &temporary{storage: t, scope: n.scope()}
	if isLocal(t.Shape...) {
		own.storage = &ir.Tensor{Name: t.Name, Type: t.Type, Shape: each(t.Shape, n.largest)}
		n.b.CheckShape(t.Type, own.storage.Shape)
	}
	n.temporaries[t], n.stage.Outputs = own, append(n.stage.Outputs, ir.Output{Tensor: own.storage})
	return own
}

// stored returns an expression that reads each temporary where its elements are.
func (n *Nest) stored(e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch own := n.temporaries[e.Tensor]; {
		case own == nil:
			return e
		case e.Op == ir.OpGather:
			return ir.Gather(own.storage, e.Args...)
		case own.element != nil:
			return own.element.Subst(e.Index)
		default:
			return ir.Read(own.storage, e.Index...)
		}
	})
}

// at returns a stored expression of a stage at a point of its loops, harmless where control does not get here.
func (n *Nest) at(e *ir.Expr, vars []ir.Affine) *ir.Expr {
	e = n.settledExpr(e, vars).Simplify((&ir.Statement{Loops: n.open}).Bounds)
	if n.b.Arith.Body.Taken == nil {
		return e
	}
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if !canFail(e) {
			return e
		}
		args := slices.Clone(e.Args)
		for i, arg := range args {
			if e.Op == ir.OpGather {
				args[i] = n.b.Arith.Speculate(arg, 0)
			} else if slices.Contains(e.Op.Info().Divisors, i) {
				args[i] = n.b.Arith.Speculate(arg, 1)
			}
		}
		return e.WithArgs(args...)
	})
}

// fill adds the statement that sets a temporary to a value over its coordinates.
func (n *Nest) fill(t *ir.Tensor, value *ir.Expr) {
	first, e := len(n.stage.Statements), n.stored(value)
	n.over(t.Shape, indicesIn(e), func(vars []ir.Affine) {
		n.statement(n.temporaries[t].storage, slices.Clone(vars), n.at(e, vars))
	})
	n.markParts(first)
}

func (n *Nest) markParts(first int) {
	for i := range n.stage.Statements[first:] {
		n.stage.Statements[first+i].Source.Part = true
	}
}

// inline adds the statements of a stage.
func (n *Nest) inline(s *ir.Stage) {
	var indices []ir.Affine
	for _, out := range s.Outputs {
		if n.declare(out.Tensor); out.Init != nil {
			n.fill(out.Tensor, out.Init)
		}
		indices = append(indices, out.Index...)
	}
	own := s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
		return n.stored(e.Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpAcc {
				return ir.Read(s.Outputs[e.Bits].Tensor, s.Outputs[e.Bits].Index...)
			}
			return e
		}))
	})
	n.over(extentsOf(s), append(indices, indicesIn(own.Exprs()...)...), func(vars []ir.Affine) {
		for _, check := range own.Checks {
			n.b.Check(n.at(check.Cond, vars), check.Message)
		}
		values := each(own.Outputs, func(out ir.Output) *ir.Expr {
			if len(own.Outputs) == 1 {
				return n.at(out.Value, vars)
			}
			return n.remember(out.Tensor.Name, n.at(out.Value, vars)) // every value is computed before any is stored
		})
		for i, out := range own.Outputs {
			n.statement(n.temporaries[out.Tensor].storage, n.settledAll(out.Index, vars), values[i])
		}
	})
	if len(s.Outputs) == 1 && len(s.Checks) == 0 && s.IsMap() && n.isFree(own.Outputs[0]) {
		t := s.Outputs[0].Tensor
		n.temporaries[t].element = own.At(t, ir.Vars(len(t.Shape)))
	}
}

// mostFree bounds the operations of an element that its readers work out for themselves.
const mostFree = 16

// isFree reports whether readers can do without a map: it moves data that stays as it is, or computes one integer, as for an index.
func (n *Nest) isFree(out ir.Output) bool {
	count, isIndex := 0, len(out.Index) == 0
	return !contains(func(e *ir.Expr) bool {
		computes := e.Op >= ir.OpAdd && (!isIndex || e.Type.IsFloat()) || e.Op == ir.OpGuard
		count++
		return count > mostFree || computes || canFail(e) || n.proxied[e.Tensor] != nil || !all(e.Index, Modest)
	}, out.Value)
}

// Snapshot returns, within [Nest.Whole], the elements that are now at an index of a variable.
func (n *Nest) Snapshot(m *Variable, index, shape []ir.Affine) *ir.Tensor {
	if n.proxies[m] == nil {
		n.proxies[m] = n.b.Version(m)
		n.proxied[n.proxies[m]] = m
	}
	t, element := n.b.NewTensor(m.Name, m.Contents.Type, shape), ir.Read(n.proxies[m], index...)
	n.asScalars(func() {
		own := n.declare(t)
		n.fill(t, element)
		own.element, n.snapshots = element, append(n.snapshots, t)
	})
	return t
}

// Disjoint reports whether two indices of [Nest.Whole], each over a shape of its own, never meet.
func (n *Nest) Disjoint(x, xShape, y, yShape []ir.Affine) bool {
	for dim := range x {
		xLo, xHi := Domain(xShape).Extremes(x[dim])
		yLo, yHi := Domain(yShape).Extremes(y[dim])
		if n.holds(yLo.Sub(xHi).Plus(-1)) || n.holds(xLo.Sub(yHi).Plus(-1)) {
			return true
		}
	}
	return false
}

// Copy returns a variable whose contents are a temporary, and start as a tensor. It does not change its contents, but their elements.
func (n *Nest) Copy(name string, from *ir.Tensor) *Variable {
	t := n.b.NewTensor(name, from.Type, from.Shape)
	m, element := &Variable{t.Name, t}, ir.Read(from, ir.Vars(len(t.Shape))...)
	n.asScalars(func() {
		first := len(n.stage.Statements)
		if n.versions[m] = n.declare(t).storage; n.scope() == 0 && !n.varies(element) {
			n.stage.Outputs[len(n.stage.Outputs)-1].Init, n.temporaries[t].scope = element, -1
			return
		}
		n.fill(t, element)
		n.noteCopy(first, from)
	})
	return m
}

// noteCopy tells [nests.Elide] that the statements from one on copy all of a tensor.
func (n *Nest) noteCopy(first int, from *ir.Tensor) {
	if own := n.temporaries[from]; own != nil && own.element == nil && own.scope == n.scope() && len(n.stage.Statements) == first+1 {
		n.moves = append(n.moves, nests.Copy{Statement: first, Depth: len(n.open), Source: own.storage})
	}
}

// Assign sets the elements of a [Nest.Copy] to those of a tensor, whether or not control gets here.
func (n *Nest) Assign(m *Variable, from *ir.Tensor) {
	first := len(n.stage.Statements)
	n.b.SameShape(m.Contents.Shape, from.Shape)
	n.fill(m.Contents, ir.Read(from, ir.Vars(len(from.Shape))...))
	n.noteCopy(first, from)
}

// Put stores each element of a tensor at an index of a variable, where control gets here. The
// index is in the tensor's coordinates and local symbols. If it is affine, it must be in range.
func (n *Nest) Put(m *Variable, index []*ir.Expr, from *ir.Tensor, isAffine bool) {
	n.asScalars(func() {
		first, value, taken := len(n.stage.Statements), n.stored(ir.Read(from, ir.Vars(len(from.Shape))...)), n.b.Arith.Body.Taken
		index = each(index, n.stored)
		n.over(from.Shape, indicesIn(append(index, value)...), func(vars []ir.Affine) {
			st := n.Store(m, nil, n.at(value, vars))
			if isAffine {
				st.Index = each(index, func(e *ir.Expr) ir.Affine { a, _ := AffineOf(e); return n.settled(a, vars) })
			} else {
				st.Scatter = n.at(ir.Gather(st.Tensor, index...), vars)
			}
			if taken != nil {
				st.Value = ir.Apply(ir.OpSelect, taken, st.Value, st.Element())
			}
		})
		if n.markParts(first); isAffine && taken == nil && len(n.stage.Statements) > first && isInjective(&n.stage.Statements[first], len(n.open)) {
			n.noteCopy(first, from)
		}
	})
}

// isInjective reports whether each of a statement's loops from a depth on moves a dimension of its own.
func isInjective(st *ir.Statement, depth int) bool {
	var moving ir.LoopSet
	for _, a := range st.Index {
		for id := range ir.LoopsOf(a).All {
			if _, linear := a.Stride(id); linear && ir.LoopsOf(a)>>depth<<depth == 1<<id {
				moving |= 1 << id
			}
		}
	}
	return moving.Len() == len(st.Loops)-depth
}

// loaded returns a read or a gather, in the nest's variables, of where a temporary's elements are.
func (n *Nest) loaded(e *ir.Expr) *ir.Expr {
	own := n.temporaries[e.Tensor]
	if own == nil || e.Op == ir.OpGather {
		return n.stored(e)
	}
	if own.element == nil || symbolsFrom(firstSizeSymbol, indicesIn(own.element)...) != nil {
		return ir.Read(own.storage, e.Index...)
	}
	return n.settledExpr(own.element, e.Index)
}

// elided returns the nest's stage without needless temporaries. Those of some results stay.
func (n *Nest) elided(results []*ir.Expr) *ir.Stage {
	for i := range n.stage.Statements {
		n.stage.Statements[i].Rewrite(func(e *ir.Expr) *ir.Expr {
			if m := n.proxied[e.Tensor]; m != nil {
				return ir.Read(n.latest(m), e.Index...)
			}
			return e
		})
	}
	temporaries := map[*ir.Tensor]bool{}
	for _, t := range n.copies {
		temporaries[t] = true
	}
	for _, own := range n.temporaries {
		temporaries[own.storage] = true
	}
	ir.Walk(func(e *ir.Expr) { delete(temporaries, e.Tensor) }, results...)
	s := nests.Elide(n.stage, temporaries, n.moves)
	stored := map[*ir.Tensor]bool{}
	for _, st := range s.Statements {
		stored[st.Tensor] = true
	}
	s.Outputs = slices.DeleteFunc(s.Outputs, func(out ir.Output) bool {
		if !stored[out.Tensor] {
			n.b.Emit(ir.NewMap(out.Tensor, cmp.Or(out.Init, ir.Const(out.Tensor.Type, 0))))
		}
		return !stored[out.Tensor]
	})
	return s
}
