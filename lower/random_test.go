package lower_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

var programs = flag.Int("programs", 120, "how many random programs to run on each instruction set")

const (
	inputLen  = 256
	mostTrips = 3
	mostDepth = 4
)

// A generator writes a random nest that keeps far more values alive than there are registers.
type generator struct {
	*builder
	rng     *rand.Rand
	types   []ir.DType
	gathers bool
	budget  int

	inputs, outputs, scratch map[ir.DType]*loop.Buffer

	live      []*loop.Value
	bounds    [256][2]int
	iteration ir.Affine // numbers the iterations of the enclosing loops,
	instances int       // of which there are at most this many
	piece     ir.Affine // the iteration of the parallel loop
}

func generate(seed int, isa ir.ISA) *builder {
	rng := seeded(seed)
	g := &generator{
		builder: newBuilder(max(mostLanes(isa)>>oneOf(rng, 0, 0, 1, 1, 2, 3, 4), 1)), rng: rng, budget: 50 + rng.IntN(400), instances: 1,
		inputs: map[ir.DType]*loop.Buffer{}, outputs: map[ir.DType]*loop.Buffer{}, scratch: map[ir.DType]*loop.Buffer{},
	}
	g.gathers = g.lanes <= mostLanes(isa, ir.I64)
	g.types = []ir.DType{ir.I1, ir.F32, ir.I32, oneOf(rng, allTypes...), oneOf(rng, allTypes...)}
	g.types = slices.DeleteFunc(g.types, func(t ir.DType) bool { return g.lanes > mostLanes(isa, t) })
	for _, t := range allTypes {
		g.inputs[t], g.outputs[t], g.scratch[t] = g.arg(randomArray(rng, t, inputLen)), g.result(t, 0), g.result(t, mostTrips*inputLen)
	}
	g.each(mostTrips, func(i ir.Affine) {
		g.bounds[0], g.iteration, g.instances, g.piece = [2]int{0, mostTrips - 1}, i, mostTrips, i
		for g.budget > 0 {
			g.statements(0)
		}
	}).Parallel = rng.IntN(2) == 0
	return g.builder
}

func (g *generator) chance(oneIn int) bool { return g.rng.IntN(oneIn) == 0 }

func (g *generator) extremes(a ir.Affine) (lo, hi int) {
	lo, hi, _ = a.Range(func(id int) (int, int, bool) { return g.bounds[id][0], g.bounds[id][1], true })
	return lo, hi
}

func (g *generator) index() ir.Affine {
	a := ir.Fixed(g.rng.IntN(7) - 3)
	for range g.rng.IntN(4) {
		a = a.Add(ir.Var(g.rng.IntN(g.vars)).Times(oneOf(g.rng, 1, 1, -1, 2, 3, 5)))
		if g.chance(6) {
			a = oneOf(g.rng, a.FloorDiv, a.Mod)(2 + g.rng.IntN(4))
		}
	}
	return a
}

// place returns an offset from which a reach, forwards or backwards, stays in an input.
func (g *generator) place(reach int) ir.Affine {
	a := g.index()
	lo, hi := g.extremes(a)
	room := inputLen - 1 - (hi - lo) - max(reach, -reach)
	if room < 0 {
		return g.place(reach)
	}
	return a.Plus(oneOf(g.rng, 0, room, g.rng.IntN(room+1)) - lo - min(reach, 0))
}

func (g *generator) statements(depth int) {
	for range 1 + g.rng.IntN(25) {
		g.budget--
		g.streaming = g.chance(4)
		switch n := g.rng.IntN(40); {
		case n < 3 && depth < mostDepth && g.budget > 0:
			g.loop(depth + 1)
		case n < 5 && depth < mostDepth && g.budget > 0:
			g.branch(depth + 1)
		case n < 7 && g.vars < 20:
			g.let()
		case n < 9:
			t, stride := oneOf(g.rng, g.types...), g.stride()
			g.store(g.scratch[t], g.place(stride*(g.lanes-1)).Add(g.piece.Times(inputLen)), stride, g.mask(), g.pick(t))
		case n < 10:
			g.add(&loop.Prefetch{Buffer: g.inputs[ir.F32], Offset: g.index().Times(1 << 28), Far: g.chance(2)})
		default:
			g.live = append(g.live, g.compute(oneOf(g.rng, g.types...)))
		}
	}
	for _, v := range g.live[max(len(g.live)-g.rng.IntN(40), 0):] {
		if g.chance(3) {
			g.observe(v)
		}
	}
}

