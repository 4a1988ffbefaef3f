package lower_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// opsOf returns the primitives, other than casts, dot products and OpSelect, that a type has.
func opsOf(t ir.DType) []ir.Op {
	return slices.DeleteFunc(ir.ScalarOps(), func(op ir.Op) bool {
		return !op.IsPrimitive() || !op.Takes(t) || !op.IsUniform() && !op.IsComparison()
	})
}

const samples = 1024

// operands returns every pair of corners, and then random values within the op's domain.
func operands(rng *rand.Rand, op ir.Op, t ir.DType) []*ir.Array {
	x, y, z := randomArray(rng, t, samples), randomArray(rng, t, samples), randomArray(rng, t, samples)
	special := corners(t)
	for i := range len(special) * len(special) {
		x.SetBits(i, special[i/len(special)])
		y.SetBits(i, special[i%len(special)])
	}
	for i := range samples {
		switch {
		case (op == ir.OpDiv || op == ir.OpDivU) && !t.IsFloat() && y.Bits(i) == 0:
			y.SetBits(i, 1)
		case op == ir.OpScale:
			reach := 3 * math.Ilogb(t.Float(t.FromFloat(math.Inf(1))-1)) / 2
			x.SetFloat(i, oneOf(rng, 1, -1, 1, -1, math.NaN())*math.Exp2(4*rng.Float64()-2))
			y.SetFloat(i, float64(rng.IntN(2*reach+1)-reach))
		}
	}
	return []*ir.Array{x, y, z}[:op.Arity()]
}

// elementwise adds a kernel that maps arrays to a result of its own.
func (b *builder) elementwise(name string, to ir.DType, arrays []*ir.Array, formula func(...*loop.Value) *loop.Value) {
	out := b.result(to, arrays[0].Len())
	out.Name = fmt.Sprintf("%s in %d lanes", name, b.lanes)
	b.each(out.Len/b.lanes, func(i ir.Affine) {
		var args []*loop.Value
		for _, a := range arrays {
			args = append(args, b.load(b.arg(a), i.Times(b.lanes), 1, nil))
		}
		b.store(out, i.Times(b.lanes), 1, nil, formula(args...))
	})
}

func typeOf(op ir.Op, operand ir.DType) ir.DType {
	if op.IsComparison() {
		return ir.I1
	}
	return operand
}

// someLanes returns the most lanes that fit, and one smaller number.
func someLanes(rng *rand.Rand, most int) []int { return []int{most, max(most>>(1+rng.IntN(4)), 1)} }

func TestPrimitivesMatchTheInterpreter(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		rng := seeded(1)
		for _, elem := range allTypes {
			b := newBuilder(0)
			for _, op := range opsOf(elem) {
				for _, b.lanes = range someLanes(rng, mostLanes(target.ISA, elem)) {
					b.elementwise(fmt.Sprint(op, elem), typeOf(op, elem), operands(rng, op, elem), func(x ...*loop.Value) *loop.Value {
						return b.apply(op, x...)
					})
				}
			}
			agree(t, b, target, true)
		}
	})
}

func TestPrimitivesWithAConstant(t *testing.T) {
	ops := []ir.Op{ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpShl, ir.OpShr, ir.OpShrU}
	onEachISA(t, func(t *testing.T, target ir.Target) {
		for _, elem := range allTypes {
			b, x := newBuilder(mostLanes(target.ISA, elem)), ir.NewArray(elem, 32)
			for i, bits := range corners(elem) {
				x.SetBits(i, bits)
			}
			for _, bits := range corners(elem) {
				add := func(name string, formula func(x, c *loop.Value) *loop.Value) {
					name = fmt.Sprint(name, " of ", elem, " and ", elem.Format(bits))
					b.elementwise(name, elem, []*ir.Array{x}, func(x ...*loop.Value) *loop.Value { return formula(x[0], b.splat(elem, bits)) })
					b.elementwise(name, elem, []*ir.Array{x}, func(x ...*loop.Value) *loop.Value { return formula(b.splat(elem, bits), x[0]) })
				}
				for _, op := range opsOf(elem) {
					if slices.Contains(ops, op) {
						add(op.String(), func(x, c *loop.Value) *loop.Value { return b.apply(op, x, c) })
					} else if op == ir.OpLt || op == ir.OpLe {
						add("lesser", func(x, c *loop.Value) *loop.Value { return b.apply(ir.OpSelect, b.apply(op, x, c), x, c) })
						add("greater", func(x, c *loop.Value) *loop.Value {
							return b.apply(ir.OpSelect, b.apply(ir.OpNot, b.apply(op, x, c)), x, c)
						})
					}
				}
			}
			agree(t, b, target, true)
		}
	})
}

// castable returns random values whose cast is specified.
func castable(rng *rand.Rand, op ir.Op, from, to ir.DType) *ir.Array {
	x := operands(rng, ir.OpNeg, from)[0]
	lo, hi := -math.Exp2(float64(to.Bits()-1)), math.Exp2(float64(to.Bits()-1))
	if op == ir.OpConvertU {
		lo, hi = 0, 2*hi
	}
	for i := range samples {
		for from.IsFloat() && !to.IsFloat() {
			if whole := math.Trunc(x.Float(i)); op == ir.OpBitcast && !math.IsNaN(whole) || lo <= whole && whole < hi {
				break
			}
			x.SetFloat(i, oneOf(rng, 0, lo, lo+(hi-lo)*rng.Float64()))
		}
		if op == ir.OpBitcast && math.IsNaN(x.Float(i)) {
			x.SetBits(i, 0)
		}
	}
	return x
}

