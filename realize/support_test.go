package realize_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

// lanesRun runs a plan on one thread, and returns how many lanes of the values that count it has computed.
func lanesRun(t *testing.T, space *realize.Space, plan realize.Plan, args, like []*ir.Array, counts func(*loop.Value) bool) int {
	t.Helper()
	program := must(space.Apply(plan)).Loops()
	counter := loop.Access{Buffer: &loop.Buffer{Name: "count", Type: ir.I64, Len: 1, Kind: loop.Result, Place: len(like)}}
	var instrument func(loop.Block) loop.Block
	instrument = func(block loop.Block) loop.Block {
		lanes := 0
		for _, stmt := range block {
			switch s := stmt.(type) {
			case *loop.Value:
				if counts(s) {
					lanes += s.Type.Lanes
				}
			case *loop.For:
				s.Body = instrument(s.Body)
			case *loop.If:
				s.Then, s.Else = instrument(s.Then), instrument(s.Else)
			}
		}
		if lanes == 0 {
			return block
		}
		word := loop.Type{Elem: ir.I64, Lanes: 1}
		old, more := &loop.Value{Kind: loop.Load, Type: word, Access: counter}, &loop.Value{Kind: loop.Splat, Type: word, Bits: uint64(lanes)}
		sum := &loop.Value{Kind: loop.Apply, Type: word, Op: ir.OpAdd, Args: []*loop.Value{old, more}}
		return append(block, old, more, sum, &loop.Store{Access: counter, Value: sum})
	}
	program.Body, program.Buffers = instrument(program.Body), append(program.Buffers, counter.Buffer)
	target, count := space.Target, ir.NewArray(ir.I64)
	target.Threads = 1
	executable := must(lower.Compile(program, target))
	defer executable.Close()
	var in, out [][]byte
	for _, a := range args {
		in = append(in, a.Data)
	}
	for _, a := range like {
		out = append(out, make([]byte, len(a.Data)))
	}
	if err := executable.CallAt(t.Context(), symbolsIn(space, args), in, append(out, count.Data)); err != nil {
		t.Fatal(err)
	}
	return int(count.Bits(0))
}

func isFMA(v *loop.Value) bool  { return v.Kind == loop.Apply && v.Op == ir.OpFMA }
func isLoad(v *loop.Value) bool { return v.Kind == loop.Load }

func normalArray(random *rand.Rand, shape ...int) *ir.Array {
	a := ir.NewArray(ir.F32, shape...)
	for i := range a.Len() {
		a.SetFloat(i, random.NormFloat64())
	}
	return a
}

// checkSpoiled checks a plan with one element of each float argument, in turn, set to something hostile.
func checkSpoiled(t *testing.T, random *rand.Rand, g *ir.Graph, space *realize.Space, plan realize.Plan, args []*ir.Array) {
	t.Helper()
	for _, a := range args {
		if at := random.IntN(a.Len()); a.Type.IsFloat() {
			old := a.Bits(at)
			a.SetFloat(at, []float64{math.NaN(), math.Inf(1), math.Inf(-1)}[random.IntN(3)])
			check(t, space, plan, args, interpret(t, g, args), toleranceOf(""))
			a.SetBits(at, old)
		}
	}
}

// A pattern says which keys a query sees, in a program and in Go.
type pattern struct {
	name  string
	build func(f *builder.Func, i, j builder.Scalar, n int) builder.Scalar
	sees  func(i, j, n int) bool
}

func whole(f *builder.Func, n int) builder.Scalar {
	return f.Cast("arith.index_cast", ir.I64, f.Const(ir.I32, float64(n)))
}

var patterns = []pattern{
	{"window", func(f *builder.Func, i, j builder.Scalar, n int) builder.Scalar {
		return f.Op("arith.andi", f.Compare("sle", j, i), f.Compare("slt", f.Op("arith.subi", i, j), whole(f, n)))
	}, func(i, j, n int) bool { return j <= i && i-j < n }},
	{"distance", func(f *builder.Func, i, j builder.Scalar, n int) builder.Scalar {
		return f.Compare("sge", whole(f, n/2), f.Op("math.absi", f.Op("arith.subi", i, j)))
	}, func(i, j, n int) bool { return max(i-j, j-i) <= n/2 }},
	{"blocks", func(f *builder.Func, i, j builder.Scalar, n int) builder.Scalar {
		return f.Compare("eq", f.Op("arith.divsi", i, whole(f, n)), f.Op("arith.divui", j, whole(f, n)))
	}, func(i, j, n int) bool { return i/n == j/n }},
	{"bits", func(f *builder.Func, i, j builder.Scalar, _ int) builder.Scalar {
		return f.Compare("ult", f.Op("arith.xori", i, j), whole(f, 16))
	}, func(i, j, _ int) bool { return i^j < 16 }},
}

