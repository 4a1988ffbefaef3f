package window

// Toom-Cook multiplies two polynomials by evaluating them at n points,
// multiplying the values, and interpolating. Its transpose computes m outputs of
// a window of r weights from n = m + r - 1 inputs with n products:
//
//	y = Aᵀ ((G g) ⊙ (Bᵀ d))
//
// Let M(x) be the product of x - p over the finite points. For a point p, the
// row of Bᵀ is the coefficients of L(x) = M(x)/(x - p), the row of G is
// (1, p, p², …)/L(p), and the column of Aᵀ is (1, p, p², …). The last point is
// infinity, for which L is M and the powers are (0, …, 0, 1).
//
// The finite points are 0 and pairs ±p, whose rows differ only in the sign of
// their odd part, and so share most of their arithmetic.

import (
	"math"
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// pairs lists the positive points for each n. They are powers of two, so that Bᵀ
// and Aᵀ are exact in floats, and come with their reciprocals, which keeps the
// growth low: 7.3 for m = 4 and r = 3, against 16 with the points ±1 and ±2.
var pairs = map[int][]float64{4: {1}, 6: {0.5, 2}, 8: {0.5, 1, 2}}

// A toom is the three matrices for one dimension, with a row for each point:
// zero, each p and then its -p, and infinity.
type toom struct {
	data, filter, result [][]float64 // Bᵀ, G and A
}

func newToom(m, r int) *toom {
	points := []*big.Rat{new(big.Rat)}
	for _, p := range pairs[m+r-1] {
		points = append(points, new(big.Rat).SetFloat64(p), new(big.Rat).SetFloat64(-p))
	}
	t, one := &toom{}, big.NewRat(1, 1)
	for i, p := range points {
		others, atPoint := slices.Delete(slices.Clone(points), i, i+1), big.NewRat(1, 1)
		for _, q := range others {
			atPoint.Mul(atPoint, new(big.Rat).Sub(p, q))
		}
		t.data = append(t.data, append(withRoots(others), 0))
		t.filter = append(t.filter, powers(atPoint.Inv(atPoint), p, r))
		t.result = append(t.result, powers(one, p, m))
	}
	t.data = append(t.data, withRoots(points))
	t.filter = append(t.filter, append(make([]float64, r-1), 1))
	t.result = append(t.result, append(make([]float64, m-1), 1))
	return t
}

// withRoots returns the coefficients of the monic polynomial with these roots, the constant first.
func withRoots(roots []*big.Rat) []float64 {
	x, product := ir.Param(ir.F64, 0), ring.Int(1)
	for _, root := range roots {
		product = product.Mul(ring.Atom(x).Sub(ring.Constant(root)))
	}
	row := make([]float64, len(roots)+1)
	for _, m := range product {
		row[m.Exponent(x)], _ = m.Coef.Float64()
	}
	return row
}

// powers returns first, first·p, first·p² and so on.
func powers(first, p *big.Rat, n int) []float64 {
	row, c := make([]float64, n), new(big.Rat).Set(first)
	for i := range row {
		row[i], _ = c.Float64()
		c.Mul(c, p)
	}
	return row
}

// growth bounds the magnitudes that meet in one output, as a multiple of the
// window's length times the largest input times the largest weight.
func (t *toom) growth() (most float64) {
	for a := range t.result[0] {
		total := 0.0
		for point, column := range t.result {
			total += math.Abs(column[a]) * norm(t.data[point]) * norm(t.filter[point])
		}
		most = max(most, total)
	}
	return most / float64(len(t.filter[0]))
}

func norm(row []float64) (total float64) {
	for _, c := range row {
		total += math.Abs(c)
	}
	return total
}

// roundings bounds how often a product of an input and a weight is rounded in
// the three transforms. A row rounds once for each term at most, and the
// coefficients of G are rounded themselves.
func (t *toom) roundings() float64 { return float64(2*len(t.data) + len(t.filter[0]) + 2) }

func (t *toom) ofData(xs []*ir.Expr) []*ir.Expr   { return evaluate(t.data, xs) }
func (t *toom) ofFilter(xs []*ir.Expr) []*ir.Expr { return evaluate(t.filter, xs) }

// evaluate multiplies by a matrix. The odd part of a row is scaled to end in 1,
// which makes it the same expression for p and -p.
func evaluate(matrix [][]float64, xs []*ir.Expr) (ys []*ir.Expr) {
	for _, row := range matrix {
		var parts [2][]term
		for i, c := range row {
			if c != 0 {
				parts[i%2] = append(parts[i%2], term{c, xs[i]})
			}
		}
		even, odd := parts[0], parts[1]
		if len(even) == 0 || len(odd) == 0 {
			ys = append(ys, total(append(even, odd...)))
			continue
		}
		scale := odd[len(odd)-1].coef
		for i := range odd {
			odd[i].coef /= scale
		}
		ys = append(ys, total([]term{{1, total(even)}, {scale, total(odd)}}))
	}
	return ys
}

// ofProducts multiplies by Aᵀ. Even rows need only the sum of the values at p
// and -p, and odd rows only their difference.
func (t *toom) ofProducts(xs []*ir.Expr) (ys []*ir.Expr) {
	last := len(xs) - 1
	for a := range t.result[0] {
		terms := []term{{t.result[0][a], xs[0]}, {t.result[last][a], xs[last]}}
		for p := 1; p < last; p += 2 {
			pair := total([]term{{1, xs[p]}, {t.result[p+1][a] / t.result[p][a], xs[p+1]}})
			terms = append(terms, term{t.result[p][a], pair})
		}
		ys = append(ys, total(slices.DeleteFunc(terms, func(x term) bool { return x.coef == 0 })))
	}
	return ys
}

// A term is a multiple of a value.
type term struct {
	coef  float64
	value *ir.Expr
}

// total adds up terms, starting from one that needs no product if there is one.
func total(terms []term) *ir.Expr {
	first := max(slices.IndexFunc(terms, func(x term) bool { return x.coef == 1 }), 0)
	sum := terms[first].value
	if c := terms[first].coef; c != 1 {
		sum = ir.Apply(ir.OpMul, sum, ir.Number(sum.Type, c))
	}
	for i, x := range terms {
		switch {
		case i == first:
		case x.coef == 1:
			sum = ir.Apply(ir.OpAdd, sum, x.value)
		case x.coef == -1:
			sum = ir.Apply(ir.OpSub, sum, x.value)
		default:
			sum = ir.Apply(ir.OpFMA, x.value, ir.Number(sum.Type, x.coef), sum)
		}
	}
	return sum
}