// observe stores a value where nothing else is stored.
func (g *generator) observe(v *loop.Value) {
	out := g.outputs[v.Type.Elem]
	g.store(out, g.iteration.Times(g.lanes).Plus(out.Len), 1, nil, v)
	out.Len += g.instances * g.lanes
}

// nested builds a block, and forgets its names afterwards.
func (g *generator) nested(build func()) {
	live, vars, iteration, instances := len(g.live), g.vars, g.iteration, g.instances
	build()
	g.live, g.vars, g.iteration, g.instances = g.live[:live], vars, iteration, instances
}

func (g *generator) let() {
	of := []ir.Affine{g.index(), g.index()}
	lo0, hi0 := g.extremes(of[0])
	lo1, hi1 := g.extremes(of[1])
	g.add(&loop.Let{Var: g.vars, Op: oneOf(g.rng, ir.OpMin, ir.OpMax), Of: of})
	g.bounds[g.vars] = [2]int{min(lo0, lo1), max(hi0, hi1)}
	g.vars++
}

func (g *generator) loop(depth int) {
	var inits, states []*loop.Value
	for range oneOf(g.rng, 0, 1, 2, 5, 14, 45) {
		inits = append(inits, g.pick(oneOf(g.rng, g.types...)))
	}
	lo, trips := g.index(), oneOf(g.rng, ir.Fixed(1+g.rng.IntN(mostTrips)), g.index().Mod(mostTrips+2).Plus(-1))
	g.nested(func() {
		least, most := g.extremes(lo)
		g.bounds[g.vars] = [2]int{least, most + mostTrips - 1}
		states = g.fold(lo, lo.Add(trips), inits, func(i ir.Affine, states []*loop.Value) (next []*loop.Value) {
			g.iteration, g.instances = g.iteration.Times(mostTrips).Add(i.Sub(lo)), g.instances*mostTrips
			g.live = append(g.live, states...)
			g.statements(depth)
			for _, state := range states {
				other := g.pick(state.Type.Elem)
				if !g.chance(3) {
					other = g.apply(oneOf(g.rng, ir.OpAdd, ir.OpSub), state, other)
				}
				next = append(next, other)
			}
			return next
		})
	})
	g.live = append(g.live, states...)
}

func (g *generator) branch(depth int) {
	branch := &loop.If{Any: g.mask()}
	for range g.rng.IntN(3) {
		branch.Conds = append(branch.Conds, g.index())
	}
	g.add(branch)
	g.nested(func() { g.within(&branch.Then, func() { g.statements(depth) }) })
	if g.chance(2) {
		g.nested(func() { g.within(&branch.Else, func() { g.statements(depth) }) })
	}
	if g.chance(60) {
		arm := oneOf(g.rng, &branch.Then, &branch.Else)
		*arm = append(*arm, &loop.Fail{Message: "stopped"})
	}
}

func (g *generator) stride() int { return oneOf(g.rng, 1, 1, 1, 1, 0, 0, 2, -1, 5) }

func (g *generator) mask() *loop.Value {
	if g.chance(3) {
		return g.pick(ir.I1)
	}
	return nil
}

// pick returns a value in scope, often a recent one, or a new one.
func (g *generator) pick(t ir.DType) *loop.Value {
	for tries := 0; tries < 12 && len(g.live) > 0; tries++ {
		if v := g.live[len(g.live)-1-g.rng.IntN(min(len(g.live), oneOf(g.rng, 4, 1000)))]; v.Type.Elem == t && !g.chance(5) {
			return v
		}
	}
	return g.leaf(t)
}

