package ir

import (
	"slices"

	"github.com/lawloom/lawloom/internal/diag"
)

// A Tensor is a value: an argument, a constant or the output of one stage.
// Its elements are in row-major order.
type Tensor struct {
	Name  string // unique in its graph, without spaces
	Type  DType
	Shape []Affine // constants, or expressions in symbols

	Data   *Array // a constant's elements in any shape, or one element that stands for all
	Elided bool   // a constant whose elements the source left out
	// InPlace marks a result that is stored only in part. The caller has put its initial
	// value where it goes, so that code need not, and that may be where an argument lies.
	InPlace bool
}

// Sizes returns the [Affine.Nominal] shape, and whether it is free of symbols.
func (t *Tensor) Sizes() (sizes []int, static bool) {
	sizes, static = make([]int, len(t.Shape)), true
	for i, size := range t.Shape {
		sizes[i], static = size.Nominal(), static && size.IsFixed()
	}
	return sizes, static
}

// Shape returns the shape with these constant sizes.
func Shape(sizes ...int) []Affine {
	shape := make([]Affine, len(sizes))
	for i, n := range sizes {
		shape[i] = Fixed(n)
	}
	return shape
}

// A Loop runs its variable over [Lo, Hi). The bounds may use symbols and outer loops.
type Loop struct{ Lo, Hi Affine }

// Box returns the loops over a shape.
func Box(shape ...Affine) []Loop {
	loops := make([]Loop, len(shape))
	for i, size := range shape {
		loops[i].Hi = size
	}
	return loops
}

// A Stage is the one kind of node in a graph.
//
// Each output is first filled with its Init. Then, at each point of the domain
// in lexicographic order, the checks are made, every Value is computed, and
// then every Value is stored at its Index. A loop that an output's index does
// not use is a reduction: its Value folds by reading [Acc]. A [Read] of the
// stage's own output sees what has been stored so far.
type Stage struct {
	Loops   []Loop
	Outputs []Output
	Checks  []Check

	// Statements makes the stage a loop nest. It then has no Loops or Checks, and
	// its outputs have only a Tensor and perhaps an Init.
	Statements []Statement

	// Uncut asks the normal form to split no loop for the sake of this stage's indices. They divide
	// loops into blocks, as those of a quantized tensor do, which is no concern of the stages around it.
	Uncut bool

	// Sources holds the op that the stage came from, and then those absorbed into it.
	Sources []Source
}

// An Output is a tensor that a stage defines.
type Output struct {
	Tensor *Tensor
	Index  []Affine
	Value  *Expr
	// Init is over the tensor's own coordinates: variable i is dimension i.
	// It is nil if every element is stored before it is read.
	Init *Expr
}

// A Check makes the program fail with a message unless Cond holds.
type Check struct {
	Cond    *Expr
	Message string
}

// A Span is the bytes [Start, End) of a source file. Its methods Line and Column count
// from 1, and String gives file:line:col. The zero Span is no place.
type Span = diag.Span

// A Source is an op in the program's text.
type Source struct {
	Op   string // such as "linalg.generic"; for reports, never for planning
	Name string // of this very op, in a format that names them
	Span Span
	// Minor marks an op that only arranges data or control. It gets no verdict, unless as a loop nest.
	Minor bool
	// Part marks a stage or statement that only serves the one that stands for the op.
	Part bool
}

// String returns the op's name, after "part of" if it is a part.
func (s Source) String() string {
	if s.Part {
		return "part of " + s.Op
	}
	return s.Op
}

// Name returns the name of the stage's first output, or "" if it has none.
func (s *Stage) Name() string {
	if len(s.Outputs) == 0 {
		return ""
	}
	return s.Outputs[0].Tensor.Name
}

// Span returns where the stage is in the source.
func (s *Stage) Span() Span {
	if len(s.Sources) == 0 {
		return Span{}
	}
	return s.Sources[0].Span
}

// Bounds returns the range of a loop variable. It is a [Bounds].
func (s *Stage) Bounds(id int) (lo, hi int, ok bool) {
	lo, _, loKnown := s.Loops[id].Lo.Range(s.Bounds)
	_, hi, hiKnown := s.Loops[id].Hi.Range(s.Bounds)
	return lo, hi - 1, loKnown && hiKnown && lo < hi
}

// Length returns how many values a loop variable takes, as costs see it.
func (s *Stage) Length(id int) int {
	if lo, hi, known := s.Bounds(id); known || s.Loops[id].Hi.IsFixed() {
		return hi - lo + 1
	}
	return s.Loops[id].Hi.Nominal()
}

// AllLoops returns the set of the stage's loops.
func (s *Stage) AllLoops() LoopSet { return 1<<len(s.Loops) - 1 }

