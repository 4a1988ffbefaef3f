package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/nests"
	"github.com/lawloom/lawloom/ir/poly"
)

// An outermost loop becomes one stage, and each store in it a statement.
//
// A scalar is an expression, which is evaluated where it is stored, and by then
// an element that it loaded may have changed. So each load is first a statement
// too, which copies the element to a temporary that nothing else writes. When the
// nest is complete, the temporaries that prove needless are forwarded.

// The limits on one nest.
const (
	mostDepth      = 16
	mostStatements = 1 << 12 // loads and the sides of conditions included
)

// A loopNest is a nest while it is being read.
type loopNest struct {
	stage    *ir.Stage
	versions map[*buffer]*ir.Tensor // of the buffers that it stores to
	loads    map[int]*buffer        // by statement
	copies   []*ir.Tensor           // the temporaries of the loads
	size     int

	open  []ir.Loop
	where []ir.Affine
	place []int    // of the next statement
	undo  []func() // of the values that were rebound in the open blocks
}

// inNest translates an op as part of a nest, which it starts unless one is open.
func (b *builder) inNest(translate func() []value) []value {
	if b.loops != nil {
		return translate()
	}
	if b.body != nil {
		b.fail("it is not supported inside a Linalg op")
	}
	if holdsLinalg(b.op) {
		b.fail("Linalg ops inside a loop or under a condition are not supported")
	}
	op, values := b.op, b.values
	n := &loopNest{stage: &ir.Stage{}, versions: map[*buffer]*ir.Tensor{}, loads: map[int]*buffer{}, place: []int{0}}
	defer func() {
		b.loops, b.values = nil, values
		n.restore(0)
		for inner := range op.Tree {
			for _, block := range slices.Concat(inner.Regions...) {
				b.forget(block)
			}
		}
	}()
	b.hoistInvariants(n)
	b.loops, b.body = n, &body{}
	results := translate()
	b.op, b.body = op, nil
	b.close(n, each(results, b.yielded))
	return results
}

// hoistInvariants gives a stage to each float that the op uses and that was
// computed before it, or its formula would be part of every statement.
func (b *builder) hoistInvariants(n *loopNest) {
	for inner := range b.op.Tree {
		for _, v := range inner.Operands {
			if e, ok := b.values[v].(*ir.Expr); ok && inner != b.op && isComputedFloat(e) {
				b.rebind(n, v, ir.Read(b.define(v.Name, nil, e)))
			}
		}
	}
}

func isComputedFloat(e *ir.Expr) bool { return e.Type.IsFloat() && e.Op >= ir.OpAdd }

// rebind gives a value another expression until the end of the block.
func (b *builder) rebind(n *loopNest, v *syntax.Value, e *ir.Expr) {
	values, old := b.values, b.values[v]
	values[v], n.undo = e, append(n.undo, func() { values[v] = old })
}

func (n *loopNest) restore(length int) {
	for _, undo := range slices.Backward(n.undo[length:]) {
		undo()
	}
	n.undo = n.undo[:length]
}

// close adds the stage of a nest. The results of its op are read after it.
func (b *builder) close(n *loopNest, results []*ir.Expr) {
	for i, m := range n.loads {
		switch st := &n.stage.Statements[i]; {
		case n.versions[m] == nil:
		case st.Value.Op == ir.OpGather:
			st.Value = ir.Gather(n.versions[m], st.Value.Args...)
		default:
			st.Value = ir.Read(n.versions[m], st.Value.Index...)
		}
	}
	for m, t := range n.versions {
		m.contents = t
	}
	ir.Walk(func(e *ir.Expr) {
		if i := slices.Index(n.copies, e.Tensor); i >= 0 {
			n.copies = slices.Delete(n.copies, i, i+1)
		}
	}, results...)
	if s := nests.Forward(n.stage, n.copies); s.IsNest() {
		b.emit(s)
	}
}

// within calls inside under further conditions, and in a further loop unless that is nil.
func (b *builder) within(l *ir.Loop, where []ir.Affine, inside func()) {
	n := b.loops
	b.grow()
	open, known, place, undo, domain := n.open, n.where, n.place, len(n.undo), b.body.domain
	if l != nil {
		n.open, n.place = append(slices.Clip(open), *l), append(slices.Clone(place), 0)
		place[len(place)-1]++
		limit := l.Hi
		if _, hi, ok := limit.Range((&ir.Statement{Loops: open}).Bounds); ok {
			limit = ir.Fixed(hi)
		}
		b.body.domain = append(slices.Clip(domain), limit)
	}
	n.where = slices.Concat(known, poly.Set(where).Simplify(b.here(where...)))
	inside()
	n.open, n.where, n.place, b.body.domain = open, known, place, domain
	n.restore(undo)
}

func (b *builder) grow() {
	if b.loops.size++; b.loops.size > mostStatements {
		b.fail("its loop nest has more than the limit of %d loads, stores and branches", mostStatements)
	}
}

