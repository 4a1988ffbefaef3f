package build

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// An op on whole arrays numbers its own loops from 0, so to it the loops of a nest
// around it are symbols. So is a size that takes minima or maxima, as that of the last
// tile is. These local symbols become loop variables again in the op's statements.

// The local symbols lie above those that any program can have: first one for each depth, and then the sizes.
const (
	firstLoopSymbol = 1 << 32
	firstSizeSymbol = firstLoopSymbol + mostDepth
)

var loopSymbols = func() (symbols []ir.Affine) {
	for depth := range mostDepth {
		symbols = append(symbols, ir.Symbol(firstLoopSymbol+depth))
	}
	return symbols
}()

// symbolsFrom returns the symbols of some expressions from one on, each once.
func symbolsFrom(first int, list ...ir.Affine) (ids []int) {
	for _, a := range list {
		a.EachSymbol(func(id int) {
			if id >= first && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		})
	}
	return ids
}

func isLocal(list ...ir.Affine) bool { return symbolsFrom(firstLoopSymbol, list...) != nil }

func indicesIn(roots ...*ir.Expr) (list []ir.Affine) {
	ir.Walk(func(e *ir.Expr) { list = append(list, e.Index...) }, roots...)
	return list
}

// Local returns a scalar of the nest as an op on whole arrays sees it.
func (n *Nest) Local(e *ir.Expr) *ir.Expr {
	if e.Type == ir.I64 && !n.IsInvariant(e) {
		n.asScalars(func() { e = n.Plain(e) })
	}
	return e.Subst(loopSymbols)
}

// LocalIndex is [Nest.Local] for an index.
func LocalIndex(a ir.Affine) ir.Affine { return a.Subst(loopSymbols) }

// Scalar returns a size of an array as a scalar of the nest.
func (n *Nest) Scalar(size ir.Affine) *ir.Expr {
	vars := each(ir.Vars(mostDepth), Index)
	return n.b.Arith.ValueOf(size.Replace(func(_ ir.TermKind, id int) ir.Affine {
		if id < firstSizeSymbol {
			return n.settled(ir.Symbol(id), nil)
		}
		vars = append(vars, n.varying[id-firstSizeSymbol].Expr)
		return ir.Var(len(vars) - 1)
	}), vars)
}

// settled returns a in the variables of the nest, with variable i replaced by vars[i].
// A size that varies stays a symbol, unless a case of it has been chosen.
func (n *Nest) settled(a ir.Affine, vars []ir.Affine) ir.Affine {
	return a.Replace(func(kind ir.TermKind, id int) ir.Affine {
		switch value, chosen := n.chosen[id]; {
		case kind == ir.TermVar:
			return vars[id]
		case chosen:
			return value
		case firstLoopSymbol <= id && id < firstSizeSymbol:
			return ir.Var(id - firstLoopSymbol)
		}
		return ir.Symbol(id)
	})
}

func (n *Nest) settledAll(list, vars []ir.Affine) []ir.Affine {
	return each(list, func(a ir.Affine) ir.Affine { return n.settled(a, vars) })
}

func (n *Nest) settledExpr(e *ir.Expr, vars []ir.Affine) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if len(e.Index) == 0 {
			return e
		}
		return e.WithIndex(n.settledAll(e.Index, vars))
	})
}

// A varying is a size that is affine only piece by piece.
type varying struct {
	*ir.Expr
	pieces []piece
	scope  int         // in which its pieces were found
	limits []ir.Affine // if it is just the least of these
}

// A piece is what a size is at some of the nest's points.
type piece struct {
	where poly.Set
	value ir.Affine
}

// varyingSize returns a scalar that is used as a size, and that changes within the nest.
func (n *Nest) varyingSize(e *ir.Expr) (size ir.Affine) {
	if a, ok := AffineOf(e); ok {
		return a
	}
	if symbolsFrom(firstSizeSymbol, indicesIn(e)...) != nil {
		n.b.fail("a product of sizes that vary inside a loop is not supported")
	}
	n.asScalars(func() {
		v := varying{Expr: n.settledExpr(e, nil)}
		if v.pieces = n.piecesOf(v.Expr, new(mostParts)); v.pieces == nil {
			n.b.fail("a size that %s is not supported in a loop", n.WhyNotAffine(e))
		}
		if len(v.pieces) == 1 {
			size = LocalIndex(v.pieces[0].value)
			return
		}
		v.limits = n.extremes(v.Expr, ir.OpMin, deepestBound)
		slices.SortStableFunc(v.limits, func(x, y ir.Affine) int { return ir.LoopsOf(x).Len() - ir.LoopsOf(y).Len() })
		i := slices.IndexFunc(n.varying, func(other varying) bool { return other.Key() == v.Key() && slices.Contains(n.scopes, other.scope) })
		if v.scope = n.scope(); i < 0 {
			i, n.varying = len(n.varying), append(n.varying, v)
		}
		size = ir.Symbol(firstSizeSymbol + i)
	})
	return size
}

