package realize_test

// Random programs on hostile data, under the default contract. Each is a sum that some rewrite
// takes, and then a tail. Every element is judged against its own terms, which are added up in float64.

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

var hostilePrograms = flag.Int("hostile", 189, "how many random programs to run on hostile data")

// A total is an element's value over the reals, and the magnitudes of its terms added up.
type total struct{ value, terms float64 }

func (t *total) add(term float64) { t.value, t.terms = t.value+term, t.terms+math.Abs(term) }

// A hostile is one program in the making, with its data.
type hostile struct {
	*rand.Rand
	*builder.Func
	kind     string // of the data
	positive bool   // whether no term may be negative
	rounded  bool   // whether the terms are rounded and of any sign, whatever the data
	args     []*ir.Array
}

var hostileKinds = []string{"ordinary", "holes", "outliers", "large mean", "whole", "extreme scales", "uneven channels"}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// ordinary returns an array of harmless numbers, at a scale.
func (h *hostile) ordinary(scale float64, shape ...int) *ir.Array {
	a := ir.NewArray(ir.F32, shape...)
	for i := range a.Len() {
		x := h.NormFloat64()
		if h.kind == "whole" {
			x = math.Round(x)
		} else {
			x = scale * (x + math.Copysign(0.01, x))
		}
		if h.positive {
			x = math.Abs(x)
		}
		a.SetFloat(i, x)
	}
	return a
}

// spoiled returns an array of three dimensions with the data's kind of trouble.
func (h *hostile) spoiled(scale float64, channels, rows, columns int) *ir.Array {
	a := h.ordinary(scale, channels, rows, columns)
	top, left, side := h.IntN(rows), h.IntN(columns), 3+h.IntN(6)
	from, size := pick(h.Rand, 0, channels/2), pick(h.Rand, 1e3, 1e6, 1e10)
	for i := range a.Len() {
		channel, row, column := i/(rows*columns), i/columns%rows, i%columns
		switch x := a.Float(i); {
		case h.kind == "holes" && channel >= from && (row+top)%rows < side && (column+left)%columns < side:
			a.SetFloat(i, 0)
		case h.kind == "outliers" && channel >= from && row == top && column == left:
			a.SetFloat(i, x*size)
		case h.kind == "large mean":
			a.SetFloat(i, x+min(size, 1e6))
		case h.kind == "uneven channels":
			a.SetFloat(i, x*math.Pow(size, float64(channel%3-1)))
		}
	}
	return a
}

func (h *hostile) input(a *ir.Array) builder.Value {
	h.args = append(h.args, a)
	return h.Arg(a.Type, a.Shape...)
}

func (h *hostile) inputOrConstant(a *ir.Array) builder.Value {
	if h.IntN(2) == 0 {
		return h.Dense(a)
	}
	return h.input(a)
}

// scales returns a scale for each factor of a term. Their products from the left are normal numbers, and others need not be.
func (h *hostile) scales(extreme ...[]float64) []float64 {
	if h.kind != "extreme scales" {
		return slices.Repeat([]float64{1}, len(extreme[0]))
	}
	return pick(h.Rand, extreme...)
}

// A hostileSum writes a sum. Its totals may depend on the other results that it asks for.
type hostileSum func(h *hostile) (results []builder.Value, totals func(results []*ir.Array) []total)

var hostileSums = map[string]hostileSum{
	"convolution": convolved, "triple product": multiplied, "line": scaled, "variance": spread,
	"quantized line": quantized, "normalized product": projected, "sum of powers": powers, "sum of phases": phases, "sum of logarithms": logarithms,
}

const angles = `
law cosine(a, b: float): cos(a - b) = cos(a) * cos(b) + sin(a) * sin(b)
law sine(a, b: float): sin(a - b) = sin(a) * cos(b) - cos(a) * sin(b)`

