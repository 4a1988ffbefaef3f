package lower_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
)

// product adds c = a*b in register tiles of some rows and vectors, with b in panels.
// It is computed that many times over.
func (b *builder) product(rows, vectors, m, n, k, times int) {
	rng, width := seeded(7), vectors*b.lanes
	operand := func(n int) *loop.Buffer {
		a := ir.NewArray(ir.F32, n)
		for i := range n {
			a.SetFloat(i, rng.Float64())
		}
		return b.arg(a)
	}
	left, right, out := operand(m*k), operand(k*n), b.result(ir.F32, m*n)
	tile := func(i, j ir.Affine) {
		zero := b.number(ir.F32, 0)
		sums := b.fold(ir.Fixed(0), ir.Fixed(k), slices.Repeat([]*loop.Value{zero}, rows*vectors), func(p ir.Affine, sums []*loop.Value) (next []*loop.Value) {
			columns := make([]*loop.Value, vectors)
			for r := range rows {
				x := b.load(left, i.Times(rows*k).Add(p).Plus(r*k), 0, nil)
				for v := range columns {
					if r == 0 {
						columns[v] = b.load(right, j.Times(width*k).Add(p.Times(width)).Plus(v*b.lanes), 1, nil)
					}
					next = append(next, b.apply(ir.OpFMA, x, columns[v], sums[len(next)]))
				}
			}
			return next
		})
		for at, sum := range sums {
			b.store(out, i.Times(rows*n).Add(j.Times(width)).Plus(at/vectors*n+at%vectors*b.lanes), 1, nil, sum)
		}
	}
	b.each(times, func(ir.Affine) {
		b.each(n/width, func(j ir.Affine) { b.each(m/rows, func(i ir.Affine) { tile(i, j) }) })
	})
}

// innermost counts the mnemonics of the first innermost loop, with "stack" for each use of the frame.
func innermost(t *testing.T, b *builder, isa ir.ISA) (counts map[string]int, text string) {
	t.Helper()
	listing, err := lower.Listing(b.Program, ir.Target{ISA: isa})
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ = strings.Cut(listing, ".balign 32\n")
	text, _, _ = strings.Cut(text, "jne")
	counts = map[string]int{}
	for line := range strings.Lines(text) {
		if strings.Contains(line, "rsp") {
			counts["stack"]++
		}
		if name := strings.Fields(line + " :")[0]; !strings.HasSuffix(name, ":") {
			counts[name]++
		}
	}
	return counts, text
}

func TestTilesKeepTheirAccumulatorsInPlace(t *testing.T) {
	for _, c := range []struct {
		isa                       ir.ISA
		rows, vectors, broadcasts int
	}{{ir.AVX512, 6, 4, 6}, {ir.AVX512, 14, 2, 14}, {ir.AVX512, 9, 3, 9}, {ir.AVX512, 28, 1, 0}, {ir.AVX2, 6, 2, 6}, {ir.AVX2, 4, 3, 4}} {
		b := newBuilder(mostLanes(c.isa))
		b.product(c.rows, c.vectors, 2*c.rows, 2*c.vectors*b.lanes, 5, 2)
		want := map[string]int{"vfmadd231ps": c.rows * c.vectors, "vmovups": c.vectors, "vbroadcastss": c.broadcasts, "add": 3}
		maps.DeleteFunc(want, func(_ string, n int) bool { return n == 0 })
		if got, text := innermost(t, b, c.isa); !maps.Equal(got, want) {
			t.Errorf("%+v: got %v, want %v\n%s", c, got, want, text)
		}
		if c.isa.Runs() {
			agree(t, b, targetFor(t, c.isa), true)
		}
	}
}

