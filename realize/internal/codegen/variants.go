package codegen

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/realize/internal/emit"
	"github.com/lawloom/lawloom/realize/internal/sizes"
	"github.com/lawloom/lawloom/realize/kernel"
)

// A Variant is one complete set of kernels of a graph. It is right for all sizes, and meant for those within its limits.
type Variant struct {
	Kernels   *kernel.Set
	Limits    []Limit
	Overrides bool // whether it comes before the others within its limits
}

// A Limit is the most that the product of some sizes may be.
type Limit struct {
	Sizes  []ir.Affine
	Most   int
	Beyond bool // whether the product must be more instead
}

// An assembly is a program under construction, with what its variants share.
type assembly struct {
	emit.Builder
	target    ir.Target
	program   *loop.Program
	ports     map[portKey]*loop.Buffer
	constants map[layoutKey]*emit.View
	derived   map[string]ir.Affine
	code      map[*kernel.Kernel]loop.Block
	originals loop.Originals
}

type portKey struct {
	kind  loop.BufferKind
	place int
}

// Program returns the code of a complete set of kernels.
func Program(s *kernel.Set, target ir.Target) *loop.Program {
	p, _ := Variants([]Variant{{Kernels: s}}, target, 0, nil)
	return p
}

// ByKernel returns the statements of that program's prologue or body that each kernel is.
func ByKernel(s *kernel.Set, target ir.Target) map[*kernel.Kernel]loop.Block {
	a, _ := assemble([]Variant{{Kernels: s}}, target, 0, nil)
	return a.code
}

// Variants returns a program whose calls each run the first variant whose limits they are within and whose
// workspace fits some bytes, or else the first that fits. Zero bytes are no limit. The first variant lays
// the constants out, and the others read its copies where they can. It also returns the number of the variant that a call runs.
func Variants(variants []Variant, target ir.Target, memory int, originals loop.Originals) (_ *loop.Program, which ir.Affine) {
	a, which := assemble(variants, target, memory, originals)
	return a.program, which
}

func assemble(variants []Variant, target ir.Target, memory int, originals loop.Originals) (_ *assembly, which ir.Affine) {
	g := variants[0].Kernels.Graph.Source
	p := &loop.Program{Name: g.Name, Symbols: symbolsOf(g), Assumes: slices.Clone(g.Assumes)}
	a := &assembly{target: target, program: p, ports: map[portKey]*loop.Buffer{}, constants: map[layoutKey]*emit.View{}, derived: map[string]ir.Affine{}}
	a.code, a.originals = map[*kernel.Kernel]loop.Block{}, originals
	writers, bodies := make([]*writer, len(variants)), make([]loop.Block, len(variants))
	for i, v := range variants {
		w := &writer{assembly: a, kernels: v.Kernels, graph: v.Kernels.Graph, views: map[*ir.Tensor]*emit.View{}, recipes: map[*ir.Tensor]recipe{}}
		w.patterns = map[signature]*pattern{}
		if writers[i], bodies[i] = w, w.writeAll(); i < len(variants)-1 {
			w.offerConstants()
		}
	}
	if p.Symbols == 0 {
		p.Body = bodies[0]
		return a, which
	}
	suits, fits, privates := make([]ir.Affine, len(variants)), make([]ir.Affine, len(variants)), make([]ir.Affine, len(variants))
	for i, w := range writers {
		fits[i], privates[i] = ir.Fixed(1), a.derive(ir.OpMax, append(w.privates, ir.Affine{})...)
		if memory > 0 {
			fits[i] = a.atMost(w.shared.Add(privates[i].Times(target.Threads)), memory)
		}
		suits[i] = fits[i]
		for _, limit := range variants[i].Limits {
			holds := a.atMost(a.derive(ir.OpMul, limit.Sizes...), limit.Most)
			if limit.Beyond {
				holds = ir.Fixed(1).Sub(holds)
			}
			suits[i] = a.derive(ir.OpMin, suits[i], holds)
		}
	}
	for i, v := range variants {
		for j := 0; v.Overrides && j < i; j++ {
			suits[j] = a.derive(ir.OpMin, suits[j], ir.Fixed(1).Sub(suits[i]))
		}
	}
	chosen, open := make([]ir.Affine, len(variants)), ir.Fixed(1)
	for i, wish := range slices.Concat(suits, fits) {
		takes := a.derive(ir.OpMin, wish, open)
		chosen[i%len(variants)], open = chosen[i%len(variants)].Add(takes), open.Sub(takes)
		if wish.Equal(ir.Fixed(1)) {
			open = ir.Affine{}
		}
	}
	if !open.IsFixed() || open.Const > 0 {
		p.Assumes = append(p.Assumes, open.Times(-1))
	}
	for i, w := range writers {
		which = which.Add(chosen[i].Times(i))
		p.SharedEnd = p.SharedEnd.Add(a.derive(ir.OpMul, chosen[i], w.shared))
		p.PrivateEnd = p.PrivateEnd.Add(a.derive(ir.OpMul, chosen[i], privates[i]))
		for _, stmt := range bodies[i] {
			if len(variants) > 1 {
				stmt = &loop.If{Conds: []ir.Affine{chosen[i].Plus(-1)}, Then: loop.Block{stmt}}
			}
			p.Body = append(p.Body, stmt)
		}
	}
	return a, which
}

// symbolsOf returns one more than the highest symbol of a graph.
func symbolsOf(g *ir.Graph) int {
	count := g.Symbols()
	for _, port := range slices.Concat(g.Args, g.Results) {
		for _, size := range port.Tensor.Shape {
			size.EachSymbol(func(id int) { count = max(count, id+1) })
		}
	}
	for _, stage := range g.Stages {
		count = max(count, sizes.Symbols(stage))
	}
	return count
}