// A masking is scores under a pattern, which is spelled by indices, as an argument or as a constant.
type masking struct {
	pattern
	width, tokens int
	source        string
	f             *builder.Func
	args          []*ir.Array
}

func (m *masking) arg(a *ir.Array) builder.Value {
	m.args = append(m.args, a)
	return m.f.Arg(a.Type, a.Shape...)
}

// table returns one value where a key is seen, and another where it is not.
func (m *masking) table(t ir.DType, seen, unseen float64) builder.Value {
	f := m.f
	if m.source != "indices" {
		a := ir.NewArray(t, m.tokens, m.tokens)
		for i := range a.Len() {
			if a.SetFloat(i, unseen); m.sees(i/m.tokens, i%m.tokens, m.width) {
				a.SetFloat(i, seen)
			}
		}
		if m.source == "argument" {
			return m.arg(a)
		}
		return f.Dense(a)
	}
	return f.Generic(2, nil, []builder.Operand{f.Empty(t, m.tokens, m.tokens).At(ir.Vars(2)...)}, func([]builder.Scalar) []builder.Scalar {
		sees := m.build(f, f.Cast("arith.index_cast", ir.I64, f.Index(0)), f.Cast("arith.index_cast", ir.I64, f.Index(1)), m.width)
		if t != ir.I1 {
			sees = f.Select(sees, f.Const(t, seen), f.Const(t, unseen))
		}
		return []builder.Scalar{sees}
	})[0]
}

func (m *masking) choose(scores builder.Value, fill float64) builder.Value {
	return m.f.Map(ir.F32, func(x []builder.Scalar) builder.Scalar { return m.f.Select(x[0], x[1], m.f.Const(ir.F32, fill)) }, m.table(ir.I1, 1, 0), scores)
}

var maskings = map[string]func(m *masking, scores builder.Value, fill float64) builder.Value{
	"select": func(m *masking, s builder.Value, fill float64) builder.Value { return m.choose(s, fill).Softmax(-1) },
	"add": func(m *masking, s builder.Value, fill float64) builder.Value {
		return s.Add(m.table(ir.F32, 0, fill)).Softmax(-1)
	},
	"scale": func(m *masking, s builder.Value, fill float64) builder.Value {
		return s.Add(m.table(ir.F32, 1, 0).With("arith.subf", 1).With("arith.mulf", -max(fill, -1e30))).Softmax(-1)
	},
	"multiply": func(m *masking, s builder.Value, _ float64) builder.Value { return s.Mul(m.table(ir.F32, 1, 0)) },
	"zero":     func(m *masking, s builder.Value, _ float64) builder.Value { return m.choose(s, 0) },
}

// skippingPlan fuses everything after the rewrites, in small tiles and blocks.
func skippingPlan(t *testing.T, space *realize.Space) realize.Plan {
	s := space.Start()
	var longest directive.Step
	for _, offer := range space.Program.Offers() {
		if offer.Step.Verb == "online" && len(offer.Step.Names) > len(longest.Names) {
			longest = offer.Step
		}
	}
	if longest.Verb != "" {
		must(0, s.Do(longest))
	}
	fuse := directive.Step{Verb: "fuse"}
	for _, n := range s.Graph.Nodes() {
		if !n.IsConstant() && !n.IsFallback() {
			fuse.Names = append(fuse.Names, n.Name)
		}
	}
	must(0, s.Do(fuse))
	k := s.Kernels.Holding(fuse.Names[0])
	root, streamed, loop := k.Root(), k.Root(), 2
	tiles := []directive.Cut{{Size: 8}}
	if root.Parallel().Len() == 3 { // it has heads
		tiles = []directive.Cut{{Size: 1}, {Loop: 1, Size: 8}}
	}
	if k.Streamed() != nil {
		streamed, loop = k.Streamed(), k.Streamed().StreamLoop
	}
	for _, step := range []directive.Step{
		directive.On("stream", streamed.Name, directive.Cut{Loop: loop, Size: 8}), directive.On("tile", root.Name, tiles...), directive.On("skip", streamed.Name),
	} {
		if err := s.Do(step); err != nil {
			t.Fatalf("%v\n%s", err, s)
		}
	}
	return s.Plan()
}

