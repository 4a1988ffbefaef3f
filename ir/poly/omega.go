package poly

// Whether linear conditions have an integer solution, by Pugh's Omega test.
//
// An equation is reduced, as in Euclid's algorithm, until some variable has the
// coefficient 1 and can be substituted away. Otherwise a variable goes by
// pairing each lower bound with each upper one. That is exact if all the bounds
// of one side have the coefficient 1. If not, there is no solution where this
// real shadow has none, and there is one where the dark shadow has one, in which
// the bounds are far enough apart to hold an integer. What lies between the two
// is close to some lower bound, and each such plane is tried as an equation. Where
// two opposite bounds leave only a few planes, as a remainder's do, those are tried instead.

import (
	"math"
	"slices"
)

// A row is a constant and the coefficient of each variable.
type row []int

const (
	// mostSteps bounds the rows that one question may make.
	mostSteps = 50_000
	// mostRows bounds those that it may hold at once, since they are compared in pairs.
	mostRows = 2048
	thinSlab = 4
	// These keep every product and sum within 63 bits.
	largestCoefficient, largestConstant = 1 << 20, 1 << 41
)

type omega struct{ fuel int }

// feasible reports whether the equations can be 0 and the rows >= 0, or the search gave up. It changes both.
func (o *omega) feasible(equations, rows []row) bool {
	for {
		for len(equations) > 0 {
			e := equations[0]
			if o.exhausted(equations) || o.exhausted(rows) {
				return true
			}
			common := commonFactor(e)
			if common == 0 && e[0] != 0 || common != 0 && e[0]%common != 0 {
				return false
			}
			if common == 0 || solve(divided(e, common), equations[1:], rows) {
				equations = equations[1:]
			}
		}
		if o.exhausted(rows) {
			return true
		}
		var possible bool
		if rows, equations, possible = tidy(rows); !possible || len(rows) == 0 && len(equations) == 0 {
			return possible
		}
		if len(equations) > 0 {
			continue
		}
		if rows = entangled(rows); len(rows) == 0 {
			return true
		}
		column, exact := easiest(rows)
		if !exact {
			return o.feasibleInexactly(rows, column)
		}
		rows = shadow(rows, column, false)
	}
}

func (o *omega) exhausted(rows []row) bool {
	for _, r := range rows {
		if o.fuel--; abs(r[0]) > largestConstant || slices.ContainsFunc(r[1:], func(c int) bool { return abs(c) > largestCoefficient }) {
			return true
		}
	}
	return o.fuel < 0 || len(rows) > mostRows
}

// solve eliminates a variable by an equation and reports true, or makes the equation's coefficients smaller.
func solve(e row, others ...[]row) bool {
	pivot := 0
	for i := 1; i < len(e); i++ {
		if e[i] != 0 && (pivot == 0 || abs(e[i]) < abs(e[pivot])) {
			pivot = i
		}
	}
	// The pivot's variable becomes itself less this sum of the others, or just less the sum.
	sum, unit := make(row, len(e)), abs(e[pivot]) == 1
	for i, c := range e {
		if sum[i] = c / e[pivot]; i == pivot && !unit {
			sum[i] = 0
		}
	}
	for _, rows := range append(others, []row{e}) {
		for _, r := range rows {
			if times := r[pivot]; times != 0 {
				for i, c := range sum {
					r[i] -= times * c
				}
			}
		}
	}
	return unit
}

// tidy keeps the tightest of parallel rows, and turns opposite ones that meet into an equation.
func tidy(rows []row) (kept, equations []row, possible bool) {
	kept = rows[:0]
	hashes := make([]int, 0, 64)
next:
	for _, r := range rows {
		common := commonFactor(r)
		if common == 0 {
			if r[0] < 0 {
				return nil, nil, false
			}
			continue
		}
		hash := divided(r, common).hash()
		for i, other := range hashes {
			if other == hash && slices.Equal(r[1:], kept[i][1:]) {
				kept[i][0] = min(kept[i][0], r[0])
				continue next
			}
		}
		kept, hashes = append(kept, r), append(hashes, hash)
	}
	for i, r := range kept {
		for j, other := range hashes[:i] {
			if other != -hashes[i] {
				continue
			}
			if gap := r[0] + kept[j][0]; gap <= 0 && opposite(r, kept[j]) {
				if gap < 0 {
					return nil, nil, false
				}
				equations = append(equations, slices.Clone(r))
			}
		}
	}
	return kept, equations, true
}

