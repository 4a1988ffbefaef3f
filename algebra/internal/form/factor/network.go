package factor

import (
	"slices"
	"sort"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
)

// mostParts bounds the leaves and the loops of a network, which are sets of 64 bits, with room for those that its stages add.
const mostParts = 52

// mostOpened bounds the reads that are looked into, of which a run of maps may have many for each leaf.
const mostOpened = 4 * mostParts

// A network is the term of a fold, written out through the stages that feed it.
type network struct {
	semiring
	closed map[*ir.Tensor]bool // that are to stay leaves
	shares bool                // whether a tensor with several readers may be opened

	domain   *ir.Stage    // the fold, with the loops of those that are opened
	groups   []ir.LoopSet // the reductions of each fold
	leaves   []*node
	openings []opening
	room     int  // for further reads to look into
	depth    int  // how many folds may be opened inside one another
	inside   int  // how many are
	adds     bool // whether a sum of products was opened
	cut      bool // whether a part was left for want of room
}

// An opening is a read whose producer was written out.
type opening struct {
	read   *ir.Expr
	stage  *ir.Stage
	leaves leafSet
	sum    *form.InnerSum // if the stage is a float sum that has no other inside it
}

// newNetwork returns the network of a fold, and the product that is added to its initial value.
// One that is too large goes equally deep into each operand, and as deep as it can.
func newNetwork(r semiring, closed map[*ir.Tensor]bool, shares bool) (*network, product) {
	if n, p := networkTo(mostParts, r, closed, shares); !n.cut {
		return n, p
	}
	depth := sort.Search(mostParts, func(depth int) bool {
		n, _ := networkTo(depth+1, r, closed, shares)
		return n.cut
	})
	return networkTo(max(depth, 1), r, closed, shares)
}

func networkTo(depth int, r semiring, closed map[*ir.Tensor]bool, shares bool) (*network, product) {
	s := r.Stage
	n := &network{semiring: r, closed: closed, shares: shares, room: mostOpened, depth: depth}
	n.domain, n.groups = &ir.Stage{Loops: slices.Clone(s.Loops), Outputs: s.Outputs}, []ir.LoopSet{s.Reductions()}
	p := n.gather(r.Term, 0)
	p.over |= s.Reductions()
	return n, p
}

// gather returns e as a product. It is one leaf unless its parts could be taken in
// another order. Pending is how many leaves are still to come from the callers.
func (n *network) gather(e *ir.Expr, pending int) product {
	loops, groups, leaves, openings := len(n.domain.Loops), len(n.groups), len(n.leaves), len(n.openings)
	if n.room <= 0 || leaves+pending+2 > mostParts {
		n.cut = true
	} else if p := n.open(e, pending); isCompound(p) {
		return p
	}
	n.domain.Loops, n.groups, n.leaves, n.openings = n.domain.Loops[:loops], n.groups[:groups], n.leaves[:leaves], n.openings[:openings]
	return n.leaf(widened(e))
}

// isCompound reports whether a product has a fold or a sum in it, or operands that vary with different loops.
func isCompound(p product) bool {
	all := joining(p.operands).loops
	return p.over != 0 || slices.ContainsFunc(p.operands, func(n *node) bool { return n.addends != nil || n.loops != 0 && n.loops != all })
}

// loops returns those that a product's value varies with.
func (p product) loops() ir.LoopSet { return joining(p.operands).loops &^ p.over }

func hasFold(p product) bool {
	return p.over != 0 || slices.ContainsFunc(p.operands, func(n *node) bool { return slices.ContainsFunc(n.addends, hasFold) })
}

func (n *network) leaf(e *ir.Expr) product {
	late := func(e *ir.Expr) bool { return e.Tensor != nil && !n.Graph.IsConstant(e.Tensor) }
	leaf := &node{expr: e, loops: e.Loops(), constant: !rules.Contains(e, late), leaves: 1 << len(n.leaves)}
	n.leaves = append(n.leaves, leaf)
	return product{operands: []*node{leaf}}
}

func (n *network) open(e *ir.Expr, pending int) product {
	if len(e.Args) > 0 {
		n.room--
	}
	switch {
	case e.Op == ir.OpRead:
		return n.openRead(e, pending)
	case e.Op == n.times:
		return multiply(n.gather(e.Args[0], pending+1), n.gather(e.Args[1], pending))
	case e.Op == n.Op:
		return n.add(n.gather(e.Args[0], pending+1), n.gather(e.Args[1], pending))
	case !n.inverses:
	case e.Op == ir.OpNeg:
		return multiply(n.gather(e.Args[0], pending+1), n.leaf(widened(minusOne(e.Type))))
	case e.Op == ir.OpSub:
		return n.add(n.gather(e.Args[0], pending+1), n.gather(ir.Apply(ir.OpNeg, e.Args[1]), pending))
	case e.Op == ir.OpFMA:
		return n.open(ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, e.Args[0], e.Args[1]), e.Args[2]), pending)
	case e.Op == ir.OpDiv && e.Type.IsFloat():
		return multiply(n.gather(e.Args[0], pending+1), n.leaf(form.Reciprocal(widened(e.Args[1]))))
	}
	return product{}
}

func minusOne(t ir.DType) *ir.Expr {
	if t.IsFloat() {
		return ir.Number(t, -1)
	}
	return ir.Const(t, t.FromInt(-1))
}

func multiply(a, b product) product {
	return product{slices.Concat(a.operands, b.operands), a.over | b.over}
}