func TestMaskedBlocksAreSkippedHoweverSpelled(t *testing.T) {
	const tokens, depth = 91, 4
	random := rand.New(rand.NewPCG(15, 4))
	for _, how := range []string{"select", "add", "scale", "multiply", "zero"} {
		for _, source := range []string{"indices", "argument", "constant"} {
			m := &masking{pattern: patterns[random.IntN(len(patterns))], width: 5 + random.IntN(10), tokens: tokens, source: source, f: builder.New("main")}
			fill := []float64{math.Inf(-1), -math.MaxFloat32, -1e9, -1e4}[random.IntN(4)]
			q, k, v := m.arg(normalArray(random, tokens, depth)), m.arg(normalArray(random, depth, tokens)), m.arg(normalArray(random, tokens, depth))
			g := graphOf(m.f.Return(maskings[how](m, q.Matmul(k), fill).Matmul(v)), "")
			t.Run(fmt.Sprint(how, " ", m.name, " ", source, " ", fill), func(t *testing.T) {
				space := spaceOf(g, runnable(t), "")
				plan, want := skippingPlan(t, space), interpret(t, g, m.args)
				check(t, space, plan, m.args, want, toleranceOf(""))
				unskipped := slices.DeleteFunc(slices.Clone(plan), func(s directive.Step) bool { return s.Verb == "skip" })
				if got, all := lanesRun(t, space, plan, m.args, want, isFMA), lanesRun(t, space, unskipped, m.args, want, isFMA); 2*got > all {
					t.Errorf("%d of %d multiply-adds", got, all)
				}
				if !testing.Short() || source == "indices" {
					checkSpoiled(t, random, g, space, plan, m.args)
				}
			})
		}
	}
}

// runnable returns a fixed target that this machine executes.
func runnable(t *testing.T) ir.Target {
	if !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	return machine(ir.AVX2)
}

// Under a finite mask, a row that sees nothing has the mean of all values, and a large score outweighs the mask.
func TestAFiniteMaskHidesOnlyWhatIsFarBelowTheMaximum(t *testing.T) {
	const tokens, depth = 48, 4
	random := rand.New(rand.NewPCG(15, 5))
	lonely := pattern{sees: func(i, j, _ int) bool { return i%20 != 3 && j/8 == i/8 }}
	for _, how := range []string{"select", "add"} {
		for _, fill := range []float64{math.Inf(-1), -math.MaxFloat32, -1e4} {
			m := &masking{pattern: lonely, tokens: tokens, source: "argument", f: builder.New("main")}
			q, k, v := m.arg(normalArray(random, tokens, depth)), m.arg(normalArray(random, depth, tokens)), m.arg(normalArray(random, tokens, depth))
			for i := range m.args[0].Len() { // whole scores, which -1e4 does not round
				m.args[0].SetFloat(i, math.Round(m.args[0].Float(i)))
				m.args[1].SetFloat(i, math.Round(m.args[1].Float(i)))
			}
			g := graphOf(m.f.Return(maskings[how](m, q.Matmul(k), fill).Matmul(v)), "")
			space := spaceOf(g, runnable(t), "")
			plan := skippingPlan(t, space)
			for _, key := range []float64{1, 1e5, -1e5} {
				m.args[1].SetFloat(10, key)
				check(t, space, plan, m.args, interpret(t, g, m.args), toleranceOf(""))
			}
		}
	}
}