// Each case folds a loaded x into an accumulator, and lists the vector instructions of the loop.
func TestPatterns(t *testing.T) {
	type operands struct {
		*builder
		acc, x, outside *loop.Value
		data            *loop.Buffer
		i               ir.Affine
	}
	for name, c := range map[string]struct {
		step         func(o operands) *loop.Value
		avx2, avx512 string
	}{
		"a load is an operand": {
			func(o operands) *loop.Value { return o.apply(ir.OpAdd, o.x, o.acc) },
			"vaddps", "vaddps",
		},
		"a negation joins an FMA": {
			func(o operands) *loop.Value { return o.apply(ir.OpFMA, o.apply(ir.OpNeg, o.x), o.outside, o.acc) },
			"vfnmadd231ps", "vfnmadd231ps",
		},
		"Horner's rule overwrites the product": {
			func(o operands) *loop.Value { return o.apply(ir.OpFMA, o.acc, o.outside, o.x) },
			"vfmadd213ps", "vfmadd213ps",
		},
		"a select is an extremum": {
			func(o operands) *loop.Value {
				return o.apply(ir.OpSelect, o.apply(ir.OpLt, o.acc, o.x), o.acc, o.x)
			},
			"vminps", "vminps",
		},
		"a maximum stays in its register": {
			func(o operands) *loop.Value { return o.apply(ir.OpMax, o.acc, o.x) },
			"vmovups vmaxps vmaxps vxorps vorps vsubps", "vmovups vmaxps vmaxps vpternlogd",
		},
		"a select merges, and a not is free": {
			func(o operands) *loop.Value {
				small := o.apply(ir.OpNot, o.apply(ir.OpLt, o.outside, o.x))
				return o.apply(ir.OpSelect, small, o.apply(ir.OpMul, o.acc, o.outside), o.acc)
			},
			"vcmpps vmulps vblendvps", "vcmpps vmulps",
		},
		"an invariant mask is turned round to merge": {
			func(o operands) *loop.Value {
				return o.apply(ir.OpSelect, o.apply(ir.OpEq, o.outside, o.outside), o.acc, o.apply(ir.OpAdd, o.acc, o.x))
			},
			"vaddps vblendvps", "vaddps",
		},
		"stride 2": {
			func(o operands) *loop.Value {
				return o.apply(ir.OpAdd, o.acc, o.load(o.data, o.i.Times(o.lanes), 2, nil))
			},
			"vmovups vblendps vpermps vaddps", "vmovups vpermt2ps vaddps",
		},
		"a short prefix is a narrow load": {
			func(o operands) *loop.Value {
				return o.apply(ir.OpAdd, o.acc, o.load(o.data, o.i.Times(o.lanes), 1, o.prefix(ir.Fixed(2))))
			},
			"vmovsd vaddps", "vmovsd vaddps",
		},
	} {
		for isa, mnemonics := range map[ir.ISA]string{ir.AVX2: c.avx2, ir.AVX512: c.avx512} {
			b := newBuilder(mostLanes(isa))
			data, out := b.arg(ir.NewArray(ir.F32, 1024)), b.result(ir.F32, 1024)
			b.kernel(func() {
				// These only pass through the loop, and are too many for the registers.
				var bystanders []*loop.Value
				for i := range 40 {
					bystanders = append(bystanders, b.load(data, ir.Fixed(i), 1, nil))
				}
				sum := b.fold(ir.Fixed(0), ir.Fixed(9), bystanders[:1], func(i ir.Affine, acc []*loop.Value) []*loop.Value {
					return []*loop.Value{c.step(operands{b, acc[0], b.load(data, i.Times(b.lanes), 1, nil), bystanders[1], data, i})}
				})
				for i, v := range append(bystanders, sum...) {
					b.store(out, ir.Fixed(i), 1, nil, v)
				}
			})
			want := map[string]int{"add": 2}
			for mnemonic := range strings.FieldsSeq(mnemonics) {
				want[mnemonic]++
			}
			if got, text := innermost(t, b, isa); !maps.Equal(got, want) {
				t.Errorf("%s, with %s: want %s\n%s", name, isa, mnemonics, text)
			}
		}
	}
}

func TestLoadsWaitUntilTheyAreNeeded(t *testing.T) {
	const vectors = 64
	b := newBuilder(8)
	b.SharedBytes = 8 * vectors * b.lanes
	from, to := b.buffer(loop.Shared, ir.F32, vectors*b.lanes, 0), b.buffer(loop.Shared, ir.F32, vectors*b.lanes, b.SharedBytes/2)
	b.each(2, func(ir.Affine) {
		var all []*loop.Value
		for i := range vectors {
			all = append(all, b.load(from, ir.Fixed(i*b.lanes), 1, nil))
		}
		for i, x := range all {
			b.store(to, ir.Fixed(i*b.lanes), 1, nil, x)
		}
	})
	if got, text := innermost(t, b, ir.AVX2); !maps.Equal(got, map[string]int{"vmovups": 2 * vectors, "add": 1}) {
		t.Errorf("got %v\n%s", got, text)
	}
}

