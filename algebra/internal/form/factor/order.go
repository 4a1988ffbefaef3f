package factor

// The order of a product is found over all subsets of its operands: the best way to
// multiply a subset is the best of its splits in two. An operand that is a sum is
// either added up first, or each of its addends takes the other half as an operand.
// So that half is computed once, and no product of sums is ever multiplied out.

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/ir"
)

const (
	// mostOperands bounds the search, which takes 3ⁿ steps for n operands.
	// A longer product first has its cheapest pairs multiplied.
	mostOperands = 8
	// mostSplits bounds the steps of one search, after which no sum is distributed: ten searches of the longest kind.
	mostSplits = 1 << 16
)

// A product is some operands multiplied together, and folded over some loops.
type product struct {
	operands []*node
	over     ir.LoopSet
}

// A node is a value, with the way to compute it. It is one of
//
//   - a leaf, which has an expr;
//   - a sum whose order is still open, which has addends;
//   - a product of one or two factors, folded over some loops;
//   - a sum of terms, which may all use one shared value, as the leaf standIn.
type node struct {
	expr            *ir.Expr
	addends         []product
	factors         []*node
	over            ir.LoopSet
	terms           []*node
	shared, standIn *node

	loops    ir.LoopSet   // that the value varies with
	slides   []form.Slide // the sums of loops through which alone it does so
	constant bool
	leaves   leafSet
	cost     float64 // with that of all below it
}

// A leafSet is some of the leaves of a fold: bit i stands for leaf i.
type leafSet uint64

// standingIn is the leaf that stands for a shared value.
const standingIn leafSet = 1 << 63

// A search orders products.
type search struct {
	// price is the cost of a node's own step. Last says that nothing multiplies its value.
	price       func(n *node, last bool) float64
	points      func(ir.LoopSet) float64
	distributed map[distribution]*node
	splits      int
}

// A distribution is all that decides how a sum is best multiplied by a value.
type distribution struct {
	sum            *node
	loops, over    ir.LoopSet
	constant, last bool
	alone          bool // there is no value
}

// order returns the cheapest way to compute a product.
func (s *search) order(p product, last bool) *node {
	operands := s.covering(p)
	for len(operands) > mostOperands {
		operands = s.pairCheapest(operands, p.over)
	}
	all := uint(1)<<len(operands) - 1
	loops, best := make([]ir.LoopSet, all+1), make([]*node, all+1)
	for set := uint(1); set <= all; set++ {
		loops[set] = loops[set&(set-1)] | operands[bits.TrailingZeros(set)].loops
	}
	for set := uint(1); set <= all; set++ {
		private, last := p.over&^loops[all&^set], last && set == all
		if set&(set-1) == 0 {
			best[set] = s.single(operands[bits.TrailingZeros(set)], private, last)
		}
		for left := (set - 1) & set; left > 0; left = (left - 1) & set {
			right := set &^ left
			s.splits++
			if best[set] == nil || best[left].cost+best[right].cost <= best[set].cost {
				best[set] = cheaper(s.step(private, last, best[left], best[right]), best[set])
			}
			if sum := operands[bits.TrailingZeros(left)]; left&(left-1) == 0 && sum.addends != nil && s.splits < mostSplits {
				best[set] = cheaper(best[set], s.distribute(sum, best[right], private, last))
			}
		}
	}
	return best[all]
}

// cheaper returns the cheaper node, and the first of equals. The second may be nil.
func cheaper(a, b *node) *node {
	if b != nil && b.cost < a.cost {
		return b
	}
	return a
}

// covering returns a product's operands. If it is folded over loops that none uses, the smallest is said to.
func (s *search) covering(p product) []*node {
	unused := p.over
	for _, n := range p.operands {
		unused &^= n.loops
	}
	operands := slices.Clone(p.operands)
	if unused != 0 {
		smallest := slices.MinFunc(operands, func(a, b *node) int { return cmp.Compare(s.points(a.loops), s.points(b.loops)) })
		operands[slices.Index(operands, smallest)] = s.step(unused, false, s.single(smallest, 0, false))
	}
	return operands
}