func convolved(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	const channels = 32
	rows, columns, scales := 9+h.IntN(8), 9+h.IntN(8), h.scales([]float64{1e-15, 1e-15}, []float64{1e-41, 1e25}, []float64{1e25, 1e-41}, []float64{1e22, 1e12})
	x, w := h.spoiled(scales[0], channels, rows, columns), h.ordinary(scales[1], channels, channels, 3, 3)
	filter := pick(h.Rand, "dense", "dense", "ones", "a shift", "blocks", "a faint rim")
	for i := range w.Len() {
		switch out, in, tap := i/9/channels, i/9%channels, i%9; {
		case filter == "ones":
			w.SetFloat(i, scales[1])
		case filter == "a shift" && tap != 0, filter == "blocks" && 2*out/channels != 2*in/channels:
			w.SetFloat(i, 0)
		case filter == "a faint rim" && tap != 4 && h.kind != "whole" && h.kind != "extreme scales":
			w.SetFloat(i, w.Float(i)*1e-9)
		}
	}
	image := h.input(x).Expand(0, 1, channels).Pad([]int{0, 0, 1, 1}, []int{0, 0, 1, 1}, 0)
	y := h.Named("conv_2d_nchw_fchw", h.Full(ir.F32, 0, 1, channels, rows, columns), image, h.inputOrConstant(w))
	return []builder.Value{y}, func([]*ir.Array) []total {
		totals := make([]total, channels*rows*columns)
		for i := range totals {
			for j := range channels * 9 {
				row, column := i/columns%rows+j/3%3-1, i%columns+j%3-1
				if 0 <= row && row < rows && 0 <= column && column < columns {
					totals[i].add(x.Float((j/9*rows+row)*columns+column) * w.Float(i/(rows*columns)*channels*9+j))
				}
			}
		}
		return totals
	}
}

// multiplied is the sum over j and k of a[i, j] * b[j, k] * c[k, l], or of the same over c.
func multiplied(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	const n = 24
	scales := h.scales([]float64{1e22, 1e-23, 1e-23}, []float64{1e15, 1e-20, 1e-21}, []float64{1e-25, 1e25, 1e20}, []float64{1e-10, 1e-10, 1e-10})
	a, b, c := h.spoiled(scales[0], 1, n, n), h.spoiled(scales[1], 1, n, n), h.ordinary(scales[2], n, 3)
	op := pick(h.Rand, "arith.mulf", "arith.mulf", "arith.divf")
	for i := range c.Len() {
		if op == "arith.divf" && h.kind == "whole" {
			c.SetFloat(i, 41) // 41 times its reciprocal is not 1
		} else if op == "arith.divf" {
			c.SetFloat(i, 1/c.Float(i))
		}
	}
	for i := range a.Len() {
		if op == "arith.divf" && h.kind == "whole" {
			a.SetFloat(i, 41*a.Float(i))
		}
	}
	v := ir.Vars(4)
	ins := []builder.Operand{h.input(a).Collapse(0, 2).At(v[0], v[2]), h.inputOrConstant(b).Collapse(0, 2).At(v[2], v[3]), h.input(c).At(v[3], v[1])}
	y := h.Generic(4, ins, []builder.Operand{h.Full(ir.F32, 0, n, 3).At(v[0], v[1])}, func(x []builder.Scalar) []builder.Scalar {
		return []builder.Scalar{h.Op("arith.addf", x[3], h.Op(op, h.Op("arith.mulf", x[0], x[1]), x[2]))}
	})
	return y, func([]*ir.Array) []total {
		totals := make([]total, n*3)
		for i := range totals {
			for j := range n * n {
				if term := a.Float(i/3*n+j/n) * b.Float(j); op == "arith.divf" {
					totals[i].add(term / c.Float(j%n*3+i%3))
				} else {
					totals[i].add(term * c.Float(j%n*3+i%3))
				}
			}
		}
		return totals
	}
}

// scaled is (x - mean) * r * g + b, with x near its mean, and at it.
func scaled(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	const rows, columns = 40, 19
	scales := h.scales([]float64{1e20, 1e-25, 1e-20}, []float64{1e-30, 1e20, 1e25}, []float64{1, 1e-15, 1e-15})
	x, mean := h.spoiled(scales[0], 1, rows, columns), h.spoiled(scales[0], 1, 1, columns)
	r, g, b := h.ordinary(scales[1], columns), h.ordinary(scales[2], columns), h.ordinary(pick(h.Rand, 0, 1e-6, 1)*scales[0]*scales[1]*scales[2], columns)
	for i := range columns {
		r.SetFloat(i, r.Float(i)+3*scales[1]*math.Copysign(1, r.Float(i)))
		g.SetFloat(i, g.Float(i)+7*scales[2]*math.Copysign(1, g.Float(i)))
	}
	for i := range x.Len() {
		x.SetFloat(i, mean.Float(i%columns)+float64(i%3)*h.ordinary(scales[0], 1).Float(0))
	}
	y := h.input(x).Collapse(0, 2).Sub(h.Dense(mean).Collapse(0, 3)).Mul(h.Dense(r)).Mul(h.Dense(g)).Add(h.Dense(b))
	return []builder.Value{y}, func([]*ir.Array) []total {
		totals := make([]total, x.Len())
		for i := range totals {
			totals[i].add((x.Float(i) - mean.Float(i%columns)) * r.Float(i%columns) * g.Float(i%columns))
			totals[i].add(b.Float(i % columns))
		}
		return totals
	}
}

