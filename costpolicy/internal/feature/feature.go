// Package feature describes nests, loops and decisions as vectors, for the networks.
//
// Sizes are logarithms, and are given against the caches and registers of the
// machine at hand, so that what is learned on one machine says something of
// another. Work is given for each thread. Saved weights depend on the order and meaning of
// every number here: new ones go at the end of a nest's, in a new version of their format.
package feature

import (
	"math"
	"math/bits"

	"github.com/lawloom/lawloom/costpolicy/internal/analytic"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/kernel"
)

// The lengths of the vectors.
const (
	NestWidth     = loopsWidth + machineWidth + trafficWidth + tileWidth + Accesses*operandWidth
	LoopWidth     = 19 + 3*Accesses
	DecisionWidth = int(analytic.Topics) + 9

	loopsWidth                                       = kernelWidth + issueWidth + shapeWidth + Accesses*accessWidth
	kernelWidth, issueWidth, shapeWidth, accessWidth = 21, 27, 22, 13
)

// Accesses is how many of a nest's accesses are described, the most frequent first.
const Accesses = 4

// A Vector is numbers under construction.
type Vector []float32

func (v *Vector) add(numbers ...float64) {
	for _, x := range numbers {
		*v = append(*v, float32(x))
	}
}

// pad adds zeros up to a length.
func (v *Vector) pad(length int) { *v = append(*v, make(Vector, length-len(*v))...) }

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// lg is a logarithm that is finite at 0.
func lg[T int | float64](x T) float64 { return math.Log2(max(float64(x), 1.0/256)) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// Trips returns how often a loop of the generated code runs, within a tile.
func Trips(n *kernel.Nest, l int) int { return ceilDiv(max(n.Tile[l], 1), n.Step(l)) }

// stride returns the bytes by which an access moves with a loop.
func stride(k *kernel.Kernel, n *kernel.Nest, a *kernel.Access, l int) int {
	if l < 0 || len(a.Index) == 0 {
		return 0
	}
	o := &k.Operands[a.Operand]
	pitch, total := o.Tensor.Type.Size(), 0
	visit := func(d int) {
		s, _ := a.Index[d].Stride(l)
		total += s * pitch
		size := o.Tensor.Shape[d].Nominal()
		if own, plain := a.Index[d].AsVar(); plain && o.Scope >= kernel.Private {
			size = n.Tile[own]
		}
		pitch *= size
	}
	visit(o.Inner)
	for d := len(a.Index) - 1; d >= 0; d-- {
		if d != o.Inner {
			visit(d)
		}
	}
	return max(total, -total)
}

// alignment is the power of two in a stride, beyond a cache line and up to a page: such rows share sets.
func alignment(stride int) float64 {
	if stride == 0 {
		return 0
	}
	return float64(min(max(bits.TrailingZeros(uint(stride))-6, 0), 6))
}

// Loop describes a loop of a nest, with its column of the access matrices.
func Loop(p *analytic.Planner, a *analytic.Audit, n *analytic.NestAudit, l int) Vector {
	v, k := make(Vector, 0, LoopWidth), a.Kernel
	extent, tile, step, level := max(n.Extents[l], 1), max(n.Tile[l], 1), n.Step(l), 0
	for i, loop := range n.Order {
		if loop == l {
			level = len(n.Order) - 1 - i
		}
	}
	reorderable, _, _ := n.Licenses()
	v.add(lg(extent), lg(tile), lg(Trips(n.Nest, l)), lg(n.Unroll[l]), lg(max(perPair(p, k.Pieces(n.Axes[l])), 1)), float64(level),
		bit(n.Reductions.Has(l)), bit(l == n.Lane), bit(reorderable.Has(l)), bit(n.Tileable().Has(l)),
		bit(n.Axes[l] == kernel.StreamAxis), bit(n.Axes[l] == 0), bit(tile%step != 0), bit(extent%tile != 0),
		bit(extent%n.MaxLanes == 0), bit(extent%2 == 0), bit(extent%3 == 0), bit(extent%5 == 0), bit(extent%7 == 0))
	for _, m := range n.Moves[:min(len(n.Moves), Accesses)] {
		s := stride(k, n.Nest, m.Access, l)
		v.add(bit(m.Loops.Has(l)), bit(s == k.Operands[m.Operand].Tensor.Type.Size()), lg(1+s))
	}
	v.pad(LoopWidth)
	return v
}

// Decision describes a decision about the graph.
func Decision(target ir.Target, d *analytic.Decision) Vector {
	v, points, results := make(Vector, 0, DecisionWidth), 1.0, 1.0
	for topic := range analytic.Topics {
		v.add(bit(d.Topic == topic))
	}
	for l := range d.Stage.Loops {
		if points *= float64(d.Stage.Length(l)); d.Stage.IsRegular() && !d.Stage.Reductions().Has(l) {
			results *= float64(d.Stage.Length(l))
		}
	}
	operations, gain := 0, 0.0
	ir.Walk(func(e *ir.Expr) { operations += len(e.Args) }, d.Stage.Exprs()...)
	if d.Gain > 0 {
		gain = min(max(lg(d.Gain), -2), 2)
	}
	v.add(bit(d.Answer != 0), bit(d.Gain > 0), gain, lg(points), lg(4*results/float64(target.L2)), lg(points/max(results, 1)),
		lg(1+operations), float64(len(d.Stage.Inputs())), float64(len(d.Stage.Loops)))
	return v
}
