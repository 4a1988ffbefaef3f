package driver

// One plan cannot suit one row and a thousand. So a graph with symbols is planned for a few
// regimes of its rows: the dynamic loops over which its heaviest fold uses the same weights.

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// A regime is the typical values of some symbols, and the sizes that a plan for those is meant for.
type regime struct {
	typical map[int]int
	limits  []realize.Limit
}

// These numbers of rows get plans of their own. With one, a product waits for its weights. With few, the
// threads must divide the columns. With many, tiles of rows keep fused stages in the caches. The plan for
// many is made for not very many, since more rows only make more tiles.
const (
	mostAsOne         = 2
	fewRows, mostFew  = 24, 64
	manyRows, batches = 144, 8
)

// longSize is typical of every size in the plan that is added under a memory budget. It is so
// long that what grows with the square of a size does not fit, and is streamed or recomputed.
const longSize = 4096

// regimesOf returns those of a graph in normal form, from the fewest rows to the most. The
// innermost size of the rows tells them apart, and any outside it, as a batch is, are typically 1.
func regimesOf(g *ir.Graph, budgeted bool) (all []regime) {
	rows, fixed := rowsOf(g)
	inner, varies := innermost(rows)
	var outer []int
	for _, size := range rows {
		if id, ok := size.AsSymbol(); ok && !size.Equal(rows[len(rows)-1]) {
			outer = append(outer, id)
		}
	}
	add := func(n int, limits ...realize.Limit) map[int]int {
		typical := map[int]int{}
		if varies {
			typical[inner] = max(n/fixed, 1)
		}
		for _, id := range outer {
			typical[id] = 1
		}
		all = append(all, regime{typical, limits})
		return typical
	}
	if last := []ir.Affine{ir.Symbol(inner)}; varies && fixed <= fewRows {
		if fixed == 1 && !isFolded(g, last[0]) { // a sequence that attends to itself alone is seldom so short
			if add(1, realize.Limit{Sizes: rows, Most: mostAsOne}); len(outer) > 0 {
				add(1, realize.Limit{Sizes: last, Most: mostAsOne})[outer[len(outer)-1]] = batches
			}
		}
		add(fewRows, realize.Limit{Sizes: last, Most: mostFew / fixed})
	}
	if add(manyRows); budgeted {
		typical := add(longSize * fixed)
		for id := range g.Symbols() {
			typical[id] = cmp.Or(typical[id], longSize)
		}
	}
	return all
}

// reach is by what factor a size may differ from that for which a given plan was made. What is measured
// at one size may leave threads idle at a far smaller one, and outgrow the caches at a far larger.
const reach = 4

// around returns the regime of a plan that was made for some sizes: those near them that fall to the same one of all.
func around(sizes []int, all []regime) regime {
	near := regime{typical: map[int]int{}}
	for id, n := range sizes {
		size := []ir.Affine{ir.Symbol(id)}
		near.typical[id] = n
		near.limits = append(near.limits, realize.Limit{Sizes: size, Most: n * reach}, realize.Limit{Sizes: size, Most: n/reach - 1, Beyond: true})
	}
	for _, r := range all {
		i := slices.IndexFunc(r.limits, func(l realize.Limit) bool { return !isWithin(sizes, l) })
		if i < 0 {
			near.limits = append(near.limits, r.limits...)
			break
		}
		near.limits = append(near.limits, realize.Limit{Sizes: r.limits[i].Sizes, Most: r.limits[i].Most, Beyond: true})
	}
	return near
}

func isWithin(sizes []int, l realize.Limit) bool {
	product := 1.0
	for _, size := range l.Sizes {
		product *= float64(size.At(sizes))
	}
	return product <= float64(l.Most)
}

func innermost(rows []ir.Affine) (symbol int, ok bool) {
	if len(rows) == 0 {
		return 0, false
	}
	return rows[len(rows)-1].AsSymbol()
}

// isFolded reports whether a size is that of some reduction.
func isFolded(g *ir.Graph, size ir.Affine) bool {
	return slices.ContainsFunc(g.Stages, func(s *ir.Stage) bool {
		return slices.ContainsFunc(slices.Collect(s.Reductions().All), func(l int) bool { return s.Loops[l].Hi.Equal(size) })
	})
}

// rowsOf returns the dynamic sizes of a graph's rows, the outermost first, and how many rows static loops make of each.
// They are those of the last stage that does the most work. Stages with operands of static shape, as weights are, come first.
func rowsOf(g *ir.Graph) (rows []ir.Affine, fixed int) {
	most, weighted := 0.0, false
	for _, s := range g.Stages {
		if !s.IsRegular() {
			continue
		}
		var dynamic, shared ir.LoopSet
		work := 1.0
		for l, loop := range s.Loops {
			if work *= float64(loop.Hi.Nominal()); !loop.Hi.IsFixed() {
				dynamic |= 1 << l
			}
		}
		parallel := s.AllLoops() &^ s.Reductions()
		ir.Walk(func(e *ir.Expr) {
			if loops := e.Loops(); e.Op == ir.OpRead && loops&dynamic == 0 && loops&parallel != 0 && loops&^parallel != 0 {
				shared |= loops
			}
		}, s.Exprs()...)
		if dynamic&parallel == 0 || weighted && shared == 0 || work < most && weighted == (shared != 0) {
			continue
		}
		most, weighted, rows, fixed = work, shared != 0, nil, 1
		for l := range (parallel &^ shared).All {
			if size := s.Loops[l].Hi; dynamic.Has(l) {
				rows = append(rows, size)
			} else if weighted {
				fixed *= max(size.Const, 1)
			}
		}
	}
	return rows, fixed
}