// here returns the points at which the current op runs. Symbols, there and in
// the other expressions, are not negative.
func (b *builder) here(others ...ir.Affine) (points poly.Set) {
	if n := b.loops; n != nil {
		points = b.resolveAll((&ir.Statement{Loops: n.open, Where: n.where}).Domain())
	}
	return points.And(poly.Sizes(slices.Concat(points, others)...)...)
}

// statement adds a store at the current place.
func (b *builder) statement(t *ir.Tensor, index []ir.Affine, e *ir.Expr) {
	n := b.loops
	b.grow()
	n.stage.Statements = append(n.stage.Statements, ir.Statement{
		Loops: n.open, Where: n.where, Place: slices.Clone(n.place),
		Tensor: t, Index: index, Value: e, Source: ir.Source{Op: b.op.Name, Span: b.op.Span},
	})
	n.place[len(n.place)-1]++
}

// cell returns a buffer of one element, which is stored before it is loaded.
func (b *builder) cell(name string, t ir.DType) *view {
	v := newBuffer(b.newTensor(name, t, nil))
	b.loops.versions[v.buffer] = v.buffer.contents
	b.loops.stage.Outputs = append(b.loops.stage.Outputs, ir.Output{Tensor: v.buffer.contents})
	return v
}

// assign stores at an index of a view's buffer.
func (b *builder) assign(v *view, index []ir.Affine, e *ir.Expr) {
	n, m := b.loops, v.buffer
	if e.Type != m.contents.Type {
		b.fail("%s cannot be stored as %s", e.Type, m.contents.Type)
	}
	if b.checkWritable(m); n.versions[m] == nil {
		if n.versions[m] = b.version(m); b.tolerant && m.unwritten == nil { // others may read it
			b.escaped = append(b.escaped, n.versions[m])
		}
		n.stage.Outputs = append(n.stage.Outputs, ir.Output{Tensor: n.versions[m], Init: whole(m.contents)})
	}
	b.statement(n.versions[m], index, e)
}

// fetch returns what is now at an index of a view's buffer.
func (b *builder) fetch(v *view, index []ir.Affine) *ir.Expr {
	return b.copied(v.buffer, ir.Read(v.buffer.contents, index...))
}

// copied adds the statement of a read or a gather of a buffer.
func (b *builder) copied(m *buffer, e *ir.Expr) *ir.Expr {
	n, t := b.loops, b.newTensor(b.resultName(0), e.Type, nil)
	n.loads[len(n.stage.Statements)], n.copies = m, append(n.copies, t)
	n.stage.Outputs = append(n.stage.Outputs, ir.Output{Tensor: t})
	b.statement(t, nil, e)
	return ir.Read(t)
}

// resolveStatements writes what has been learnt about symbols into all of a nest but its values.
func (b *builder) resolveStatements(s *ir.Stage) {
	for i := range s.Statements {
		st := &s.Statements[i]
		st.Loops = each(st.Loops, func(l ir.Loop) ir.Loop { return ir.Loop{Lo: b.resolve(l.Lo), Hi: b.resolve(l.Hi)} })
		st.Where, st.Index = b.resolveAll(st.Where), b.resolveAll(st.Index)
	}
}

// nestRule returns the rule for an op that a nest allows and a body does not, or nil.
func (b *builder) nestRule() rule {
	switch r := b.rules[b.op.Name]; b.op.Name {
	case "memref.subview":
		return (*builder).movingSlice
	case "affine.for", "scf.for", "scf.forall", "memref.cast", "memref.assume_alignment", "memref.memory_space_cast":
		return r
	case "memref.alloc", "memref.alloca", "memref.collapse_shape", "memref.expand_shape", "memref.transpose", "memref.reinterpret_cast":
		return func(b *builder) []value { return b.beforeNest(r) }
	}
	return nil
}

// beforeNest translates an op as if it stood before the nest. All the iterations
// share an allocation: none may count on what it finds there.
func (b *builder) beforeNest(r rule) []value {
	for _, operand := range b.operands(0) {
		if v, ok := operand.(*view); ok && v.moving != nil {
			b.fail("it is not supported on a view that moves with a loop")
		}
		if e, ok := operand.(*ir.Expr); ok && !b.isInvariant(e) {
			b.fail("a size that varies inside a loop is not supported")
		}
	}
	inside, n := b.body, b.loops
	b.body, b.loops = nil, nil
	results := r(b)
	b.body, b.loops = inside, n
	return results
}

// isInvariant reports whether a scalar is the same throughout the nest.
func (b *builder) isInvariant(e *ir.Expr) bool {
	invariant := e.Loops() == 0
	if invariant && b.loops != nil {
		ir.Walk(func(e *ir.Expr) { invariant = invariant && (e.Tensor == nil || !b.loops.stage.Defines(e.Tensor)) }, e)
	}
	return invariant
}