// pairCheapest replaces the two operands whose product costs least by that product. They share a folded loop, if any two do.
func (s *search) pairCheapest(operands []*node, over ir.LoopSet) []*node {
	var once, twice, thrice ir.LoopSet
	for _, n := range operands {
		once, twice, thrice = once|n.loops, twice|once&n.loops, thrice|twice&n.loops
	}
	var best *node
	var pair []*node
	least := 0.0
	for i, a := range operands {
		for _, b := range operands[:i] {
			if over&twice != 0 && a.loops&b.loops&over == 0 {
				continue
			}
			private := over & (a.loops&b.loops&^thrice | (a.loops|b.loops)&^twice)
			n := s.order(product{[]*node{b, a}, private}, false)
			if own := n.cost - a.cost - b.cost; best == nil || own < least {
				best, pair, least = n, []*node{a, b}, own
			}
		}
	}
	return append(slices.DeleteFunc(operands, func(n *node) bool { return slices.Contains(pair, n) }), best)
}

// single returns an operand folded over those of some loops that it uses.
func (s *search) single(n *node, private ir.LoopSet, last bool) *node {
	switch over := private & n.loops; {
	case n.addends != nil:
		return s.distribute(n, nil, over, last)
	case over != 0:
		return s.step(over, last, n)
	}
	return n
}

// step returns the product of some factors, folded over those of some loops that they use.
// One factor is folded over them all.
func (s *search) step(private ir.LoopSet, last bool, factors ...*node) *node {
	n := joining(factors)
	if n.factors, n.over = factors, private; len(factors) > 1 {
		n.over &= n.loops
	}
	n.loops &^= n.over
	for _, factor := range factors {
		for _, slide := range factor.slides {
			same := func(other form.Slide) bool { return other.Index.Equal(slide.Index) }
			breaks := func(f *node) bool { return f.loops&slide.Loops() != 0 && !slices.ContainsFunc(f.slides, same) }
			if slide.Loops()&n.over == 0 && !slices.ContainsFunc(factors, breaks) && !slices.ContainsFunc(n.slides, same) {
				n.slides = append(n.slides, slide)
			}
		}
	}
	n.cost += s.price(n, last)
	return n
}

// joining returns a node that has the loops, the leaves and the cost of some others.
func joining(parts []*node) *node {
	n := &node{constant: true}
	for _, part := range parts {
		n.loops, n.leaves, n.constant, n.cost = n.loops|part.loops, n.leaves|part.leaves, n.constant && part.constant, n.cost+part.cost
	}
	return n
}

// distribute returns a sum times a value, addend by addend. The value may be nil.
func (s *search) distribute(sum, by *node, private ir.LoopSet, last bool) *node {
	key := distribution{sum: sum, last: last, alone: by == nil}
	if by != nil {
		key.loops, key.constant = by.loops, by.constant
	}
	key.over = private & (sum.loops | key.loops)
	if s.distributed[key] == nil {
		var standIn, terms []*node
		if by != nil {
			standIn = []*node{{loops: by.loops, constant: by.constant, leaves: standingIn}}
		}
		for _, addend := range sum.addends {
			terms = append(terms, s.order(product{slices.Concat(standIn, addend.operands), addend.over | key.over}, last))
		}
		n := joining(terms)
		if n.terms, n.leaves = terms, n.leaves&^standingIn; by != nil {
			n.standIn = standIn[0]
		}
		n.cost += s.price(n, last)
		s.distributed[key] = n
	}
	n := *s.distributed[key]
	if by != nil {
		n.shared, n.leaves, n.cost = by, n.leaves|by.leaves, n.cost+by.cost
	}
	return &n
}

// isOneStep reports whether a node is a leaf, or a product of leaves.
func (n *node) isOneStep() bool {
	return n.terms == nil && !slices.ContainsFunc(n.factors, func(factor *node) bool { return factor.expr == nil })
}

// walk visits a node and all below it.
func (n *node) walk(visit func(*node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, part := range slices.Concat(n.factors, n.terms, []*node{n.shared}) {
		part.walk(visit)
	}
}