// The tiles share the test of what they skip, and each still sees a value that is not finite.
func TestAWindowCostsNoMoreThanItsLength(t *testing.T) {
	const heads, depth = 2, 4
	random := rand.New(rand.NewPCG(15, 10))
	var loads []int
	for _, tokens := range []int{120, 480} {
		m := &masking{pattern: patterns[0], width: 6, tokens: tokens, source: "indices", f: builder.New("main")}
		q, k, v := m.arg(normalArray(random, heads, tokens, depth)), m.arg(normalArray(random, heads, depth, tokens)), m.arg(normalArray(random, heads, tokens, depth))
		y := maskings["add"](m, q.Matmul(k), -1e9).Matmul(v)
		g := graphOf(m.f.Return(y), "")
		space := spaceOf(g, runnable(t), "")
		plan := skippingPlan(t, space)
		if loads = append(loads, lanesRun(t, space, plan, m.args, m.args[:1], func(v *loop.Value) bool { return isLoad(v) && v.Type.Elem == ir.F32 })); len(loads) == 1 {
			checkSpoiled(t, random, g, space, plan, m.args)
		}
	}
	if loads[1] > 5*loads[0] {
		t.Errorf("four times the length takes %d loads for %d", loads[1], loads[0])
	}
}

func TestPaddingIsSkippedByTheChosenPlan(t *testing.T) {
	if testing.Short() {
		t.Skip("the interpreter takes a second")
	}
	const queries, keys, depth, length = 64, 4096, 16, 300
	random, f := rand.New(rand.NewPCG(15, 6)), builder.New("main")
	q, k, v, valid := f.Arg(ir.F32, queries, depth), f.Arg(ir.F32, depth, keys), f.Arg(ir.F32, keys, depth), f.Arg(ir.I64, 1, keys)
	bias := f.Map(ir.F32, func(x []builder.Scalar) builder.Scalar {
		return f.Op("arith.mulf", f.Op("arith.subf", f.Const(ir.F32, 1), f.Cast("arith.sitofp", ir.F32, x[0])), f.Const(ir.F32, -math.MaxFloat32))
	}, valid)
	g := graphOf(f.Return(q.Matmul(k).Add(bias).Softmax(-1).Matmul(v)), "")
	args := []*ir.Array{normalArray(random, queries, depth), normalArray(random, depth, keys), normalArray(random, keys, depth), ir.NewArray(ir.I64, 1, keys)}
	for j := range length {
		args[3].SetBits(j, 1)
	}
	space := spaceOf(g, runnable(t), "")
	plan, want := must(costpolicy.Choose(space)), interpret(t, g, args)
	check(t, space, plan, args, want, toleranceOf(""))
	if got, all := lanesRun(t, space, plan, args, want, isAccumulation), 2*queries*keys*depth; 2*got > all {
		t.Errorf("%d of %d multiply-adds\n%s", got, all, plan)
	}
}

func TestAStreamThatStoresItsScoresSkipsNothing(t *testing.T) {
	m := &masking{pattern: patterns[0], width: 4, tokens: 32, source: "indices", f: builder.New("main")}
	scores := m.choose(m.f.Arg(ir.F32, 32, 32), 0)
	product := scores.Matmul(m.f.Arg(ir.F32, 32, 4))
	plan := fmt.Sprintf("lawloom plan 2\nfuse %s %s\nstream %[2]s d2=8\n", scores.Name, product.Name)
	s := must(spaceOf(graphOf(m.f.Return(scores, product), ""), machine(ir.AVX2), "").Apply(must(realize.ParsePlan("test.plan", []byte(plan)))))
	if s.Do(directive.On("skip", product.Name)) == nil {
		t.Error("the blocks that store a result are skipped")
	}
}

