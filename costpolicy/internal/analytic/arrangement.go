package analytic

import (
	"slices"

	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
)

// An Arrangement is all the choices within a kernel, as plain numbers. It is
// about a bare kernel, whose nests are joined and which has taken no other step.
type Arrangement struct {
	Nests           []NestArrangement // in the bare kernel's order
	Grid            []directive.Cut
	Block, PartSize int
	Hints           bool // whether to prefetch and bypass where the rules say so
}

// A NestArrangement is the choices for one nest.
type NestArrangement struct {
	kernel.Shape
	StreamLoop int
	Packs      []Pack
}

// A Pack is an operand of the bare kernel, and the shape of the nest that copies it, if one does.
type Pack struct {
	Operand int
	kernel.Shape
}

type timedArrangement struct {
	Arrangement
	cost float64
}

// arrangementOf returns what made k of a bare kernel.
func arrangementOf(bare, k *kernel.Kernel) Arrangement {
	a := Arrangement{Grid: k.Grid, Block: k.Block, Hints: true}
	if k.Parts() > 1 {
		a.PartSize = k.PartSize()
	}
	var copiers []*kernel.Nest
	for _, n := range k.Nests {
		if n.IsCopy() {
			copiers = append(copiers, n)
			continue
		}
		own := NestArrangement{Shape: n.Shape, StreamLoop: n.StreamLoop}
		for _, t := range n.Packed() {
			pack := Pack{Operand: operandOf(bare, t)}
			if !bare.IsKnown(pack.Operand) {
				pack.Shape, copiers = copiers[0].Shape, copiers[1:]
			}
			own.Packs = append(own.Packs, pack)
		}
		a.Nests = append(a.Nests, own)
	}
	return a
}

// on returns a bare kernel so arranged, but for its hints, or nil if a step is not legal.
func (a Arrangement) on(bare *kernel.Kernel) *kernel.Kernel {
	k := bare.Clone()
	for i, n := range slices.Clone(k.Nests) {
		own := a.Nests[i]
		if own.StreamLoop >= 0 && k.Stream(n, own.StreamLoop, a.Block) != nil || k.Reshape(n, own.Shape) != nil {
			return nil
		}
		for _, pack := range own.Packs {
			operand, count := operandOf(k, bare.Operands[pack.Operand].Tensor), len(k.Nests)
			if operand < 0 || k.Pack(n, operand) != nil {
				return nil
			}
			if len(k.Nests) > count && pack.Order != nil && k.Reshape(k.Nests[slices.Index(k.Nests, n)-1], pack.Shape) != nil {
				return nil
			}
		}
	}
	if k.Tile(a.Grid) != nil || a.PartSize > 0 && k.SplitK(a.PartSize) != nil {
		return nil
	}
	return k
}

// Clone returns a copy whose lists can be changed. Those of a shape are to be replaced whole.
func (a Arrangement) Clone() Arrangement {
	a.Nests, a.Grid = slices.Clone(a.Nests), slices.Clone(a.Grid)
	for i := range a.Nests {
		a.Nests[i].Packs = slices.Clone(a.Nests[i].Packs)
	}
	return a
}

// Key returns what tells the arrangements of one kernel apart.
func (a Arrangement) Key() string {
	var text key
	shape := func(s kernel.Shape) {
		text.add(s.Lane, len(s.Order))
		text.add(s.Order...)
		text.add(s.Unroll...)
	}
	text.add(a.Block, a.PartSize, bit(a.Hints), len(a.Grid))
	for _, c := range a.Grid {
		text.add(c.Loop, c.Size)
	}
	for _, n := range a.Nests {
		shape(n.Shape)
		text.add(n.StreamLoop, len(n.Packs))
		for _, pack := range n.Packs {
			text.add(pack.Operand)
			shape(pack.Shape)
		}
	}
	return string(text)
}

// Build returns a bare kernel so arranged, or nil if that is not legal. A copier
// that has no shape is given one, so it also returns the arrangement as it then is.
func (p *Planner) Build(bare *kernel.Kernel, a Arrangement, asWritten bool) (*kernel.Kernel, Arrangement) {
	k := a.on(bare)
	if k == nil {
		return nil, a
	}
	for _, n := range k.Nests {
		if n.IsCopy() && n.Lane < 0 && !asWritten {
			p.shape(k, n, laneLoops(n))
		}
	}
	if !asWritten {
		skip(k)
	}
	if a.Hints {
		p.addHints(k)
	}
	built := arrangementOf(bare, k)
	built.Hints = a.Hints
	return k, built
}

// Redraft returns the model's arrangement of a bare kernel, given the lanes of its busiest nest.
func (p *Planner) Redraft(bare *kernel.Kernel, lane int) Arrangement {
	return arrangementOf(bare, p.finish(p.draft(bare.Clone(), lane)).Kernel)
}

// BestShape returns the model's shape of a nest, given its lanes.
func (p *Planner) BestShape(k *kernel.Kernel, n *kernel.Nest, lane int) kernel.Shape {
	shape, _ := p.estimator(k, n, lane).bestShape()
	return shape
}

// Fitter returns a test of the register tiles of a nest that keep its lanes: whether one
// fits the registers, and its operations as a share of what the decoder's cache holds.
func (p *Planner) Fitter(k *kernel.Kernel, n *kernel.Nest) func(kernel.Shape) (fits bool, size float64) {
	e := p.estimator(k, n, n.Lane)
	return func(shape kernel.Shape) (bool, float64) {
		return e.registers(shape) <= p.ISA.Registers(), e.bodySize(shape) / largestBody
	}
}
