// Package form writes the stages of another form of a fold. Each package under it derives one kind.
//
// All of a form is written in one set of loop variables: those of the source,
// and any that [Builder.Loop] adds. Each stage then keeps the loops that it names,
// in that order.
package form

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// spareLoops is how many loops a form may add to those of its source.
// Winograd adds the most: five for each of two axes.
const spareLoops = 10

// A Fold is a regular stage with no checks and one output, whose terms may be taken in any order.
type Fold struct {
	*fold.Combiner
	Stage *ir.Stage
	Book  *rules.Book
	Graph *Graph // for a form that sees through the producers of the fold
	// Budget is the drift that a form may spend to let its guard pass more often.
	Budget float64
}

// HasTerms reports whether no loop is known to be empty, and there is room for more loops.
func (f *Fold) HasTerms() bool {
	empty := func(l ir.Loop) bool { return l.Hi.IsFixed() && l.Hi.Const < 1 }
	return !slices.ContainsFunc(f.Stage.Loops, empty) && len(f.Stage.Loops)+spareLoops <= ir.MaxLoops
}

// IsStatic reports whether it has terms, and every loop has a known size. Only such a fold has a [Fold.Extent].
func (f *Fold) IsStatic() bool {
	return f.HasTerms() && f.Dynamic() == 0
}

// HasStaticReductions is [Fold.IsStatic] but for the loops that index the result.
func (f *Fold) HasStaticReductions() bool {
	return f.HasTerms() && f.Dynamic()&f.Stage.Reductions() == 0
}

// Dynamic returns the loops whose sizes are known only at run time.
func (f *Fold) Dynamic() (loops ir.LoopSet) {
	for id := range f.Stage.Loops {
		if !f.Size(id).IsFixed() {
			loops |= 1 << id
		}
	}
	return loops
}

// Type returns the type of the fold's result.
func (f *Fold) Type() ir.DType { return f.Term.Type }

// Extent returns the number of iterations of a loop.
func (f *Fold) Extent(id int) int { return f.Stage.Loops[id].Hi.Const }

// Size is [Fold.Extent] for a loop that may be dynamic.
func (f *Fold) Size(id int) ir.Affine { return f.Stage.Loops[id].Hi }

// Points returns the number of iterations of some loops together, as costs see it.
func (f *Fold) Points(loops ir.LoopSet) float64 {
	n := 1.0
	for id := range loops.All {
		n *= float64(f.Size(id).Nominal())
	}
	return n
}

// Parallel returns the loops that index the result.
func (f *Fold) Parallel() ir.LoopSet { return f.Stage.AllLoops() &^ f.Stage.Reductions() }

// Grounds returns the declarations that free the order of the fold's terms.
func (f *Fold) Grounds() rules.Citations {
	citations := slices.Clone(f.Citations)
	citations.Facts(f.Book, f.Op, f.Type(), properties.Commutative)
	return citations
}

// Values gives some loop variables a value.
type Values map[int]ir.Affine

// In returns e with the variables replaced by their values.
func (v Values) In(e *ir.Expr) *ir.Expr {
	vars := ir.Vars(ir.MaxLoops)
	for id, value := range v {
		vars[id] = value
	}
	return e.Subst(vars)
}

// List returns the loops of each set in turn.
func List(sets ...ir.LoopSet) (loops []int) {
	for _, set := range sets {
		loops = slices.AppendSeq(loops, set.All)
	}
	return loops
}

// A Builder writes a form, stage by stage.
type Builder struct {
	source *ir.Stage
	name   string
	loops  []ir.Loop
	stages []*ir.Stage
	graph  *Graph
}

// NewBuilder starts a form of a fold. The name sets its tensors apart from those of other forms.
func NewBuilder(f *Fold, name string) *Builder {
	return &Builder{source: f.Stage, name: f.Stage.Name() + ":" + name, loops: slices.Clone(f.Stage.Loops), graph: f.Graph}
}

// Loop adds a loop, and returns its number.
func (b *Builder) Loop(extent int) int { return b.LoopTo(ir.Fixed(extent)) }