// Reductions returns the loops that some output's index does not use.
func (s *Stage) Reductions() LoopSet {
	var set LoopSet
	for _, out := range s.Outputs {
		set |= s.AllLoops() &^ LoopsOf(out.Index...)
	}
	return set
}

// IsRegular reports whether the stage is a map or a fold over a box: its
// outputs are indexed by the same distinct loops, which cover them exactly,
// and it reads them only through [Acc]. A dimension of size 1 may be indexed by 0.
func (s *Stage) IsRegular() bool {
	if s.IsNest() {
		return false
	}
	for _, l := range s.Loops {
		if !l.Lo.Equal(Affine{}) || LoopsOf(l.Hi) != 0 {
			return false
		}
	}
	for _, out := range s.Outputs {
		var used LoopSet
		for d, a := range out.Index {
			if a.Equal(Affine{}) && out.Tensor.Shape[d].Equal(Fixed(1)) {
				continue
			}
			id, ok := a.AsVar()
			if !ok || used.Has(id) || !s.Loops[id].Hi.Equal(out.Tensor.Shape[d]) {
				return false
			}
			used |= 1 << id
		}
		if used != LoopsOf(s.Outputs[0].Index...) {
			return false
		}
	}
	readsItself := false
	Walk(func(e *Expr) {
		readsItself = readsItself || (e.Op == OpRead || e.Op == OpGather) && s.Defines(e.Tensor)
	}, s.Exprs()...)
	return !readsItself
}

// IsMap reports whether the stage is regular and computes each element from
// its inputs alone, with no fold.
func (s *Stage) IsMap() bool {
	usesAcc := slices.ContainsFunc(s.Exprs(), (*Expr).UsesAcc)
	return !usesAcc && s.Reductions() == 0 && s.IsRegular()
}

// Defines reports whether t is an output of the stage.
func (s *Stage) Defines(t *Tensor) bool {
	return slices.ContainsFunc(s.Outputs, func(out Output) bool { return out.Tensor == t })
}

// Exprs returns the stage's initial values, values and conditions.
func (s *Stage) Exprs() []*Expr {
	return s.appendExprs(make([]*Expr, 0, 4)) // on the caller's stack
}

func (s *Stage) appendExprs(all []*Expr) []*Expr {
	for _, out := range s.Outputs {
		if out.Init != nil {
			all = append(all, out.Init)
		}
		if out.Value != nil {
			all = append(all, out.Value)
		}
	}
	for _, st := range s.Statements {
		all = append(all, st.Exprs()...)
	}
	for _, check := range s.Checks {
		all = append(all, check.Cond)
	}
	return all
}

// Inputs returns the tensors that the stage reads or gathers from, each once.
func (s *Stage) Inputs() []*Tensor {
	var inputs []*Tensor
	Walk(func(e *Expr) {
		if (e.Op == OpRead || e.Op == OpGather) && !slices.Contains(inputs, e.Tensor) {
			inputs = append(inputs, e.Tensor)
		}
	}, s.Exprs()...)
	return inputs
}

// Map returns a copy of the stage with each of its [Stage.Exprs] replaced by
// what change returns, given the bounds of that expression's variables.
func (s *Stage) Map(change func(e *Expr, bounds Bounds) *Expr) *Stage {
	next := &Stage{Loops: s.Loops, Outputs: slices.Clone(s.Outputs), Checks: slices.Clone(s.Checks), Uncut: s.Uncut, Sources: s.Sources}
	for i, out := range s.Outputs {
		if out.Init != nil {
			next.Outputs[i].Init = change(out.Init, (&Stage{Loops: Box(out.Tensor.Shape...)}).Bounds)
		}
		if out.Value != nil {
			next.Outputs[i].Value = change(out.Value, s.Bounds)
		}
	}
	for _, st := range s.Statements {
		st.Change(func(e *Expr) *Expr { return change(e, st.Bounds) })
		next.Statements = append(next.Statements, st)
	}
	for i, check := range s.Checks {
		next.Checks[i].Cond = change(check.Cond, s.Bounds)
	}
	return next
}

// At returns the element of a map's output t at an index, as an expression in
// the variables of that index.
func (s *Stage) At(t *Tensor, index []Affine) *Expr {
	out := s.Outputs[slices.IndexFunc(s.Outputs, func(out Output) bool { return out.Tensor == t })]
	vars := make([]Affine, len(s.Loops))
	for d, a := range out.Index {
		if id, ok := a.AsVar(); ok {
			vars[id] = index[d]
		}
	}
	return out.Value.Subst(vars)
}

// NewMap returns the stage that sets each element of t to value, in which
// variable i is dimension i.
func NewMap(t *Tensor, value *Expr, sources ...Source) *Stage {
	return &Stage{Loops: Box(t.Shape...), Outputs: []Output{{Tensor: t, Index: Vars(len(t.Shape)), Value: value}}, Sources: sources}
}