func TestCastsMatchTheInterpreter(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		rng := seeded(2)
		for _, from := range allTypes {
			b := newBuilder(0)
			for _, to := range allTypes {
				for _, op := range []ir.Op{ir.OpConvert, ir.OpConvertU, ir.OpBitcast} {
					if op == ir.OpBitcast && from.Bits() != to.Bits() {
						continue
					}
					for _, b.lanes = range someLanes(rng, mostLanes(target.ISA, from, to)) {
						b.elementwise(fmt.Sprint(op, from, to), to, []*ir.Array{castable(rng, op, from, to)}, func(x ...*loop.Value) *loop.Value {
							return b.cast(op, to, x...)
						})
					}
				}
			}
			agree(t, b, target, false)
		}
	})
}

// The product is a tie of the narrow type, and the addend far too small to show in an f32 or f64.
func TestNarrowFMARoundsOnce(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		for _, elem := range []ir.DType{ir.F16, ir.BF16} {
			b := newBuilder(mostLanes(target.ISA, elem))
			x, y, z := ir.NewArray(elem, 64), ir.NewArray(elem, 64), ir.NewArray(elem, 64)
			for i := range 64 {
				x.SetBits(i, elem.FromFloat(1024)+uint64(i/2))
				y.SetFloat(i, 1.5)
				z.SetBits(i, uint64(i%2)<<15|1)
			}
			b.elementwise("fma", elem, []*ir.Array{x, y, z}, func(x ...*loop.Value) *loop.Value { return b.apply(ir.OpFMA, x...) })
			agree(t, b, target, true)
		}
	})
}

// dotOperands returns random words and sums, after the cases that a dot product finds hardest.
func dotOperands(rng *rand.Rand, d *ir.Dot) []*ir.Array {
	words := func() *ir.Array {
		return &ir.Array{Type: ir.I32, Shape: []int{samples}, Data: randomArray(rng, d.Elem, d.Group()*samples).Data}
	}
	x, y, sum := words(), words(), randomArray(rng, d.Sum, samples)
	if d.Elem == ir.BF16 { // These sums fall just short of the least normal number; one rounds up to it.
		for i, b := range []uint64{0x1a00, 0x1980, 0x1a00 << 16, 0x1980 << 16} {
			x.SetBits(i, 0x9a00<<(i/2*16))
			y.SetBits(i, b)
			sum.SetBits(i, 0x00800000)
		}
		return []*ir.Array{x, y, sum}
	}
	ones, sign := math.MaxUint32/d.Elem.FromInt(-1), uint64(1)<<(d.Elem.Bits()-1)
	ends := []uint64{sign * ones, (sign - 1) * ones, math.MaxUint32} // where an instruction that saturates would show it
	for i := range 27 {
		x.SetBits(i, ends[i%3])
		y.SetBits(i, ends[i/3%3])
		sum.SetBits(i, []uint64{0, math.MaxInt32, math.MaxInt32 + 1}[i/9])
	}
	return []*ir.Array{x, y, sum}
}

func TestDotProducts(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		b := newBuilder(0)
		for _, op := range ir.Dots() {
			arrays := dotOperands(seeded(9), op.Info().Dot)
			for _, b.lanes = range []int{1, mostLanes(target.ISA)} {
				b.elementwise(op.String(), arrays[2].Type, arrays, func(x ...*loop.Value) *loop.Value { return b.apply(op, x...) })
			}
		}
		agree(t, b, target, true)
		target.BF16, target.VNNI = false, false
		agree(t, b, target, true)
	})
}

func TestIntegerDivisionNeverTraps(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		for _, elem := range []ir.DType{ir.I1, ir.I8, ir.I16, ir.I32, ir.I64} {
			b := newBuilder(mostLanes(target.ISA, elem))
			for _, op := range []ir.Op{ir.OpDiv, ir.OpDivU} {
				b.elementwise(op.String(), elem, operands(seeded(3), ir.OpSub, elem), func(x ...*loop.Value) *loop.Value {
					zero := b.splat(elem, 0)
					return b.apply(ir.OpSelect, b.apply(ir.OpEq, x[1], zero), zero, b.apply(op, x...))
				})
			}
			agree(t, b, target, true)
		}
	})
}

// picks returns the shuffles of reductions and transposes, and some random ones.
func picks(rng *rand.Rand, lanes int) (all [][]int) {
	add := func(from func(lane int) int) {
		pick := make([]int, lanes)
		for lane := range pick {
			pick[lane] = from(lane)
		}
		all = append(all, pick)
	}
	for s := 1; s < lanes; s *= 2 {
		add(func(i int) int { return i ^ s })
		add(func(i int) int { return i&^s + i&s/s*lanes })
		add(func(i int) int { return i | s + i&s/s*lanes })
		add(func(i int) int { return i | s + ^i&s/s*lanes })
		add(func(i int) int { return i&^(2*s-1) + i%(2*s)/2 + i%2*lanes })
		add(func(i int) int { return i&^(2*s-1) + i%(2*s)/2 + s + i%2*lanes })
	}
	for range 8 {
		add(func(int) int { return rng.IntN(2 * lanes) })
		add(func(int) int { return rng.IntN(lanes) })
		add(func(i int) int { return i + rng.IntN(2)*lanes })
	}
	return all
}

func TestShuffles(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		rng := seeded(4)
		for _, elem := range []ir.DType{ir.I1, ir.I16, ir.F32, ir.I64} {
			b := newBuilder(0)
			for b.lanes = 1; b.lanes <= mostLanes(target.ISA, elem); b.lanes *= 2 {
				for _, pick := range picks(rng, b.lanes) {
					sources := []*ir.Array{randomArray(rng, elem, 64), randomArray(rng, elem, 64)}
					b.elementwise(fmt.Sprint(pick), elem, sources, func(x ...*loop.Value) *loop.Value { return b.shuffle(pick, x...) })
				}
			}
			agree(t, b, target, true)
		}
	})
}