// add returns a sum, if a side is compound. Its rounding is then already on the scale of both
// sides. Any other sum, such as a - b, may be exact where it cancels, and is never distributed.
// In floats so may 1 - m[i]·m[j], a mask that hides what is large, and x - mean, whose error is
// the same throughout and so cancels in a covariance. There a side must have a fold, and round anew at each element.
func (n *network) add(a, b product) product {
	loops := a.loops() | b.loops()
	rounds := func(p product) bool { return hasFold(p) && p.loops() == loops }
	if !isCompound(a) && !isCompound(b) || n.underflows() && !rounds(a) && !rounds(b) {
		return product{}
	}
	addends := a.addends()
	n.adds = true
	for _, addend := range b.addends() {
		merged := false
		for i := 0; i < len(addends) && !merged; i++ {
			var both product
			if both, merged = n.takeOutCommon(addends[i], addend); merged {
				addends[i] = both
			}
		}
		if !merged {
			addends = append(addends, addend)
		}
	}
	if len(addends) == 1 {
		return addends[0]
	}
	return product{operands: []*node{sumOf(addends...)}}
}

// addends returns those of a product that is just a sum, and otherwise the product.
func (p product) addends() []product {
	if only := p.operands[0]; len(p.operands) == 1 && p.over == 0 && only.addends != nil {
		return slices.Clone(only.addends)
	}
	return []product{p}
}

// sumOf returns the open sum of some products.
func sumOf(parts ...product) *node {
	sum := &node{constant: true}
	for _, p := range parts {
		all := joining(p.operands)
		sum.addends = append(sum.addends, p.addends()...)
		sum.loops, sum.leaves, sum.constant = sum.loops|all.loops&^p.over, sum.leaves|all.leaves, sum.constant && all.constant
	}
	return sum
}

func (n *network) openRead(read *ir.Expr, pending int) (p product) {
	s, first := n.producer(read.Tensor, n.shares), len(n.leaves)
	if s == nil || n.closed[read.Tensor] {
		return p
	}
	var sum *form.InnerSum
	if n.room--; s.IsMap() {
		p = n.gather(s.At(read.Tensor, read.Index).Simplify(n.domain.Bounds), pending)
	} else {
		p, sum = n.openFold(s, read, pending)
	}
	n.openings = append(n.openings, opening{read, s, 1<<len(n.leaves) - 1<<first, sum})
	return p
}

// openFold returns an element of a fold as a product, which is folded over new loops.
func (n *network) openFold(s *ir.Stage, read *ir.Expr, pending int) (_ product, sum *form.InnerSum) {
	term, out := n.termOf(s), s.Outputs[0]
	if term == nil || n.inside == n.depth {
		return product{}, nil
	} else if len(n.domain.Loops)+s.Reductions().Len() > mostParts {
		n.cut = true
		return product{}, nil
	}
	outermost := n.Stage.IsMap() && n.inside == 0
	n.inside++
	defer func() { n.inside-- }()
	vars, over := fold.LoopsAt(s, out, read.Index), ir.LoopSet(0)
	for id := range s.Reductions().All {
		vars[id], over = ir.Var(len(n.domain.Loops)), over|1<<len(n.domain.Loops)
		n.domain.Loops = append(n.domain.Loops, s.Loops[id])
	}
	n.groups = append(n.groups, over)
	p := n.gather(term.Subst(vars).Simplify(n.domain.Bounds), pending+1)
	if n.underflows() && !hasFold(p) {
		sum = &form.InnerSum{Over: over, Type: term.Type, Surveys: map[ir.Key][]*ir.Expr{}}
		for _, leaf := range p.operands {
			sum.Factors = append(sum.Factors, leaf.expr)
		}
		if never := sum.NeverRounds(); never && outermost {
			sum = nil // its terms are the result's own
		} else if never { // its guard would never hold
			return product{}, nil
		}
	}
	if p.over |= over; n.isIdentity(out.Init) {
		return p, sum
	}
	return n.add(p, n.gather(out.Init.Subst(read.Index).Simplify(n.domain.Bounds), pending)), sum
}

// reused returns the opened tensors that are needed a second time, and so are better stored.
// To open both sides of a square would also square its cancellation.
func (n *network) reused() (tensors []*ir.Tensor) {
	uses := map[*ir.Tensor]int{}
	exprs := []*ir.Expr{n.Stage.Outputs[0].Init}
	for _, leaf := range n.leaves {
		exprs = append(exprs, leaf.expr)
	}
	ir.Walk(func(e *ir.Expr) { uses[e.Tensor]++ }, exprs...)
	for _, o := range n.openings {
		if uses[o.read.Tensor]++; uses[o.read.Tensor] > 1 {
			tensors = append(tensors, o.read.Tensor)
		}
	}
	return tensors
}

// unchanged returns the opened tensors that an order computes all the same.
func (n *network) unchanged(order *node) (tensors []*ir.Tensor) {
	order.walk(func(step *node) {
		for _, o := range n.openings {
			whole := points(n.domain, step.loops) >= points(o.stage, o.stage.AllLoops()&^o.stage.Reductions())
			if o.leaves == step.leaves && step.loops == o.read.Loops() && whole {
				tensors = append(tensors, o.read.Tensor)
			}
		}
	})
	return tensors
}

// findSlides notes how each leaf slides, where the sizes are known.
func (n *network) findSlides() {
	whole := &form.Fold{Stage: n.domain}
	if !whole.IsStatic() {
		return
	}
	for _, leaf := range n.leaves {
		leaf.slides = whole.Slides(leaf.expr)
	}
}

// through returns the stages that were opened, in order.
func (n *network) through() []*ir.Stage {
	stages := map[*ir.Stage]bool{}
	for _, o := range n.openings {
		stages[o.stage] = true
	}
	return n.Graph.InOrder(stages)
}