// piecesOf takes apart the minima and maxima of an index, or returns nil.
func (n *Nest) piecesOf(e *ir.Expr, fuel *int) (pieces []piece) {
	if a, ok := n.affineValue(e); ok {
		return []piece{{value: a}}
	}
	if *fuel--; *fuel < 0 || e.Type != ir.I64 || e.Op < ir.OpAdd || len(e.Args) != 2 {
		return nil
	}
	right := n.piecesOf(e.Args[1], fuel)
	for _, x := range n.piecesOf(e.Args[0], fuel) {
		for _, y := range right {
			where, lead := x.where.And(y.where...), x.value.Sub(y.value)
			if e.Op == ir.OpMin {
				lead = lead.Times(-1)
			}
			if e.Op == ir.OpMin || e.Op == ir.OpMax {
				pieces = append(pieces, piece{where.And(lead), x.value}, piece{where.Less(lead, ir.Affine{}), y.value})
			} else if a, ok := n.affineOp(e.Op, x.value, y.value); ok {
				pieces = append(pieces, piece{where, a})
			} else {
				return nil
			}
		}
	}
	pieces = slices.DeleteFunc(pieces, func(p piece) bool { return len(pieces) > 2 && n.points(p.where...).And(p.where...).IsEmpty() })
	if len(pieces) == 0 || len(pieces) > mostPieces {
		return nil
	}
	return pieces
}

// eachCase calls inside for each piece of each of some sizes, at its points.
func (n *Nest) eachCase(sizes []int, inside func()) {
	if len(sizes) == 0 {
		inside()
		return
	}
	for _, p := range n.varying[sizes[0]-firstSizeSymbol].pieces {
		n.chosen[sizes[0]] = p.value
		n.Where(p.where, func() { n.eachCase(sizes[1:], inside) })
	}
	delete(n.chosen, sizes[0])
}

// violations calls found with the points, if there are any, at which a condition in local symbols and the nest's variables is
// below 0, and a domain is not empty.
func (n *Nest) violations(condition ir.Affine, d Domain, found func(poly.Set)) {
	n.asScalars(func() {
		n.eachCase(symbolsFrom(firstSizeSymbol, append(slices.Clip(d), condition)...), func() {
			filled := each(d, func(extent ir.Affine) ir.Affine { return n.settled(extent, nil).Plus(-1) })
			a := n.b.Sizes.Resolve(n.settled(condition, ir.Vars(mostDepth)))
			if outside := n.points(a).And(filled...).Less(a, ir.Affine{}); !outside.IsEmpty() {
				found(outside)
			}
		})
	})
}

func (n *Nest) holds(condition ir.Affine) bool {
	holds := true
	n.violations(condition, nil, func(poly.Set) { holds = false })
	return holds
}

// require fails unless a condition is >= 0 wherever the current op runs. What depends on sizes is checked before the nest.
func (n *Nest) require(condition ir.Affine, message string, d Domain) {
	n.violations(condition, d, func(outside poly.Set) {
		if len(poly.Sizes(outside...)) == 0 {
			n.b.fail("%s, in some iteration", message)
		}
		n.exclude(outside, message)
	})
}

// MayLeave reports whether an index of an op on whole arrays could leave a shape, were it not for a condition on data.
func (b *Builder) MayLeave(d Domain, index, shape []ir.Affine) bool {
	if b.nest == nil || !b.nest.whole || b.nest.body.Taken == nil {
		return false
	}
	for dim, a := range index {
		if lo, hi := d.Extremes(a); !b.nest.holds(lo) || !b.nest.holds(shape[dim].Sub(hi).Plus(-1)) {
			return true
		}
	}
	return false
}

// highs returns the expressions in the nest's variables of which an extent is the least, or nil if it is not that.
func (n *Nest) highs(extent ir.Affine) []ir.Affine {
	extent = n.settled(extent, nil)
	list := []ir.Affine{ir.Fixed(extent.Const)}
	for _, t := range extent.Terms {
		term := ir.Affine{Terms: []ir.Term{t}}
		choices := []ir.Affine{term}
		if symbolsFrom(firstSizeSymbol, term) != nil {
			if t.Of != nil || t.Coef < 0 || n.varying[t.ID-firstSizeSymbol].limits == nil {
				return nil
			}
			choices = each(n.varying[t.ID-firstSizeSymbol].limits, func(a ir.Affine) ir.Affine { return a.Times(t.Coef) })
		}
		var sums []ir.Affine
		for _, a := range list {
			sums = append(sums, each(choices, a.Add)...)
		}
		if list = sums; len(list) > mostBounds {
			return nil
		}
	}
	return list
}

// largest returns a size that is the same throughout the nest, and never less than one that may vary.
func (n *Nest) largest(size ir.Affine) ir.Affine {
	if !isLocal(size) {
		return size
	}
	most := 0
	n.eachCase(symbolsFrom(firstSizeSymbol, size), func() {
		if a := n.settled(size, nil); !n.points(a).IsEmpty() {
			most = max(most, n.points(a).Most(a))
		}
	})
	if most >= poly.Unbounded {
		n.b.fail("a size that varies inside a loop needs a fixed limit")
	}
	return ir.Fixed(most)
}

// over opens a loop for each extent but those of 1, and calls inside with their variables.
// It does so for each case of the varying sizes that some indices use.
func (n *Nest) over(extents, indices []ir.Affine, inside func(vars []ir.Affine)) {
	for _, extent := range extents {
		if n.highs(extent) == nil {
			indices = append(slices.Clip(indices), extent)
		}
	}
	var open func(vars []ir.Affine)
	open = func(vars []ir.Affine) {
		switch {
		case len(vars) == len(extents):
			inside(vars)
		case extents[len(vars)].Equal(ir.Fixed(1)):
			open(append(vars, ir.Affine{}))
		default:
			n.checkDepth()
			v, highs := ir.Var(len(n.open)), n.highs(extents[len(vars)])
			n.within(&ir.Loop{Hi: highs[0]}, each(highs[1:], func(high ir.Affine) ir.Affine { return high.Sub(v).Plus(-1) }), func() { open(append(vars, v)) })
		}
	}
	n.eachCase(symbolsFrom(firstSizeSymbol, indices...), func() { open(nil) })
}