func TestAQuotientAndItsRemainderShareOneMultiplication(t *testing.T) {
	b := newBuilder(8)
	data := b.arg(ir.NewArray(ir.F32, 1))
	b.each(1000, func(i ir.Affine) {
		b.add(&loop.Prefetch{Buffer: data, Offset: i.FloorDiv(7).Times(500).Add(i.Mod(7).Times(16))})
	})
	if got, text := innermost(t, b, ir.AVX2); got["imul"] != 1 || got["sar"] != 1 {
		t.Errorf("got %v\n%s", got, text)
	}
}

func TestConstantsAreNeverSpilled(t *testing.T) {
	for _, isa := range []ir.ISA{ir.AVX2, ir.AVX512} {
		const degree = 50
		b := newBuilder(mostLanes(isa))
		b.elementwise("polynomial", ir.F32, []*ir.Array{ir.NewArray(ir.F32, 64)}, func(x ...*loop.Value) *loop.Value {
			p := b.apply(ir.OpMul, x[0], x[0])
			for i := range degree {
				p = b.apply(ir.OpFMA, p, x[0], b.number(ir.F32, float64(i+1)))
			}
			return p
		})
		want := map[string]int{"vmovups": 2, "vmulps": 1, "vfmadd213ps": degree, "add": 3}
		if got, text := innermost(t, b, isa); !maps.Equal(got, want) {
			t.Errorf("with %s: got %v, want %v\n%s", isa, got, want, text)
		}
	}
}

func BenchmarkTile(bench *testing.B) {
	for isa, vectors := range map[ir.ISA]int{ir.AVX2: 2, ir.AVX512: 4} {
		bench.Run(string(isa), func(bench *testing.B) {
			const m, k, times = 24, 96, 1000
			b, target := newBuilder(mostLanes(isa)), targetFor(bench, isa)
			target.Threads = 1
			peak, err := lower.Peak(target)
			if err != nil {
				bench.Fatal(err)
			}
			b.product(6, vectors, m, vectors*b.lanes, k, times)
			e := compile(bench, b.Program, target)
			args, results := b.buffers()
			for bench.Loop() {
				if err := e.Call(bench.Context(), args, results); err != nil {
					bench.Fatal(err)
				}
			}
			rate := float64(2*m*vectors*b.lanes*k*times*bench.N) / float64(bench.Elapsed())
			bench.ReportMetric(rate, "GFLOP/s")
			bench.ReportMetric(100*rate/peak.GFLOPS, "%peak")
		})
	}
}

// BenchmarkCompile compiles about 100,000 statements, in many kernels and in one.
func BenchmarkCompile(bench *testing.B) {
	for _, kernels := range []int{100, 1} {
		bench.Run(fmt.Sprint(kernels), func(bench *testing.B) {
			target := ir.Host()
			b := newBuilder(mostLanes(target.ISA))
			for range kernels {
				b.kernel(func() {
					for range 1600 / kernels {
						b.product(6, 4, 12, 8*b.lanes, 2, 2)
					}
				})
			}
			bench.ReportAllocs()
			for bench.Loop() {
				e, err := lower.Compile(b.Program, target)
				if err != nil {
					bench.Skip(err)
				}
				e.Close()
			}
			bench.ReportMetric(float64(len(slices.Collect(b.Body.All))), "statements")
		})
	}
}

// BenchmarkParallelLoop times a parallel loop with next to nothing in it.
func BenchmarkParallelLoop(bench *testing.B) {
	b := newBuilder(8)
	out := b.result(ir.F32, 1024)
	b.each(8, func(i ir.Affine) { b.store(out, i.Times(128), 1, nil, b.number(ir.F32, 1)) }).Parallel = true
	e := compile(bench, b.Program, targetFor(bench, ir.AVX2))
	args, results := b.buffers()
	for bench.Loop() {
		if err := e.Call(bench.Context(), args, results); err != nil {
			bench.Fatal(err)
		}
	}
}