// hash is linear in a row's coefficients, so that opposite rows have opposite ones.
func (r row) hash() (hash int) {
	for _, c := range r[1:] {
		hash = hash*1_000_003 + c
	}
	return hash
}

// entangled drops from tidy rows the bounds of each variable that no row ties to
// another. Those can be met, and in a deep nest they are most of the rows.
func entangled(rows []row) []row {
	tied := make([]bool, len(rows[0]))
	for _, r := range rows {
		if r.only() == 0 {
			for i, c := range r {
				tied[i] = tied[i] || c != 0
			}
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool { column := r.only(); return column > 0 && !tied[column] })
}

// only returns the column of a row's one variable, or 0 if it has several.
func (r row) only() (column int) {
	for i, c := range r[1:] {
		if c != 0 && column > 0 {
			return 0
		} else if c != 0 {
			column = i + 1
		}
	}
	return column
}

// easiest returns the variable whose shadow has the fewest rows, an exact one if there is any.
func easiest(rows []row) (column int, exact bool) {
	fewest := 0
	for i := 1; i < len(rows[0]); i++ {
		lower, upper, steepestLower, steepestUpper := 0, 0, 0, 0
		for _, r := range rows {
			if r[i] > 0 {
				lower, steepestLower = lower+1, max(steepestLower, r[i])
			} else if r[i] < 0 {
				upper, steepestUpper = upper+1, max(steepestUpper, -r[i])
			}
		}
		unit := steepestLower <= 1 || steepestUpper <= 1
		if lower+upper > 0 && (column == 0 || unit && !exact || unit == exact && lower*upper < fewest) {
			column, exact, fewest = i, unit, lower*upper
		}
	}
	return column, exact
}

// shadow shares with its result the rows that do not use the variable.
func shadow(rows []row, column int, dark bool) []row {
	var result []row
	for _, lower := range rows {
		if lower[column] == 0 {
			result = append(result, lower)
		}
		if lower[column] <= 0 {
			continue
		}
		for _, upper := range rows {
			if a, b := lower[column], -upper[column]; a > 0 && b > 0 {
				r := make(row, len(lower))
				for i := range r {
					r[i] = b*lower[i] + a*upper[i]
				}
				if dark {
					r[0] -= (a - 1) * (b - 1)
				}
				result = append(result, r)
			}
		}
	}
	return result
}

func (o *omega) feasibleInexactly(rows []row, column int) bool {
	if thinnest, gap := slab(rows); gap < thinSlab {
		return o.feasibleNear(rows, thinnest, gap)
	}
	if !o.feasible(nil, shadow(cloned(rows), column, false)) {
		return false
	}
	if o.feasible(nil, shadow(cloned(rows), column, true)) {
		return true
	}
	steepest := 0
	for _, r := range rows {
		steepest = max(steepest, -r[column])
	}
	return slices.ContainsFunc(rows, func(lower row) bool {
		a := lower[column]
		return a > 1 && o.feasibleNear(rows, lower, (a*steepest-a-steepest)/steepest)
	})
}

// feasibleNear tries each plane on which a row is at most slack.
func (o *omega) feasibleNear(rows []row, r row, slack int) bool {
	for value := range slack + 1 {
		plane := slices.Clone(r)
		if plane[0] -= value; o.feasible([]row{plane}, cloned(rows)) {
			return true
		}
	}
	return false
}

func cloned(rows []row) []row {
	copies := make([]row, len(rows))
	for i, r := range rows {
		copies[i] = slices.Clone(r)
	}
	return copies
}

// slab returns the row that is nearest to an opposite one, and the most that it can be.
func slab(rows []row) (thinnest row, gap int) {
	gap = math.MaxInt
	for i, r := range rows {
		for _, other := range rows[:i] {
			if r[0]+other[0] < gap && opposite(r, other) {
				thinnest, gap = r, r[0]+other[0]
			}
		}
	}
	return thinnest, gap
}

func opposite(a, b row) bool {
	return slices.EqualFunc(a[1:], b[1:], func(x, y int) bool { return x == -y })
}

func commonFactor(r row) (common int) {
	for _, c := range r[1:] {
		if common = gcd(common, c); common == 1 {
			break
		}
	}
	return common
}

// divided divides a row in place, and rounds its constant down.
func divided(r row, by int) row {
	if by > 1 {
		r[0] = (r[0] - (r[0]%by+by)%by)
		for i := range r {
			r[i] /= by
		}
	}
	return r
}

func abs(n int) int { return max(n, -n) }
