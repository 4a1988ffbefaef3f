package build

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A batch of B rows of S tokens that is flattened for a matrix product has an axis of
// B*S. That size is not affine, and the reshape divides by S. So every axis that runs
// in step with it is split into one of B and one of S, which leaves the reshape a copy.
//
// Axes run in step if one is a dimension that the other, a loop, indexes alone. They
// make a class, whose pieces come from the reshapes at its ends. Where two of those
// disagree, or an index is not plain, the read computes its digits and is a gather.

// An axis is a loop of a stage or a dimension of a tensor.
type axis struct {
	owner any
	at    int
}

// A class is axes that run in step.
type class struct {
	joined *class     // the one that it has become part of
	pieces []monomial // the outermost first
	pinned bool       // whether an index would get worse; then only a product is split
}

// A factoring chooses the pieces of a graph's axes.
type factoring struct {
	b       *Builder
	classes map[axis]*class // of those whose size has a symbol
	order   []axis
}

// factor splits the axes of the graph, so that no product remains.
func (b *Builder) factor() {
	if len(b.reshapes)+len(b.Sizes.products) == 0 {
		return
	}
	f := &factoring{b: b, classes: map[axis]*class{}}
	var reshapes [][2]*ir.Tensor
	for _, s := range b.Stages {
		if source := b.ReshapeOf(s); source != nil {
			reshapes = append(reshapes, [2]*ir.Tensor{source, s.Outputs[0].Tensor})
		} else {
			f.survey(s)
		}
	}
	f.spread(reshapes)
	for _, a := range f.order {
		c := f.classOf(a)
		for i := len(c.pieces) - 1; i >= 0; i-- {
			for piece := c.pieces[i]; len(piece.factors) > 1; piece = c.pieces[i] {
				c.split(i, monomial{1, piece.factors[len(piece.factors)-1:]})
				f.spread(reshapes)
			}
		}
	}
	if failure := Catch(func() { *b.Graph = *newSplitter(f).graph() }); failure != nil && !b.Tolerant {
		panic(failure)
	}
}

// ReshapeOf returns the source of a stage that [Builder.Reshape] added to an open graph, or nil.
func (b *Builder) ReshapeOf(s *ir.Stage) *ir.Tensor {
	if len(s.Outputs) != 1 {
		return nil
	}
	return b.reshapes[s.Outputs[0].Tensor]
}

func (a axis) size() ir.Affine {
	if s, ok := a.owner.(*ir.Stage); ok {
		return s.Loops[a.at].Hi
	}
	return a.owner.(*ir.Tensor).Shape[a.at]
}

func (f *factoring) classOf(a axis) *class {
	c := f.classes[a]
	if c == nil {
		if c = (&class{pieces: []monomial{f.b.monomial(a.size())}}); a.size().IsFixed() {
			return c
		}
		f.order = append(f.order, a)
	}
	for c.joined != nil {
		c = c.joined
	}
	f.classes[a] = c
	return c
}

func (f *factoring) pin(a axis) { f.classOf(a).pinned = true }

func (f *factoring) survey(s *ir.Stage) {
	for _, out := range s.Outputs {
		f.exprs(out.Tensor, out.Init)
		for d := range out.Tensor.Shape {
			if s.IsNest() {
				f.pin(axis{out.Tensor, d})
			} else {
				f.use(s, out.Index[d], axis{out.Tensor, d})
			}
		}
		f.exprs(s, out.Value)
	}
	for i := range s.Loops {
		f.classOf(axis{s, i})
	}
	for _, check := range s.Checks {
		f.exprs(s, check.Cond)
	}
	for _, st := range s.Statements {
		f.exprs(nil, st.Exprs()...)
	}
}

// exprs notes the indices of expressions whose variables are the axes of an owner, or of none.
func (f *factoring) exprs(owner any, roots ...*ir.Expr) {
	ir.Walk(func(e *ir.Expr) {
		for d, a := range e.Index {
			if e.Op == ir.OpRead {
				f.use(owner, a, axis{e.Tensor, d})
			} else {
				f.pinLoops(owner, a)
			}
		}
		for d, arg := range e.Args {
			if a, _ := AffineOf(arg); e.Op == ir.OpGather {
				f.use(owner, a, axis{e.Tensor, d})
			}
		}
	}, roots...)
}

func (f *factoring) use(owner any, index ir.Affine, dim axis) {
	id, plain := index.AsVar()
	if !plain || owner == nil || !(axis{owner, id}).size().Equal(dim.size()) {
		f.pin(dim)
		f.pinLoops(owner, index)
	} else if x, y := f.classOf(axis{owner, id}), f.classOf(dim); x != y {
		x.joined, y.pinned = y, x.pinned || y.pinned
	}
}

func (f *factoring) pinLoops(owner any, index ir.Affine) {
	if owner != nil {
		index.EachVar(func(id int) { f.pin(axis{owner, id}) })
	}
}

// spread cuts each side of the reshapes where the other is cut, until nothing changes.
func (f *factoring) spread(reshapes [][2]*ir.Tensor) {
	for changed := true; changed; {
		changed = false
		for _, r := range reshapes {
			for _, g := range f.b.groups(r[0].Shape, r[1].Shape) {
				from, to := f.between(r[0], g.from, g.fromEnd), f.between(r[1], g.to, g.toEnd)
				changed = f.align(from, to) || changed
				changed = f.align(to, from) || changed
			}
		}
	}
}

func (f *factoring) between(t *ir.Tensor, first, end int) (list []*class) {
	for d := first; d < end; d++ {
		list = append(list, f.classOf(axis{t, d}))
	}
	return list
}

// align cuts some dimensions at the ends of the pieces of others, and reports whether any cut is new.
func (f *factoring) align(model, dims []*class) (changed bool) {
	var inside []ir.Affine
	for _, c := range slices.Backward(model) {
		for _, piece := range slices.Backward(slices.Clone(c.pieces)) {
			inside = append(append(inside, piece.factors...), ir.Fixed(piece.number))
			changed = cut(dims, f.b.monomial(inside...)) || changed
		}
	}
	return changed
}

// cut ends a piece of some dimensions where so many elements lie inside it, and reports whether that is new.
func cut(dims []*class, inside monomial) bool {
	for _, c := range slices.Backward(dims) {
		for i, piece := range slices.Backward(c.pieces) {
			if rest, beyond := inside.over(piece); beyond {
				inside = rest
				continue
			}
			_, divides := piece.over(inside)
			factors := 0
			for _, piece := range c.pieces {
				factors += len(piece.factors)
			}
			if !divides || inside.isOne() || factors == 0 || factors == 1 && c.pinned {
				return false
			}
			c.split(i, inside)
			return true
		}
	}
	return false
}

func (c *class) split(i int, inner monomial) {
	outer, _ := c.pieces[i].over(inner)
	c.pieces = slices.Concat(c.pieces[:i], []monomial{outer, inner}, c.pieces[i+1:])
}
