package lower_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// maskKinds build a mask that is true in lanes [lo, hi). They are given an index that is 0 at run time.
var maskKinds = map[string]func(b *builder, zero ir.Affine, lo, hi int) *loop.Value{
	"constant": func(b *builder, _ ir.Affine, lo, hi int) *loop.Value {
		return b.apply(ir.OpAnd, b.apply(ir.OpNot, b.prefix(ir.Fixed(lo))), b.prefix(ir.Fixed(hi)))
	},
	"prefix": func(b *builder, zero ir.Affine, lo, hi int) *loop.Value {
		if lo == 0 && hi == b.lanes {
			return b.prefix(zero.Plus(1 << 40))
		}
		return b.apply(ir.OpAnd, b.apply(ir.OpNot, b.prefix(zero.Plus(lo))), b.prefix(zero.Plus(hi)))
	},
	"negated": func(b *builder, zero ir.Affine, lo, hi int) *loop.Value {
		elem := ir.I32
		if b.lanes <= 4 {
			elem = ir.I64
		}
		// This is true again in the lanes of the register that the type does not have.
		lane := b.apply(ir.OpAnd, b.ramp(elem, zero.Plus(-lo), 1), b.number(elem, float64(b.lanes-1)))
		return b.apply(ir.OpNot, b.apply(ir.OpLeU, b.number(elem, float64(hi-lo)), lane))
	},
}

// accessKernel adds a load, a gather and a store whose active lanes, [lo, hi), span their buffers exactly.
func (b *builder) accessKernel(rng *rand.Rand, elem ir.DType, stride, lo, hi int, kind string, gathers bool) {
	first, size := min(lo*stride, (hi-1)*stride), max(stride, -stride)*(hi-lo-1)+1
	if lo == hi {
		size = 0
	}
	in, out, whole := b.arg(randomArray(rng, elem, size)), b.result(elem, size), b.result(elem, 2*b.lanes)
	out.Name = fmt.Sprintf("%sx%d by %d with %s mask %d..%d", elem, b.lanes, stride, kind, lo, hi)
	whole.Name = "load of " + out.Name
	b.each(2, func(i ir.Affine) {
		mask, at := maskKinds[kind](b, i.Mod(3).Sub(i), lo, hi), ir.Fixed(-first)
		x := b.load(in, at, stride, mask)
		b.store(whole, ir.Fixed(0), 1, nil, x)
		b.store(out, at, stride, mask, x)
		if gathers {
			b.store(whole, ir.Fixed(b.lanes), 1, nil, b.gather(in, at.Plus(5), b.ramp(ir.I64, ir.Fixed(-5), stride), mask))
		}
	})
}

func TestAccessesTouchOnlyActiveLanes(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		rng := seeded(5)
		for _, elem := range allTypes {
			t.Run(elem.String(), func(t *testing.T) {
				b := newBuilder(0)
				for b.lanes = 1; b.lanes <= mostLanes(target.ISA, elem); b.lanes *= 2 {
					if testing.Short() && b.lanes != 2 && b.lanes != mostLanes(target.ISA, elem) {
						continue
					}
					for _, stride := range []int{0, 1, 1, 1, 2, -1, -2, 3, 4, -4, -37} {
						lo := rng.IntN(b.lanes)
						for _, active := range [][2]int{{0, b.lanes}, {0, lo}, {lo, lo + 1 + rng.IntN(b.lanes-lo)}} {
							for _, kind := range []string{"constant", oneOf(rng, "prefix", "negated")} {
								b.accessKernel(rng, elem, stride, active[0], active[1], kind, b.lanes <= mostLanes(target.ISA, ir.I64))
							}
						}
					}
				}
				agree(t, b, target, false)
				agree(t, b, target, true)
			})
		}
	})
}

func TestIndexArithmetic(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		b := newBuilder(1)
		data := b.arg(randomArray(seeded(6), ir.I64, 40))
		for _, start := range []int{-20, 1<<31 - 45, 1<<31 - 20, -1 << 31, 1 << 45, -1 << 45} {
			for _, n := range []int{2, 3, 7, 64, 641, 1<<31 - 1, 1 << 33, 1<<33 + 1} {
				out, tests := b.result(ir.I64, 4*40), b.result(ir.I1, 2*40)
				b.fold(ir.Fixed(start), ir.Fixed(start+40), nil, func(i ir.Affine, _ []*loop.Value) []*loop.Value {
					at := i.Plus(-start)
					b.store(out, at.Times(4), 1, nil, b.ramp(ir.I64, i.FloorDiv(n), 0))
					b.store(out, at.Times(4).Plus(1), 1, nil, b.ramp(ir.I64, i.Times(-1).Mod(n), 0))
					b.store(out, at.Times(4).Plus(2), 1, nil, b.ramp(ir.I64, at.Times(n), 0))
					b.store(out, at.Times(4).Plus(3), 1, nil, b.load(data, at, 1, nil))
					b.store(tests, at, 1, nil, b.prefix(at.Plus(-20).Times(n)))
					late := &loop.If{Conds: []ir.Affine{i.Plus(-start - 20)}}
					b.add(late)
					b.within(&late.Then, func() { b.store(tests, at.Plus(40), 1, nil, b.splat(ir.I1, 0)) })
					return nil
				})
			}
		}
		agree(t, b, target, true)
	})
}

// Two buffers of an arena may overlap, so a load from one cannot wait past a store to the other.
func TestLoadsStayAboveStoresToTheSameBytes(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		b := newBuilder(8)
		b.PrivateBytes = 128
		early, late, out := b.buffer(loop.Private, ir.I32, 32, 0), b.buffer(loop.Private, ir.I32, 8, 64), b.result(ir.I32, 8)
		b.kernel(func() {
			b.store(early, ir.Fixed(16), 1, nil, b.number(ir.I32, 1))
			x := b.load(early, ir.Fixed(16), 1, nil)
			b.store(late, ir.Fixed(0), 1, nil, b.number(ir.I32, 10))
			b.store(out, ir.Fixed(0), 1, nil, b.apply(ir.OpSub, b.load(late, ir.Fixed(0), 1, nil), x))
		})
		agree(t, b, target, true)
	})
}

// A streaming store faults at an address that is not aligned.
func TestStreamingFollowsAlignment(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		b := newBuilder(mostLanes(target.ISA))
		b.streaming, b.SharedBytes = true, 4096
		in, shared := b.arg(randomArray(seeded(8), ir.F32, 256)), b.buffer(loop.Shared, ir.F32, 512, 64)
		for _, start := range []int{0, 3, b.lanes} {
			for _, step := range []int{b.lanes, b.lanes + b.lanes/2} {
				out := b.result(ir.F32, start+7*step+b.lanes)
				for _, copying := range [][2]*loop.Buffer{{in, shared}, {shared, out}} {
					b.each(8, func(i ir.Affine) {
						at := i.Times(step).Plus(start)
						b.store(copying[1], at, 1, nil, b.load(copying[0], at, 1, nil))
					}).Parallel = true
				}
			}
		}
		agree(t, b, target, false)
		agree(t, b, target, true)
		if code := b.explain(shared, target); strings.Count(code, "vmovntps") != 5 || strings.Count(code, "sfence") != 5 {
			t.Errorf("all but one kernel should stream:\n%s", code)
		}
	})
}