func TestZerosBetweenTheDataAreNotMultiplied(t *testing.T) {
	const channels, filters = 3, 5
	random := rand.New(rand.NewPCG(15, 7))
	for trial := range 12 {
		stride, taps, length, edge := 2+random.IntN(3), 2+random.IntN(7), 20+random.IntN(9), random.IntN(6)
		dilation := []int{1, -1, stride + 1}[trial%3]
		f, wide, reach := builder.New("main"), (length-1)*stride+1+2*edge, max(dilation, -dilation)*(taps-1)
		x, w := f.Arg(ir.F32, channels, length), f.Arg(ir.F32, filters, channels, taps)
		spread := f.Full(ir.F32, 0, channels, wide).Insert(x, []int{0, edge}, []int{1, stride})
		if trial%2 == 1 {
			spread = f.Full(ir.F32, 0, channels, wide-2*edge).Insert(x, []int{0, 0}, []int{1, stride}).Pad([]int{0, edge}, []int{0, edge}, 0)
		}
		d, slide := ir.Vars(4), ir.Var(1).Add(ir.Var(3).Times(dilation)).Plus(max(-dilation, 0)*reach)
		y := f.Generic(4, []builder.Operand{spread.At(d[2], slide), w.At(d[0], d[2], d[3])}, []builder.Operand{f.Arg(ir.F32, filters, wide-reach).At(d[0], d[1])},
			func(in []builder.Scalar) []builder.Scalar {
				return []builder.Scalar{f.Op("arith.addf", in[2], f.Op("arith.mulf", in[0], in[1]))}
			})[0]
		g := graphOf(f.Return(y), "")
		t.Run(fmt.Sprint(stride, taps, length, edge, dilation), func(t *testing.T) {
			args := []*ir.Array{normalArray(random, channels, length), normalArray(random, filters, channels, taps), normalArray(random, y.Shape...)}
			space, want := spaceOf(g, runnable(t), ""), interpret(t, g, args)
			plan := realize.Plan{{Verb: "replace", Names: []string{y.Name, "phases"}}}
			check(t, space, plan, args, want, toleranceOf(""))
			if got, all := lanesRun(t, space, plan, args, want, isFMA), want[0].Len()*channels*taps; got > 2*all*((taps+stride-1)/stride)/taps {
				t.Errorf("%d of %d multiply-adds", got, all)
			}
			checkSpoiled(t, random, g, space, plan, args)
		})
	}
}

func TestAConcatenationReadsEachPieceOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 8))
	for name, use := range map[string]func(builder.Value) builder.Value{
		"copy":       func(x builder.Value) builder.Value { return x },
		"map":        func(x builder.Value) builder.Value { return x.ReLU() },
		"along it":   func(x builder.Value) builder.Value { return x.Sum(1) },
		"across it":  func(x builder.Value) builder.Value { return x.Sum(0) },
		"transposed": func(x builder.Value) builder.Value { return x.Transpose(1, 0) },
	} {
		f := builder.New("main")
		var parts []builder.Value
		var args []*ir.Array
		elements := 0
		for range 24 {
			a := normalArray(random, 19, 1+random.IntN(90))
			parts, args, elements = append(parts, f.Arg(ir.F32, a.Shape...)), append(args, a), elements+a.Len()
		}
		g := graphOf(f.Return(use(f.Concat(1, parts...))), "")
		want := interpret(t, g, args)
		for _, drift := range []string{"", "exact"} {
			space := spaceOf(g, runnable(t), drift)
			plan := must(costpolicy.Choose(space))
			check(t, space, plan, args, want, toleranceOf(drift))
			if got := lanesRun(t, space, plan, args, want, isLoad); got > 3*elements && drift == "" {
				t.Errorf("%s: %d lanes are loaded for %d elements\n%s", name, got, elements, plan)
			}
		}
	}
}

func TestTilesAndBlocksMayCutThroughPieces(t *testing.T) {
	random, f := rand.New(rand.NewPCG(15, 11)), builder.New("main")
	var parts []builder.Value
	var args []*ir.Array
	for _, width := range []int{37, 1, 70, 16, 3, 45} {
		parts, args = append(parts, f.Arg(ir.F32, 5, width)), append(args, normalArray(random, 5, width))
	}
	whole := f.Concat(1, parts...)
	squares, sums := whole.Mul(whole), whole.Sum(1)
	g := graphOf(f.Return(squares, sums), "")
	want := interpret(t, g, args)
	eachISA(t, func(t *testing.T, target ir.Target) {
		for _, size := range []int{7, 50, 64} {
			for lane := range 2 {
				text := fmt.Sprintf("lawloom plan 2\ntile %s d1=%[3]d\nvectorize %[1]s d%[4]d\nunroll %[1]s d1=3\n"+
					"stream %s d1=%d\nvectorize %[2]s d%[4]d\nunroll %[2]s d1=2\n", squares.Name, sums.Name, size, lane)
				check(t, spaceOf(g, target, ""), must(realize.ParsePlan("test.plan", []byte(text))), args, want, toleranceOf(""))
			}
		}
	})
}