// spread is the sum of the squared distances from a row's mean.
func spread(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	const rows, columns = 4, 1 << 12
	x := h.spoiled(h.scales([]float64{1e-10}, []float64{1e15})[0], 1, rows, columns)
	for i := range x.Len() {
		if mirror := i - columns/2; i < columns { // one row is constant
			x.SetFloat(i, x.Float(0))
		} else if h.kind == "whole" && i%columns >= columns/2 { // every mean is whole
			x.SetFloat(i, 6-x.Float(mirror))
		}
	}
	data := h.input(x).Collapse(0, 2)
	mean := data.Mean(1)
	centred := data.Sub(mean)
	return []builder.Value{centred.Mul(centred).Sum(1), mean}, func(results []*ir.Array) []total {
		totals := make([]total, rows)
		for i := range x.Len() {
			totals[i/columns].add(math.Pow(x.Float(i)-results[1].Float(i/columns), 2))
		}
		return totals
	}
}

func single(x float64) float64 { return float64(float32(x)) }

// quantized is (x / step + offset - (offset - 1)) * step, which a large offset rounds.
func quantized(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	const rows, columns = 40, 19
	x, steps, offset := h.spoiled(1, 1, rows, columns), ir.NewArray(ir.F32, columns), pick(h.Rand, 3, 0x1.8p23)
	for i := range columns {
		steps.SetFloat(i, math.Ldexp(1, h.IntN(5)-2))
	}
	h.rounded = true
	step := h.Dense(steps)
	y := h.input(x).Collapse(0, 2).Div(step).With("arith.addf", offset).With("arith.subf", offset-1).Mul(step)
	return []builder.Value{y}, func([]*ir.Array) []total {
		totals := make([]total, x.Len())
		for i := range totals {
			step := steps.Float(i % columns)
			totals[i].add((single(x.Float(i)/step+offset) - offset) * step)
			totals[i].add(step)
		}
		return totals
	}
}

// projected is x * rsqrt(mean(x * x)) times a matrix. Whole data have one size, so that they are scaled to 1 or -1.
func projected(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	const rows, depth, columns = 8, 256, 16
	x, w := h.spoiled(h.scales([]float64{1e-15}, []float64{1e15})[0], 1, rows, depth), h.ordinary(1, depth, columns)
	for i := range x.Len() {
		if h.kind == "whole" {
			x.SetFloat(i, math.Copysign(7, x.Float(i)))
		}
	}
	data := h.input(x).Collapse(0, 2)
	scale := data.Mul(data).Mean(1).Apply("math.rsqrt")
	return []builder.Value{data.Mul(scale).Matmul(h.input(w)), scale}, func(results []*ir.Array) []total {
		totals := make([]total, rows*columns)
		for i := range totals {
			for k := range depth {
				totals[i].add(single(x.Float(i/columns*depth+k)*results[1].Float(i/columns)) * w.Float(k*columns+i%columns))
			}
		}
		return totals
	}
}

// The size of the data that meet a statistic of their row.
const longRows, longRow = 4, 1 << 12

// ofRows returns the totals of a function of each element and its row's statistic, which is the second result.
func ofRows(x *ir.Array, term func(x, statistic float64) float64) func([]*ir.Array) []total {
	return func(results []*ir.Array) []total {
		totals := make([]total, longRows)
		for i := range x.Len() {
			totals[i/longRow].add(term(x.Float(i), results[1].Float(i/longRow)))
		}
		return totals
	}
}

