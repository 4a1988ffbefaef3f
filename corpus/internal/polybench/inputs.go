package polybench

import (
	"fmt"
	"math/rand/v2"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// An element is a type, with a way to draw inputs that keeps a kernel well conditioned.
type element struct {
	typ  ir.DType
	draw func(rng *rand.Rand) float64
	// adjust changes the array that was drawn.
	adjust func(a *ir.Array)
	// settle clears what rounding alone decides in a result.
	settle func(a *ir.Array)
}

func signed(rng *rand.Rand) float64 { return 2*rng.Float64() - 1 }

func between(low, high int) func(*rand.Rand) float64 {
	return func(rng *rand.Rand) float64 { return float64(low + rng.IntN(high-low+1)) }
}

var elements = map[string]element{
	"f64":      {typ: ir.F64, draw: signed},
	"f32":      {typ: ir.F32, draw: signed},
	"decay":    {typ: ir.F32, draw: func(*rand.Rand) float64 { return 0.25 }},
	"dominant": {typ: ir.F64, draw: signed, adjust: dominate},
	"slight":   {typ: ir.F64, draw: signed, adjust: shrink},
	"basis":    {typ: ir.F64, draw: signed, settle: clearSurplus},
	"length":   {typ: ir.I32, draw: between(1, 99999)},
	"base":     {typ: ir.I32, draw: between(0, 3)},
	"count":    {typ: ir.I32, draw: between(0, 0)},
}

// dominate makes the leading square symmetric and diagonally dominant, and so positive definite.
func dominate(a *ir.Array) {
	width := a.Shape[1]
	for i := range min(a.Shape[0], width) {
		for j := range i {
			a.SetBits(j*width+i, a.Bits(i*width+j))
		}
		a.SetFloat(i*width+i, a.Float(i*width+i)+float64(width)+1)
	}
}

// shrink keeps the sum of the magnitudes under a half, as a dominant Toeplitz matrix needs.
func shrink(a *ir.Array) {
	for i := range a.Len() {
		a.SetFloat(i, a.Float(i)/float64(2*a.Len()))
	}
}

// clearSurplus clears the columns of a basis past its dimension. The standard
// sizes ask for more than there can be, and the rest are normalized rounding errors.
func clearSurplus(a *ir.Array) {
	for i := range a.Len() {
		if i%a.Shape[1] >= a.Shape[0] {
			a.SetBits(i, 0)
		}
	}
}

// Args returns arguments, which are the same on every call.
func (p *Program) Args() []*ir.Array {
	rng := rand.New(rand.NewPCG(4, 2))
	var args []*ir.Array
	for _, v := range p.args {
		a := arrays.Generate(v.typ, v.shape, func() float64 { return v.draw(rng) })
		if v.adjust != nil {
			v.adjust(a)
		}
		args = append(args, a)
	}
	return args
}

// tolerances allow for sums in any order, and hundreds of time steps.
var tolerances = map[ir.DType]float64{ir.F64: 1e-9, ir.F32: 1e-4}

// Agree returns an error unless two lists of results differ only as much as
// reordering explains. It clears the elements that rounding alone decides.
func (p *Program) Agree(got, want []*ir.Array) error {
	if len(got) != len(p.results) {
		return fmt.Errorf("there are %d results, and not %d", len(got), len(p.results))
	}
	for i, position := range p.results {
		if settle := p.args[position].settle; settle != nil {
			settle(got[i])
			settle(want[i])
		}
	}
	return arrays.Compare(got, want, tolerances[p.args[0].typ])
}
