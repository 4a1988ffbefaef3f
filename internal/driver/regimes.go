package driver

// One plan cannot suit one row and a thousand. So a graph with symbols is planned for a few
// regimes of its rows: the dynamic loops over which its heaviest fold uses the same weights.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize"
)

// A regime is the typical values of some symbols, and the sizes that a plan for those is meant for.
type regime struct {
	typical map[int]int
	limits  []realize.Limit
}

// rowClasses are the numbers of rows that get plans of their own. With one, a product waits for its weights.
// With few, the threads must divide the columns. With many, tiles of rows keep fused stages in the caches.
// Each is planned near its low end, since more rows only make more tiles.
var rowClasses = []struct{ typical, most int }{{1, 2}, {20, 80}, {144, 0}}

// longSize is typical of every size in the plan that is added under a memory budget. It is so
// long that what grows with the square of a size does not fit, and is streamed or recomputed.
const longSize = 4096

// regimesOf returns those of a graph in normal form, from the fewest rows to the most.
func regimesOf(g *ir.Graph, budgeted bool) (all []regime) {
	rows, fixed := rowsOf(g)
	outer := map[int]int{}
	for i, size := range rows {
		if id, ok := size.AsSymbol(); ok && i < len(rows)-1 && !size.Equal(rows[len(rows)-1]) {
			outer[id] = 1
		}
	}
	with := func(id, n int) map[int]int {
		typical := map[int]int{id: n}
		for other := range outer {
			typical[other] = 1
		}
		return typical
	}
	if inner, ok := innermost(rows); !ok {
		all = append(all, regime{typical: outer})
	} else {
		for _, class := range rowClasses {
			n := max(class.typical/fixed, 1)
			switch {
			case class.typical == 1 && isFolded(g, ir.Symbol(inner)): // a sequence that attends to itself alone is seldom so short
				continue
			case len(all) > 0 && n < 4*all[len(all)-1].typical[inner]: // it would get much the same plan
			default:
				all = append(all, regime{typical: with(inner, n)})
			}
			all[len(all)-1].limits = []realize.Limit{{Sizes: rows, Most: class.most / fixed}}
		}
		all[len(all)-1].limits = nil
	}
	if budgeted {
		long := regime{typical: map[int]int{}}
		for id := range g.Symbols() {
			if long.typical[id] = outer[id]; outer[id] == 0 {
				long.typical[id] = longSize
			}
		}
		all = append(all, long)
	}
	return all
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