// powers is the sum of exp2(x - r), for the mean or the maximum of data that are mirrored about 0.
func powers(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	const whole = 1 << 10 // makes a whole number of any sum of such powers
	x := h.ordinary(1, longRows, longRow)
	for i := range x.Len() {
		if i%longRow >= longRow/2 {
			x.SetFloat(i, -x.Float(i-longRow/2))
		}
	}
	data := h.input(x)
	r := data.Mean(1)
	if h.kind != "whole" && h.IntN(2) == 0 || h.kind == "whole" && h.positive {
		r = data.Reduce("arith.maximumf", -1e30, 1)
	}
	return []builder.Value{data.Sub(r).Apply("math.exp2").Sum(1).With("arith.mulf", whole), r},
		ofRows(x, func(x, r float64) float64 { return whole * math.Exp2(single(x-r)) })
}

// phases is the sum of cos(x - max). A large mean lies below a few ordinary numbers.
func phases(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	x := h.spoiled(1, 1, longRows, longRow)
	for i := range x.Len() {
		if h.kind == "large mean" {
			x.SetFloat(i, map[int]float64{0: 1e8 - 3, longRow - 1: 1e8}[i%longRow]-1e8)
		}
	}
	h.rounded = true
	data := h.input(x).Collapse(0, 2)
	r := data.Reduce("arith.maximumf", -1e30, 1)
	return []builder.Value{data.Sub(r).Apply("math.cos").Sum(1), r}, ofRows(x, func(x, r float64) float64 { return math.Cos(single(x - r)) })
}

// logarithms is the sum of log(|x| / max |x|).
func logarithms(h *hostile) ([]builder.Value, func([]*ir.Array) []total) {
	x := h.spoiled(1, 1, longRows, longRow)
	for i := range x.Len() {
		if h.kind == "large mean" {
			x.SetFloat(i, 3+0x1p-20*h.NormFloat64())
		} else if x.Float(i) == 0 {
			x.SetFloat(i, 1)
		}
	}
	h.rounded = true
	sizes := h.input(x).Collapse(0, 2).Apply("math.absf")
	r := sizes.Reduce("arith.maximumf", 0, 1)
	return []builder.Value{sizes.Div(r).Apply("math.log").Sum(1), r}, ofRows(x, func(x, r float64) float64 { return math.Log(single(math.Abs(x) / r)) })
}

// A tail is a monotone function of a sum.
type tail struct {
	name          string
	jumps, signed bool // whether it jumps, and whether it takes negative numbers
	apply         func(y builder.Value) builder.Value
	of            func(float64) float64
}

func above(y builder.Value, threshold float64, then func(x, holds builder.Scalar) builder.Scalar) builder.Value {
	f := y.Func
	return f.Map(ir.F32, func(x []builder.Scalar) builder.Scalar {
		return then(x[0], f.Compare("ogt", x[0], f.Const(ir.F32, threshold)))
	}, y)
}

func where(holds bool, x float64) float64 {
	if holds {
		return x
	}
	return 0
}

var tails = []tail{
	{"nothing", false, true, func(y builder.Value) builder.Value { return y }, func(x float64) float64 { return x }},
	{"a rectifier", false, true, builder.Value.ReLU, func(x float64) float64 { return max(x, 0) }},
	{"a root", false, false, func(y builder.Value) builder.Value { return y.Apply("math.sqrt") }, math.Sqrt},
	{"a quotient", false, false, func(y builder.Value) builder.Value { return y.Func.Full(ir.F32, 0x1p-20, y.Shape...).Div(y) }, func(x float64) float64 { return 0x1p-20 / x }},
	{"a floor", true, true, func(y builder.Value) builder.Value { return y.Apply("math.floor") }, math.Floor},
	{"a mask", true, true, func(y builder.Value) builder.Value {
		return above(y, 0, func(_, holds builder.Scalar) builder.Scalar { return y.Func.Cast("arith.uitofp", ir.F32, holds) })
	}, func(x float64) float64 { return where(x > 0, 1) }},
	{"a threshold", true, true, func(y builder.Value) builder.Value {
		return above(y, 2, func(x, holds builder.Scalar) builder.Scalar { return y.Func.Select(holds, x, y.Func.Const(ir.F32, 0)) })
	}, func(x float64) float64 { return where(x > 2, x) }},
}

