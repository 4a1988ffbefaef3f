package randomnest

import (
	"fmt"
	"strconv"
	"strings"
)

// An expression is affine in the open loops, and stays within [lo, hi].
type expression struct {
	text   string
	lo, hi int
}

// index returns a subscript that is in range, most often the variable of a loop.
func (g *generator) index(preferred expression) string {
	for len(g.loops) > 0 && g.IntN(16) > 0 {
		v, u, by := preferred, pick(g, g.loops...), pick(g, -2, -1, -1, 1, 1, 2)
		if g.IntN(4) == 0 {
			v = pick(g, g.loops...)
		}
		e := v
		if g.IntN(3) == 0 {
			shifted := expression{fmt.Sprint(v.text, " + ", by), v.lo + by, v.hi + by}
			e = pick(g, shifted, shifted, shifted,
				expression{fmt.Sprint(g.size-1, " - ", v.text), g.size - 1 - v.hi, g.size - 1 - v.lo},
				expression{v.text + " + " + u.text, v.lo + u.lo, v.hi + u.hi},
				expression{v.text + " * 2", 2 * v.lo, 2 * v.hi},
				expression{v.text + " floordiv 2", v.lo >> 1, v.hi >> 1},
				expression{fmt.Sprintf("(%s - %s) mod %d", v.text, u.text, g.size), 0, g.size - 1})
		}
		if e.lo >= 0 && e.hi < g.size {
			return e.text
		}
	}
	return strconv.Itoa(g.IntN(g.size))
}

// subscripts returns an element of an array, most often by distinct loops in order.
func (g *generator) subscripts(a array) string {
	index, next := make([]string, a.rank), g.IntN(max(len(g.loops)-a.rank, 0)+1)
	for dim := range index {
		var preferred expression
		if len(g.loops) > 0 {
			preferred = g.loops[(next+dim)%len(g.loops)]
		}
		index[dim] = g.index(preferred)
	}
	return "[" + strings.Join(index, ", ") + "]"
}

// bounds returns what stands after the variable of a loop, and the range of that variable.
func (g *generator) bounds() (text string, lo, hi int) {
	n := g.size
	switch kind := g.IntN(16); {
	case kind < 3:
		return fmt.Sprint("1 to ", n-1), 1, n - 2
	case kind == 3:
		lo, hi = g.IntN(4)-2, g.IntN(n)
		return fmt.Sprint(lo, " to ", hi+1, " step ", 1+g.IntN(3)), lo, max(lo, hi)
	case kind < 7 && len(g.loops) > 0:
		outer := pick(g, g.loops...)
		of := func(results string) string { return "affine_map<(d0) -> (" + results + ")>(" + outer.text + ")" }
		switch g.IntN(4) {
		case 0:
			return "0 to " + of("d0"), 0, max(outer.hi-1, 0)
		case 1:
			return fmt.Sprint(of("d0 + 1"), " to ", n), outer.lo + 1, max(n-1, outer.lo+1)
		case 2:
			return fmt.Sprint(of("d0"), " to ", n, " step 2"), outer.lo, max(n-1, outer.lo)
		}
		return "max " + of("0, d0 - 1") + " to min " + of(fmt.Sprint("d0 + 3, ", n)), 0, n - 1
	}
	return fmt.Sprint("0 to ", n), 0, n - 1
}

// condition returns an integer set with its operands.
func (g *generator) condition() string {
	at := g.IntN(g.size)
	constraints := pick(g, "d0 - d1 >= 0", "d0 - d1 == 0", "d0 mod 2 == 0", fmt.Sprint("d0 - ", at, " >= 0"),
		fmt.Sprint("d0 - 1 >= 0, ", at, " - d1 >= 0"), fmt.Sprint("d0 + d1 - ", at, " >= 0"))
	return fmt.Sprintf("affine_set<(d0, d1) : (%s)>(%s, %s)", constraints, pick(g, g.loops...).text, pick(g, g.loops...).text)
}