func (g *generator) leaf(t ir.DType) *loop.Value {
	stride := g.stride()
	switch n := g.rng.IntN(8); {
	case n == 0:
		return g.splat(t, oneOf(g.rng, 0, randomBits(g.rng, t)))
	case n < 4 && t == ir.I1:
		return g.prefix(g.index().Plus(g.rng.IntN(g.lanes)))
	case n == 1 && (t == ir.I32 || t == ir.I64):
		return g.ramp(t, g.index(), stride)
	case n == 2 && g.gathers:
		return g.gather(g.inputs[t], g.place(15), g.apply(ir.OpAnd, g.leaf(ir.I64), g.splat(ir.I64, 15)), nil)
	case n == 3:
		return g.load(g.scratch[t], g.place(stride*(g.lanes-1)).Add(g.piece.Times(inputLen)), stride, nil)
	}
	return g.load(g.inputs[t], g.place(stride*(g.lanes-1)), stride, g.mask())
}

func (g *generator) compute(t ir.DType) *loop.Value {
	other := oneOf(g.rng, g.types...)
	switch n := g.rng.IntN(12); {
	case n < 2:
		return g.leaf(t)
	case n == 2:
		return g.shuffle(oneOf(g.rng, picks(g.rng, g.lanes)...), g.pick(t), g.pick(t))
	case n == 3 && (t.IsFloat() || !other.IsFloat()):
		return g.cast(oneOf(g.rng, ir.OpConvert, ir.OpConvertU), t, g.pick(other))
	case n < 6:
		kept := g.pick(t)
		mask := g.apply(oneOf(g.rng, ir.OpLt, ir.OpLe), g.pick(other), g.pick(other))
		arms := []*loop.Value{g.arithmetic(kept, t), oneOf(g.rng, kept, kept, g.pick(t))}
		first := g.rng.IntN(2)
		return g.apply(ir.OpSelect, oneOf(g.rng, mask, g.pick(ir.I1)), arms[first], arms[1-first])
	case n == 7 && (t == ir.F32 || t == ir.I32):
		dots := slices.DeleteFunc(ir.Dots(), func(op ir.Op) bool { return op.Info().Dot.Sum != t })
		return g.apply(oneOf(g.rng, dots...), g.pick(ir.I32), g.pick(ir.I32), g.pick(t))
	case n == 6 && t.IsFloat():
		return g.apply(ir.OpFMA, g.pick(t), g.arithmetic(g.pick(t), t), g.apply(oneOf(g.rng, ir.OpNeg, ir.OpAbs), g.pick(t)))
	}
	return g.arithmetic(g.pick(oneOf(g.rng, t, t, other)), t)
}

// arithmetic applies a random op to x and other values, for a result of some type.
func (g *generator) arithmetic(x *loop.Value, t ir.DType) *loop.Value {
	elem := x.Type.Elem
	op := oneOf(g.rng, append(opsOf(elem), ir.OpFMA, ir.OpFMA, ir.OpFMA, ir.OpNeg)...)
	if op == ir.OpScale || typeOf(op, elem) != t {
		return g.arithmetic(g.pick(oneOf(g.rng, t, elem)), t)
	}
	args := []*loop.Value{g.pick(elem), g.pick(elem), g.pick(elem)}[:op.Arity()]
	args[g.rng.IntN(len(args))] = x
	if (op == ir.OpDiv || op == ir.OpDivU) && !elem.IsFloat() {
		args[1] = g.apply(ir.OpOr, args[1], g.splat(elem, 1))
	}
	return g.apply(op, args...)
}

// programCount returns how many random programs to try.
func programCount() int {
	if testing.Short() {
		return *programs / 8
	}
	return *programs
}

func TestRandomPrograms(t *testing.T) {
	onEachISA(t, func(t *testing.T, target ir.Target) {
		for seed := 0; seed < programCount() && !t.Failed(); seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { agree(t, generate(seed, target.ISA), target, seed%2 == 0) })
		}
	})
}