// judge says what is wrong with a result, if its sum may be off by a share of its terms.
func (tl tail) judge(got float64, want total, share float64) error {
	x, y := tl.of(want.value-share*want.terms), tl.of(want.value+share*want.terms)
	lo, hi := min(x, y), max(x, y)
	if !math.IsInf(lo, 0) && !tl.jumps {
		lo, hi = lo-0x1p-22*math.Abs(lo), hi+0x1p-22*math.Abs(hi) // the tail's own rounding
	}
	if float32(lo) <= float32(got) && float32(got) <= float32(hi) {
		return nil
	}
	return fmt.Errorf("got %g, want %g to %g: the sum is %g, and its terms %g", got, lo, hi, want.value, want.terms)
}

// plansOf returns the policy's plan, and one for each rewrite that a plan can name, safe there or not.
func plansOf(space *realize.Space) []realize.Plan {
	plans := []realize.Plan{must(costpolicy.Choose(space))}
	var named []realize.Plan
	var collected realize.Plan
	nodes := space.Start().Graph.Nodes()
	for i, n := range nodes {
		for _, form := range []string{"winograd2", "winograd4", "factored"} {
			named = append(named, realize.Plan{{Verb: "replace", Names: []string{n.Name, form}}})
		}
		if collected = append(collected, directive.Step{Verb: "inline", Names: []string{n.Name}}); i == len(nodes)-1 {
			collected[i].Verb = "collect"
		}
	}
	for _, r := range space.Program.Offers() {
		if r.Step.Verb == "online" {
			stream := directive.Step{Verb: "stream", Names: r.Step.Names[:1], Loops: []directive.Cut{{Loop: r.Step.Loops[0].Loop, Size: 96}}}
			s := must(space.Apply(realize.Plan{r.Step}))
			for _, k := range s.Kernels.InOrder() {
				if n := k.Streamed(); n != nil {
					stream.Names, stream.Loops[0].Loop = []string{n.Name}, n.StreamLoop
				}
			}
			plans = append(plans, realize.Plan{r.Step, stream})
		}
	}
	for _, plan := range append(named, collected) {
		if _, err := space.Apply(plan); err == nil {
			plans = append(plans, plan)
		}
	}
	return plans
}

func TestHostileDataUnderTheDefaultContract(t *testing.T) {
	if !ir.AVX2.Runs() {
		t.Skip("this machine does not run generated code")
	}
	taken, sums, theory := map[string]int{}, slices.Sorted(maps.Keys(hostileSums)), must(properties.LoadText(properties.Prelude(), "angles.laws", []byte(angles)))
	programs := *hostilePrograms
	if testing.Short() {
		programs = len(sums) * len(hostileKinds)
	}
	for seed := range programs {
		r := rand.New(rand.NewPCG(13, uint64(seed)))
		sum, tl := sums[seed%len(sums)], pick(r, slices.Concat(tails[:2], tails)...)
		kind, positive := hostileKinds[seed%len(hostileKinds)], !tl.signed || r.IntN(3) == 0
		if kind == "whole" && seed < len(sums)*len(hostileKinds) { // the first round shows every last bit
			tl, positive = tails[slices.IndexFunc(tails, func(tl tail) bool { return tl.jumps })], false
		}
		h := &hostile{Rand: r, Func: builder.New("main"), kind: kind, positive: positive}
		results, totals := hostileSums[sum](h)
		if h.rounded {
			tl = tails[0]
		}
		results[0] = tl.apply(results[0])
		var like []*ir.Array
		for _, v := range results {
			like = append(like, ir.NewArray(ir.F32, v.Shape...))
		}
		share := 1e-4
		if h.kind == "whole" && tl.jumps {
			share = 0
		}
		space := must(realize.NewSpace(normal.Form(graphOf(h.Return(results...), "")), theory, machine(ir.AVX2), realize.Budget{}))
		var wanted []total
		for _, plan := range plansOf(space) {
			got := must(execute(t, space, plan, h.args, like, true))
			if wanted == nil || len(got) > 1 {
				wanted = totals(got)
			}
			for i, want := range wanted {
				if err := tl.judge(got[0].Float(i), want, share); err != nil {
					t.Errorf("seed %d, a %s of %s data before %s: element %d: %v\n%s", seed, sum, h.kind, tl.name, i, err, plan)
					break
				}
			}
			if len(must(space.Apply(plan)).Drifts()) > 0 || takes(plan, "online") {
				taken[sum]++
			}
		}
	}
	for sum := range hostileSums {
		if taken[sum] < programs/len(sums)/len(hostileKinds)-1 {
			t.Errorf("a %s was rewritten only %d times", sum, taken[sum])
		}
	}
}
