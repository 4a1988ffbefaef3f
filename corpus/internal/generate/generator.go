package generate

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

type (
	value   = builder.Value
	scalar  = builder.Scalar
	operand = builder.Operand
)

const (
	maxRank  = 4
	maxDense = 20_000 // elements of a constant, which is written out in the text
)

// steps lists the kinds of step, the likelier ones more than once. Each adds
// ops that use x, and returns their results, or nothing if x does not suit it.
var steps = []func(g *generator, x value) []value{
	elementwise, elementwise, elementwise, elementwise,
	reduction, reduction, reduction, reduction,
	dependentReduction, dependentReduction, dependentReduction,
	product, product, window, window, namedElementwise, namedReduce,
	transpose, broadcast, collapse, expand, slice, insert, pad, concat, gather,
}

type generator struct {
	chooser
	*builder.Func
	rng     *rand.Rand // for data alone
	hostile bool       // whether the data have NaNs, infinities and zeros
	args    []*ir.Array
	pool    []value // what a step may use
	used    map[string]bool

	// These keep a program quick to interpret.
	maxElements int // of the tensor that a step starts from
	maxPoints   int // of a step's loops
}

// Program returns the recipe's function, under a name, and its arguments.
func (r Recipe) Program(name string) (text string, args []*ir.Array) {
	text, args, _ = r.build(name)
	return text, args
}

// build also returns the choices that were made, each within its range.
func (r Recipe) build(name string) (string, []*ir.Array, Recipe) {
	g := &generator{Func: builder.New(name), rng: rand.New(rand.NewPCG(1, 1)), used: map[string]bool{}, maxElements: 6000, maxPoints: 60_000}
	var made Recipe
	var computed []value
	kept := map[string]bool{}
	for _, choices := range r {
		g.chooser = chooser{ahead: choices}
		if g.oneIn(40) { // from here on, tensors may be worth threads and cache tiles
			g.maxElements, g.maxPoints = 150_000, 3_000_000
		}
		g.hostile = g.oneIn(12)
		keep, step, x := g.oneIn(5), oneOf(g, steps...), g.start()
		results := step(g, x)
		if results == nil {
			results = elementwise(g, x)
		}
		kept[results[0].Name] = keep
		g.pool, computed, made = append(g.pool, results...), append(computed, results...), append(made, g.made)
	}
	results := slices.DeleteFunc(computed, func(v value) bool { return g.used[v.Name] && !kept[v.Name] })
	return g.Return(results...), g.args, made
}

// start returns the tensor that a step works on: mostly the latest one.
func (g *generator) start() value {
	back, fresh := oneOf(g, 0, 0, 0, 0, 1, 2, 4), g.oneIn(10)
	if back = min(back, len(g.pool)-1); back >= 0 && !fresh {
		if v := g.pool[len(g.pool)-1-back]; count(v.Shape) <= g.maxElements {
			return g.use(v)
		}
	}
	shape := make([]int, oneOf(g, 1, 2, 2, 2, 2, 3, 3, 4, 4))
	room := g.maxElements
	for _, d := range slices.Backward(g.shuffled(len(shape))) {
		shape[d] = g.size(room)
		room /= shape[d]
	}
	return g.use(g.input(g.elementType(), shape...))
}

func (g *generator) use(v value) value {
	g.used[v.Name] = true
	return v
}

func (g *generator) elementType() ir.DType {
	if g.oneIn(3) {
		return oneOf(g, ir.I32, ir.F64, ir.I64, ir.I8, ir.I16, ir.I1, ir.F16, ir.BF16)
	}
	return ir.F32
}

// Sizes are 1, primes, and numbers beside the width of a vector or a tile.
var Sizes = []int{1, 2, 3, 4, 5, 7, 8, 9, 13, 15, 16, 17, 25, 31, 32, 33, 49, 64, 65, 97, 128, 129, 257, 515, 1031, 4099}

// size returns one of the sizes that is at most the limit, or 1.
func (g *generator) size(limit int) int {
	n, _ := slices.BinarySearch(Sizes, limit+1)
	return Sizes[g.below(max(n, 1))]
}

func count(shape []int) int { return (&ir.Array{Shape: shape}).Len() }

// input returns a new argument or constant.
func (g *generator) input(t ir.DType, shape ...int) value {
	data := g.data(t, shape)
	if g.oneIn(6) && t != ir.I1 && data.Len() <= maxDense {
		return g.Dense(data)
	}
	g.args = append(g.args, data)
	g.pool = slices.Insert(g.pool, 0, g.Arg(t, shape...))
	return g.pool[0]
}

// tensor returns a tensor of the type and shape, an earlier one if it can.
func (g *generator) tensor(t ir.DType, shape ...int) value {
	fits := slices.DeleteFunc(slices.Clone(g.pool), func(v value) bool { return v.Elem != t || !slices.Equal(v.Shape, shape) })
	if len(fits) > 0 && g.oneIn(2) {
		return g.use(oneOf(g, fits...))
	}
	return g.input(t, shape...)
}

func (g *generator) data(t ir.DType, shape []int) *ir.Array {
	if t.IsFloat() {
		a := arrays.Random(g.rng, t, shape...)
		for _, v := range []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1)} {
			if g.hostile && g.oneIn(2) {
				a.SetFloat(g.rng.IntN(a.Len()), v)
			}
		}
		return a
	}
	a, width := ir.NewArray(t, shape...), oneOf(g, 3, 8, 64)
	for i := range a.Len() {
		a.SetBits(i, t.FromInt(int64(g.rng.Uint64())>>(64-width)))
	}
	return a
}
