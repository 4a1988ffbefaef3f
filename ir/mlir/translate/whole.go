package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// Inside a nest, an op on whole arrays has the rule that it has anywhere. It is given
// the loops' variables as symbols, and for each memref a buffer of its own, which is
// copied back if the op writes it.

// asWhole runs a rule for an op on whole arrays inside a nest.
func asWhole(tr *translator, r rule) (results []value) {
	if tr.graph.Tolerant && tr.op.IsLinalg() {
		tr.fail(linalgInLoops)
	}
	n, outer, main := tr.nest, tr.env, tr.main
	used := usedValues(tr)
	for _, v := range used {
		if e, ok := tr.env.values[v].(*ir.Expr); ok {
			tr.env.rebind(v, n.Local(e))
		}
	}
	n.Whole(func() {
		tr.nest = nil
		loans := borrow(tr, n, used)
		results = r(tr)
		for _, l := range loans {
			l.giveBack(tr, n, loans)
		}
	})
	tr.nest, tr.main = n, main
	tr.env.unwind(outer)
	for i, result := range results {
		if v, ok := result.(*view); ok {
			results[i] = viewOf(n.Copy(v.buffer.Name, v.buffer.Contents))
		}
	}
	return results
}

const linalgInLoops = "Linalg ops inside a loop or under a condition are classified one by one"

// usedValues returns the values from elsewhere that the op uses, each once.
func usedValues(tr *translator) (used []*syntax.Value) {
	listed := map[*syntax.Value]bool{}
	for inner := range tr.op.Tree {
		if inner != tr.op.Op && (inner.Name == "memref.get_global" || inner.Name == "func.call" && tr.hasBuffers) {
			tr.fail("inside a loop, its body may not name a global memref or call what could")
		}
		for _, v := range inner.Operands {
			if !listed[v] && (inner == tr.op.Op && v.Type != nil || tr.env.values[v] != nil) {
				tr.lookup(v)
				listed[v], used = true, append(used, v)
			}
		}
	}
	return used
}

// viewOf returns all of a copy that a nest has made.
func viewOf(m *build.Variable) *view {
	v := newBuffer(m.Contents)
	v.buffer.Variable, v.buffer.unwritten = m, m.Contents
	return v
}

// A loan is a buffer that stands for a view during one op.
type loan struct {
	from     *buffer
	index    []ir.Affine
	snapshot *ir.Tensor
	lent     *view
}

func borrow(tr *translator, n *build.Nest, used []*syntax.Value) (loans []loan) {
	for _, operand := range used {
		v, ok := tr.env.values[operand].(*view)
		if !ok {
			continue
		}
		tr.memory.checkArena(v)
		index, shape := slices.Clone(v.index), v.shape
		if v.moving != nil {
			for dim, a := range v.moving.shift {
				index[dim] = index[dim].Add(build.LocalIndex(a))
			}
			shape = tr.graph.SizeList(each(v.moving.sizes, n.Local))
			tr.graph.InRange(shape, index, v.buffer.Contents.Shape, v.buffer.Name)
		}
		i := slices.IndexFunc(loans, func(l loan) bool {
			return l.from == v.buffer && ir.SameIndex(l.index, index) && ir.SameIndex(l.snapshot.Shape, shape)
		})
		if i < 0 {
			t := n.Snapshot(v.buffer.Variable, index, shape)
			i, loans = len(loans), append(loans, loan{v.buffer, index, t, newBuffer(t)})
			loans[i].lent.buffer.overlaps = v.buffer.overlaps || v.repeats
		}
		tr.env.rebind(operand, loans[i].lent)
	}
	return loans
}

func (l loan) giveBack(tr *translator, n *build.Nest, all []loan) {
	written := l.lent.buffer.Contents
	if written == l.snapshot {
		return
	}
	for _, other := range all {
		if other.lent != l.lent && other.from == l.from && !n.Disjoint(l.index, written.Shape, other.index, other.snapshot.Shape) {
			tr.fail("inside a loop, what it writes of %s may not overlap another of its operands", l.from.Name)
		}
	}
	n.Put(l.from.Variable, each(l.index, build.Index), written, true)
}

// updated returns the copy of a tensor in which the op makes its change.
func updated(tr *translator, n *build.Nest, operand int) *build.Variable {
	t := tr.tensor(operand)
	m := n.Copy(tr.resultName(0), t)
	tr.idle.note(m.Contents, t)
	return m
}

// insertInNest translates tensor.insert as a store to a copy.
func insertInNest(tr *translator) []value {
	m := updated(tr, tr.nest, 1)
	storeTo(tr, viewOf(m))
	return []value{m.Contents}
}

// insertSliceInNest translates tensor.insert_slice, and the parallel one, as stores to a copy.
func insertSliceInNest(tr *translator) []value {
	n := tr.nest
	return asWhole(tr, func(tr *translator) []value {
		x, _ := readInsertion(tr)
		isAffine := !x.moves(tr, shapeOf(tr.operand(1)))
		if isAffine {
			fixedIndex(tr, x, 1)
		}
		m := updated(tr, n, 1)
		n.Put(m, x.index(tr), tr.tensor(0), isAffine)
		return []value{m.Contents}
	})
}

// An idleness maps a tensor to one that it equals, unless control gets into the open side of a condition.
type idleness map[*ir.Tensor]*ir.Tensor

func (idle idleness) note(t, equal *ir.Tensor) {
	if idle != nil {
		idle[t] = equal
	}
}

// leads reports whether a tensor equals another, unless control gets here.
func (idle idleness) leads(t, to *ir.Tensor) bool {
	for t != nil && t != to {
		t = idle[t]
	}
	return t != nil
}

// chooseTensor returns the first of two tensors where a condition holds, and else the second. Each comes from a side.
func chooseTensor(tr *translator, cond *ir.Expr, t [2]*ir.Tensor, sides [2]idleness, result int) (chosen *ir.Tensor) {
	for i, idle := range sides {
		if idle.leads(t[i], t[1-i]) {
			if t[0] != t[1] {
				tr.idle.note(t[i], t[1-i])
			}
			return t[i]
		}
	}
	cond = tr.nest.Local(cond)
	tr.graph.SameShape(t[0].Shape, t[1].Shape)
	tr.nest.Whole(func() {
		chosen = tr.graph.Define(tr.resultName(result), t[0].Shape, scalarOp(tr, "arith.select", []*ir.Expr{cond, readAll(t[0]), readAll(t[1])}, 0))
	})
	return chosen
}
