package dataflow

// Weights that the source widens would be widened once, at compile time, like any other map of
// constants. [Narrow] stores their operands instead, each at its own width (encoding.go), and
// leaves the widening to a map that runs on every call. That is an ordinary producer: inlined,
// it widens in registers, and fused, tile by tile. No bit of a result changes.

import (
	"cmp"
	"errors"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// fewestNarrowed is how many elements a constant needs before its width matters.
const fewestNarrowed = 1 << 10

// Narrow has a stage read each constant that is a cheap map of narrow ones from a map STAGE.wide,
// which is not run at compile time. A gather, or a fallback, computes such an element for itself.
func Narrow(g *Graph, step directive.Step) error {
	n, err := g.Find(step.Names[0])
	if err != nil {
		return err
	}
	if !g.settled {
		g.Nodes()
	}
	if n.constant || n.Widens || !n.Stage.IsRegular() {
		return errors.New("only a regular stage that runs on each call reads its constants narrow")
	}
	before, inputs, count := n.Version, n.Inputs, len(g.nodes)
	narrowGathers(g, n)
	for tried := map[ir.Key]bool{}; ; {
		e := nextConstant(g, n.Stage, tried)
		if e == nil {
			break
		}
		tried[e.Key()] = true
		narrowConstant(g, n, e)
	}
	if n.Version == before {
		return errors.New("the stage reads no constant that is widened")
	}
	g.sweep(inputs)
	// No other node becomes a constant or stops being one, so the next of a model's hundreds of such steps need not sort the graph.
	for _, added := range g.nodes[count:] {
		added.constant = g.isConstant(added)
	}
	g.settled = true
	return nil
}

// nextConstant returns a largest part of a stage's values that reads only constants and has not been tried, or nil.
func nextConstant(g *Graph, s *ir.Stage, tried map[ir.Key]bool) (found *ir.Expr) {
	if !slices.ContainsFunc(s.Inputs(), func(t *ir.Tensor) bool { return g.IsKnown(t) && sizes.Elements(t) >= fewestNarrowed/2 }) {
		return nil
	}
	traits, seen := traitsOf(g, s), map[ir.Key]bool{}
	var search func(*ir.Expr)
	search = func(e *ir.Expr) {
		has := traits[e.Key()]
		switch {
		case found != nil || seen[e.Key()] || tried[e.Key()]:
		case has.reads && !has.readsLate && !has.fails && !e.UsesAcc():
			found = e
		case e.Op != ir.OpGuard: // under a guard, a part may not exist on its own
			seen[e.Key()] = true
			for _, arg := range e.Args {
				search(arg)
			}
		}
	}
	for _, out := range s.Outputs {
		search(out.Value)
	}
	return found
}

// mostWrittenOut bounds the maps that are written out for one constant, since each may double the reads.
const mostWrittenOut = 32

// writtenOut returns e with the values of the maps of constants in place of their reads.
func writtenOut(g *Graph, e *ir.Expr, bounds ir.Bounds) *ir.Expr {
	room := mostWrittenOut
	var inline func(*ir.Expr) *ir.Expr
	inline = func(e *ir.Expr) *ir.Expr {
		p := g.producer[e.Tensor]
		if e.Op != ir.OpRead || p == nil || !p.constant || room == 0 || !isReconstructable(g, p) || mayFail(p.Stage) {
			return e
		}
		room--
		return p.Stage.At(e.Tensor, e.Index).Simplify(bounds).Rewrite(inline)
	}
	return e.Rewrite(inline)
}

func mayFail(s *ir.Stage) (fails bool) {
	ir.Walk(func(e *ir.Expr) { fails = fails || e.Op == ir.OpGather || Divides(e) }, s.Exprs()...)
	return fails
}

// narrowGathers has a stage gather from the operands of each table that is a cheap map or a view of narrow ones.
func narrowGathers(g *Graph, n *Node) {
	for _, t := range n.Inputs {
		p := g.producer[t]
		if p == nil || !p.constant || len(t.Shape) == 0 || !isReconstructable(g, p) || !n.Gathers(p) || n.Role != Ordinary {
			continue
		}
		own := &ir.Stage{Loops: ir.Box(t.Shape...)}
		value := writtenOut(g, ir.Read(t, ir.Vars(len(t.Shape))...), own.Bounds)
		computed, along := computedIn(n.Stage, t), len(t.Shape)-1
		if computed.Has(along) {
			along = -1
		}
		code := encode(g, value, t.Shape, along, p.Stage.Sources...)
		if !code.pays(t.Type, t.Shape) && (!code.narrow || value.Op != ir.OpRead) || !checksAlong(value, t.Shape, computed) {
			continue
		}
		if 3*code.bytes <= 2*bytesRead(value) && !slices.ContainsFunc(t.Shape, ir.Fixed(1).Equal) { // a code has no dimension of 1 to check
			value = code.decode()
		}
		g.restage(n, substitute(n.Stage, ir.NewMap(t, value, p.Stage.Sources...)))
	}
}

// bytesRead returns the size of the tensors that e reads.
func bytesRead(e *ir.Expr) (bytes float64) {
	ir.Walk(func(e *ir.Expr) {
		if e.Tensor != nil {
			bytes += float64(sizes.Elements(e.Tensor) * e.Type.Size())
		}
	}, e)
	return bytes
}

// narrowConstant has a stage read a part of its values from a map that widens it, if that saves memory.
func narrowConstant(g *Graph, n *Node, e *ir.Expr) {
	value, shape, index := ownDomain(n.Stage, e, n.Axis)
	if sizes.AnyDynamic(shape...) || sizes.Volume(sizes.Nominal(shape)) < fewestNarrowed {
		return
	}
	// The dimensions of the reductions come first, so that the lanes can lie along the last.
	summed := summedIn(n.Stage, index)
	order := slices.AppendSeq(slices.Collect(summed.All), ((1<<len(shape) - 1) &^ summed).All)
	vars, along := make([]ir.Affine, len(shape)), -1
	for place, d := range order {
		vars[d] = ir.Var(place)
		if l, plain := index[d].AsVar(); plain && n.Stage.Reductions().Has(l) && (along < 0 || shape[d].Const%fieldsEach == 0) {
			along = place
		}
	}
	shape, index = permuted(shape, order), permuted(index, order)
	bounds := (&ir.Stage{Loops: ir.Box(shape...)}).Bounds
	value = writtenOut(g, value.Subst(vars), bounds)

	code := encode(g, value, shape, along, n.Stage.Sources...)
	if !code.pays(e.Type, shape) {
		return
	}
	swap := func(with *ir.Expr) *ir.Stage {
		return replace(n.Stage, func(x *ir.Expr) *ir.Expr {
			if x.Key() == e.Key() {
				return with
			}
			return nil
		})
	}
	if n.IsFallback() {
		g.restage(n, swap(value.Subst(index).Simplify(n.Stage.Bounds)))
		return
	}
	wide := ir.NewMap(&ir.Tensor{Name: g.freshName(n.Name + ".wide"), Type: e.Type, Shape: shape}, code.decode(), n.Stage.Sources...)
	t := wide.Outputs[0].Tensor
	reader := swap(ir.Read(t, index...))
	// Blocks and words become loops, so that a scale or a word is loaded once for all that share it.
	// The steps of a summary keep their axis, which they have in common.
	for along >= 0 && n.Role != Blockwise && len(reader.Loops) < ir.MaxLoops {
		inner := blockOf(wide.Outputs[0].Value, along, wide.Loops[along].Hi.Const)
		if inner == 1 {
			break
		}
		loop, _ := index[along].AsVar()
		wide = splitLoop(wide, along, inner)
		t.Shape, wide.Outputs[0].Index = sizes.OfLoops(wide), ir.Vars(len(wide.Loops))
		index = slices.Replace(ir.SubstAll(index, splitVars(len(reader.Loops), loop, inner)), along, along+1, ir.Var(loop), ir.Var(loop+1))
		reader = replace(splitLoop(reader, loop, inner), func(x *ir.Expr) *ir.Expr {
			if x.Tensor == t {
				return ir.Read(t, index...)
			}
			return nil
		})
	}
	g.add(&Node{Stage: wide, Axis: -1, Widens: true, Summed: summedIn(reader, index)})
	g.restage(n, reader)
}

// summedIn returns the dimensions of a read that move with a stage's reductions.
func summedIn(s *ir.Stage, index []ir.Affine) (dims ir.LoopSet) {
	for d, a := range index {
		if ir.LoopsOf(a)&s.Reductions() != 0 {
			dims |= 1 << d
		}
	}
	return dims
}

func permuted(list []ir.Affine, order []int) (out []ir.Affine) {
	for _, d := range order {
		out = append(out, list[d])
	}
	return out
}

// divisorsOf returns the numbers by which the indices in e divide a loop, the least first.
func divisorsOf(e *ir.Expr, loop int) (divisors []int) {
	var note func(ir.Affine)
	note = func(a ir.Affine) {
		for _, t := range a.Terms {
			if t.Of != nil && ir.LoopsOf(*t.Of).Has(loop) {
				divisors = append(divisors, t.By)
				note(*t.Of)
			}
		}
	}
	ir.Walk(func(e *ir.Expr) {
		for _, a := range e.Index {
			note(a)
		}
	}, e)
	slices.SortFunc(divisors, cmp.Compare)
	return slices.Compact(divisors)
}

// blockOf returns the length of the shortest runs of a loop by which e divides it evenly, or 1.
func blockOf(e *ir.Expr, loop, extent int) int {
	for _, by := range divisorsOf(e, loop) {
		for rest := extent; rest != 0; {
			by, rest = rest, by%rest
		}
		if 1 < by && by < extent {
			return by
		}
	}
	return 1
}

// splitVars returns the value of each of so many loops, once one of them is split into two.
func splitVars(loops, loop, inner int) []ir.Affine {
	return slices.Replace(ir.Vars(loops+1), loop, loop+2, ir.Var(loop).Times(inner).Add(ir.Var(loop+1)))
}

// splitLoop returns a stage that visits the same points in the same order, with two loops in place of one.
func splitLoop(s *ir.Stage, loop, inner int) *ir.Stage {
	vars := splitVars(len(s.Loops), loop, inner)
	next := &ir.Stage{Outputs: slices.Clone(s.Outputs), Checks: slices.Clone(s.Checks), Sources: s.Sources}
	next.Loops = slices.Concat(s.Loops[:loop], ir.Box(s.Loops[loop].Hi.FloorDiv(inner), ir.Fixed(inner)), s.Loops[loop+1:])
	for i, out := range s.Outputs {
		next.Outputs[i].Index, next.Outputs[i].Value = ir.SubstAll(out.Index, vars), out.Value.Subst(vars).Simplify(next.Bounds)
	}
	for i, check := range s.Checks {
		next.Checks[i].Cond = check.Cond.Subst(vars).Simplify(next.Bounds)
	}
	return next
}