// LoopTo is [Builder.Loop] for a size that may be dynamic.
func (b *Builder) LoopTo(size ir.Affine) int {
	b.loops = append(b.loops, ir.Loop{Hi: size})
	return len(b.loops) - 1
}

// Room returns how many more loops can be added.
func (b *Builder) Room() int { return ir.MaxLoops - len(b.loops) }

// Map adds a stage that stores a value with a dimension for each of the loops,
// and returns the read that yields the value again.
func (b *Builder) Map(suffix string, dims []int, value *ir.Expr) *ir.Expr {
	return b.Fold(suffix, dims, nil, value, nil)
}

// Fold is [Builder.Map] for a step that runs over further loops, from a constant.
func (b *Builder) Fold(suffix string, dims, over []int, step, start *ir.Expr) *ir.Expr {
	return b.Folds(suffix, dims, over, []*ir.Expr{step}, []*ir.Expr{start})[0]
}

// Folds is [Builder.Fold] for several steps side by side, in one stage.
func (b *Builder) Folds(suffix string, dims, over []int, steps, starts []*ir.Expr) (reads []*ir.Expr) {
	outs := make([]ir.Output, len(steps))
	for i, step := range steps {
		out := ir.Output{Tensor: &ir.Tensor{Name: b.name + suffix, Type: step.Type}, Value: step, Init: starts[i]}
		if i > 0 {
			out.Tensor.Name += fmt.Sprint(i + 1)
		}
		for _, id := range b.proper(dims) {
			out.Index, out.Tensor.Shape = append(out.Index, ir.Var(id)), append(out.Tensor.Shape, b.loops[id].Hi)
		}
		outs[i], reads = out, append(reads, ir.Read(out.Tensor, out.Index...))
	}
	b.add(slices.Concat(dims, over), outs...)
	return reads
}

// Stages returns the stages so far.
func (b *Builder) Stages() []*ir.Stage { return slices.Clip(b.stages) }

// Finish defines the source's output by a step over some loops, from the
// source's initial value, and returns all the stages.
func (b *Builder) Finish(over []int, step *ir.Expr) []*ir.Stage {
	out := b.source.Outputs[0]
	out.Value = step
	b.add(slices.Concat(List(ir.LoopsOf(out.Index...)), over), out)
	return b.stages
}

// proper leaves out the loops of one iteration, as normal form does.
func (b *Builder) proper(loops []int) []int {
	return slices.DeleteFunc(slices.Clone(loops), func(id int) bool { return b.loops[id].Hi.Equal(ir.Fixed(1)) })
}

func (b *Builder) add(loops []int, outs ...ir.Output) {
	s := &ir.Stage{Sources: b.source.Sources, Outputs: outs}
	vars := make([]ir.Affine, len(b.loops))
	for _, id := range b.proper(loops) {
		vars[id], s.Loops = ir.Var(len(s.Loops)), append(s.Loops, b.loops[id])
	}
	for i, out := range outs {
		outs[i].Index, outs[i].Value = ir.SubstAll(out.Index, vars), out.Value.Subst(vars).Simplify(s.Bounds)
	}
	for i, out := range outs {
		if out.Init == nil || s.Reductions() != 0 {
			continue
		}
		start := out.Init.Subst(out.Index) // a fold of one step is a map
		outs[i].Init, outs[i].Value = nil, rules.Replace(out.Value, map[ir.Key]*ir.Expr{ir.Acc(start.Type, i).Key(): start}, nil)
	}
	b.stages = append(b.stages, s)
}

// OrZero returns e where every condition is >= 0, and zero elsewhere. If e is
// itself padded with zeros, the two guards become one, with no redundant condition.
func OrZero(conditions []ir.Affine, e *ir.Expr) *ir.Expr {
	var kept []ir.Affine
	if e.Op == ir.OpGuard && rules.IsConstant(e.Args[1], 0) {
		kept, e = slices.Clone(e.Index), e.Args[0]
	}
	for _, condition := range conditions {
		implies := func(other ir.Affine) bool {
			slack := condition.Sub(other)
			return slack.IsFixed() && slack.Const >= 0
		}
		if !slices.ContainsFunc(kept, implies) {
			kept = append(kept, condition)
		}
	}
	return ir.Guard(kept, e, ir.Const(e.Type, 0))
}
