package proof

import (
	"math/big"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/ring"
)

// An atom is a variable, or a function of values.
type atom struct {
	op   ir.Op
	args []value
	sign int // if it is known and not 0
}

// opaque returns the atom for op(args).
func (b *branch) opaque(op ir.Op, args ...value) value {
	id, _ := b.atom(op, args...)
	return of(atomTo(id, 1))
}

func (b *branch) atom(op ir.Op, args ...value) (id int, isNew bool) {
	if id := slices.IndexFunc(b.atoms, func(a atom) bool { return a.op == op && slices.EqualFunc(a.args, args, b.identical) }); id >= 0 {
		return id, false
	}
	b.atoms = append(b.atoms, atom{op: op, args: args})
	return len(b.atoms) - 1, true
}

// confine records that an atom is between -limit and limit.
func (b *branch) confine(id, limit int, strict bool) {
	b.bounds = append(b.bounds, bound{ring.Int(limit).Add(atomTo(id, 1)), strict}, bound{ring.Int(limit).Sub(atomTo(id, 1)), strict})
}

// function applies a core function of floats, other than a ring operation.
func (b *branch) function(op ir.Op, x, y value) value {
	switch op {
	case ir.OpDiv:
		return b.div(x, y)
	case ir.OpPow, ir.OpPowI:
		return b.pow(x, y)
	case ir.OpSin:
		_, sine := b.rotation(x)
		return sine
	case ir.OpCos:
		cosine, _ := b.rotation(x)
		return cosine
	case ir.OpFloor:
		floor := b.opaque(op, x)
		b.require(b.compare(floor, x) <= 0 && b.compare(b.add(floor, of(ring.Int(1))), x) > 0)
		return floor
	case ir.OpExp:
		return b.increasing(op, sample{x, b.exp(x)})
	case ir.OpLog:
		return b.increasing(op, sample{x, b.log(x)})
	case ir.OpSqrt:
		return b.increasing(op, sample{x, b.sqrt(x)})
	case ir.OpErf, ir.OpAtan:
		return b.increasing(op, sample{x, b.sigmoid(op, x)})
	default:
		return b.giveUp()
	}
}

// A sample is a point of a function's graph.
type sample struct{ at, is value }

// anchors gives one point of each strictly increasing function.
var anchors = map[ir.Op][2]int{ir.OpExp: {0, 1}, ir.OpLog: {1, 0}, ir.OpSqrt: {0, 0}, ir.OpErf: {0, 0}, ir.OpAtan: {0, 0}}

// inverses pairs the functions whose graphs mirror each other.
var inverses = map[ir.Op]ir.Op{ir.OpExp: ir.OpLog, ir.OpLog: ir.OpExp}

// increasing orders a value of a strictly increasing function among its earlier ones, and returns it.
func (b *branch) increasing(op ir.Op, s sample) value {
	if s.is.undefined || !b.monotone && s.at.number() == nil {
		return s.is
	}
	anchor := sample{of(ring.Int(anchors[op][0])), of(ring.Int(anchors[op][1]))}
	for _, other := range append([]sample{anchor}, b.samples[op]...) {
		b.require(b.compare(s.at, other.at) == b.compare(s.is, other.is))
	}
	if inverse, ok := inverses[op]; ok {
		for _, other := range b.samples[inverse] {
			b.require(b.compare(s.at, other.is) == b.compare(s.is, other.at))
		}
	}
	b.samples[op] = append(b.samples[op], s)
	return s.is
}

// largestMultiple bounds the whole numbers that are written out as repeated products.
// A larger one stays inside its atom, as exp(100a) does.
const largestMultiple = 64

// multiples writes x as a sum of small whole multiples of other values.
func multiples(x value, each func(count int, unit value)) {
	for _, t := range sorted(x.num) {
		count := t.Coef.Sign()
		if n := t.Coef.Num(); n.CmpAbs(big.NewInt(largestMultiple)) <= 0 {
			count = int(n.Int64())
		}
		t.Coef = new(big.Rat).Quo(t.Coef, big.NewRat(int64(count), 1))
		each(count, value{num: ring.Poly{t}, den: x.den})
	}
}

func (b *branch) exp(x value) value {
	product := of(ring.Int(1))
	multiples(x, func(count int, unit value) {
		if id, ok := lone(unit.num[0]); ok && b.atoms[id].op == ir.OpLog && b.identical(unit, of(atomTo(id, 1))) {
			product = b.mul(product, b.power(b.atoms[id].args[0], count))
			return
		}
		id, isNew := b.atom(ir.OpExp, unit)
		if b.atoms[id].sign = 1; isNew {
			b.bounds = append(b.bounds, bound{atomTo(id, 1), true})
		}
		product = b.mul(product, of(atomTo(id, count)))
	})
	return product
}

func (b *branch) log(x value) value {
	if b.signOf(x) <= 0 {
		return value{undefined: true}
	}
	return b.sub(b.logOfSize(x.num), b.logOfSize(x.den))
}

// logOfSize returns log |p|, for a p that is not zero.
func (b *branch) logOfSize(p ring.Poly) value {
	if len(p) == 0 || !b.spend(len(p)*len(p)) {
		return of(nil)
	}
	plain := func(p ring.Poly) value {
		if p = p.Mul(ring.Int(b.sign(p))); p.Equal(ring.Int(1)) {
			return of(nil)
		}
		return b.opaque(ir.OpLog, of(p))
	}
	common, rest := content(p)
	above, below := new(big.Rat).SetInt(common.Coef.Num()), new(big.Rat).SetInt(common.Coef.Denom())
	sum := b.add(plain(rest), b.sub(plain(ring.Constant(above)), plain(ring.Constant(below))))
	for _, f := range common.Product {
		var log value
		switch a := b.atoms[atomOf(f)]; a.op {
		case ir.OpExp:
			log = a.args[0]
		case ir.OpSqrt:
			log = b.mul(b.logOfSize(a.args[0].num), of(ring.Constant(big.NewRat(1, 2))))
		default:
			log = plain(atomTo(atomOf(f), 1))
		}
		sum = b.add(sum, b.mul(log, of(ring.Int(f.Exp))))
	}
	return sum
}

// sqrt takes the root of num * den, over |den|, so that an atom's square is a polynomial.
func (b *branch) sqrt(x value) value {
	switch b.signOf(x) {
	case -1:
		return value{undefined: true}
	case 0:
		return of(nil)
	}
	square := b.product(x.num, x.den)
	id, isNew := b.atom(ir.OpSqrt, of(square))
	if b.atoms[id].sign = 1; isNew {
		b.bounds, b.rules = append(b.bounds, bound{atomTo(id, 1), true}), append(b.rules, rule{symbol(id), 2, square})
	}
	return b.div(of(atomTo(id, 1)), of(x.den.Mul(ring.Int(b.sign(x.den)))))
}

func (b *branch) pow(x, y value) value {
	if n := y.number(); n != nil && n.IsInt() && n.Num().CmpAbs(big.NewInt(largestMultiple)) <= 0 {
		return b.power(x, int(n.Num().Int64()))
	}
	switch base := b.signOf(x); {
	case base > 0:
		return b.exp(b.mul(y, b.log(x)))
	case base == 0 && b.signOf(y) > 0:
		return of(nil)
	}
	return b.giveUp()
}

func (b *branch) power(x value, n int) value {
	product := of(ring.Int(1))
	for range max(n, -n) {
		product = b.mul(product, x)
	}
	if n < 0 {
		return b.div(of(ring.Int(1)), product)
	}
	return product
}

// rotation returns the cosine and sine of x, by adding up its angles.
func (b *branch) rotation(x value) (cosine, sine value) {
	cosine, sine = of(ring.Int(1)), of(nil)
	multiples(x, func(count int, unit value) {
		cosID, isNew := b.atom(ir.OpCos, unit)
		sinID, _ := b.atom(ir.OpSin, unit)
		if isNew {
			b.rules = append(b.rules, rule{symbol(sinID), 2, ring.Int(1).Sub(atomTo(cosID, 2))})
			b.confine(cosID, 1, false)
			b.confine(sinID, 1, false)
		}
		c, s := of(atomTo(cosID, 1)), of(atomTo(sinID, 1))
		if count < 0 {
			count, s = -count, b.neg(s)
		}
		for range count {
			cosine, sine = b.sub(b.mul(cosine, c), b.mul(sine, s)), b.add(b.mul(sine, c), b.mul(cosine, s))
		}
	})
	return cosine, sine
}

// sigmoid applies erf or atan, which are odd and bounded.
func (b *branch) sigmoid(op ir.Op, x value) value {
	if len(x.num) == 0 {
		return x
	}
	sign := of(ring.Int(sorted(x.num)[0].Coef.Sign()))
	id, isNew := b.atom(op, b.mul(x, sign))
	if isNew {
		// 2 is the least whole number over π/2.
		b.confine(id, map[ir.Op]int{ir.OpErf: 1, ir.OpAtan: 2}[op], true)
	}
	return b.mul(of(atomTo(id, 1)), sign)
}
