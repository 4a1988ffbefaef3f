package delta

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// shortestRow is the fewest elements that are worth a mark: to test one takes about as long as to copy so many.
const shortestRow = 16

// patched returns the stages that write the rows which change, or nil. A row is
// the elements that agree in the dimensions which decide that.
func (r *rewriter) patched(s *state) []*ir.Stage {
	if s.stage.IsNest() {
		return r.scattered(s)
	} else if !s.stage.IsMap() {
		return nil
	}
	index := written(s.variables, s.axis)
	value := r.element(s, index, s.to.Shape)
	changes := s.changes(value, index, s.to.Shape)
	m := marking{changes.Loops()}
	if s.axis >= 0 {
		m.dims |= 1
	}
	if changes.Op == ir.OpConst || !m.pays(s.to.Shape) {
		return nil
	}
	stale, dirty := r.masks(s, m)
	marks := ir.Vars(m.dims.Len())
	needed := ir.Apply(ir.OpOr, ir.Read(dirty, marks...), ir.Guard(s.isOld(ir.Var(0)), ir.Read(stale, marks...), build.Bool(true)))
	return []*ir.Stage{ir.NewMap(dirty, changes.Subst(m.spread(len(index), 0)), s.stage.Sources...), r.rows(s, m, needed, value)}
}

// scattered is patched for a loop nest that makes one store to the argument.
func (r *rewriter) scattered(s *state) []*ir.Stage {
	store, initial := s.stage.Statements[0], s.stage.Outputs[0].Init
	if len(s.stage.Statements) > 1 || store.Scatter == nil || s.axis >= 0 || initial == nil {
		return nil
	}
	initial = (&follower{r, mostSteps}).follow(initial, nil)
	if !isNever(s.changes(initial, s.variables, s.to.Shape)) || readsOwn(store) {
		return nil
	}
	var m marking
	for d, e := range store.Scatter.Args {
		if _, isAffine := build.AffineOf(e); !isAffine {
			m.dims |= 1 << d
		}
	}
	if !m.pays(s.to.Shape) {
		return nil
	}
	stale, dirty := r.masks(s, m)
	mark := store
	mark.Tensor, mark.Scatter, mark.Value = dirty, ir.Gather(dirty, marked(m, store.Scatter.Args)...), build.Bool(true)
	marker := &ir.Stage{Outputs: []ir.Output{{Tensor: dirty, Init: build.Bool(false)}}, Statements: []ir.Statement{mark}, Sources: s.stage.Sources}

	store.Tensor, store.Place = s.to, slices.Concat([]int{2}, store.Place[1:])
	store.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Tensor != s.new:
			return e
		case e.Op == ir.OpGather:
			return ir.Gather(s.to, e.Args...)
		}
		return ir.Read(s.to, e.Index...)
	})
	nest := r.rows(s, m, ir.Read(stale, ir.Vars(m.dims.Len())...), initial)
	nest.Statements = append(nest.Statements, store)
	return []*ir.Stage{marker, nest}
}

// readsOwn reports whether what a scatter has stored decides where it stores.
func readsOwn(store ir.Statement) (reads bool) {
	ir.Walk(func(e *ir.Expr) { reads = reads || e.Tensor == store.Tensor }, store.Scatter.Args...)
	return reads
}

// A marking is the stored dimensions that a mask has.
type marking struct{ dims ir.LoopSet }

func marked[T any](m marking, all []T) (some []T) {
	for d := range m.dims.All {
		some = append(some, all[d])
	}
	return some
}

func (m marking) pays(shape []ir.Affine) bool {
	row := 1
	for d, size := range shape {
		if !m.dims.Has(d) {
			row = min(row*size.Nominal(), shortestRow)
		}
	}
	return row == shortestRow
}

// spread returns a variable for each dimension: the first for the marked ones, and after a gap for the rest.
func (m marking) spread(rank, gap int) []ir.Affine {
	vars, next, rest := make([]ir.Affine, rank), 0, m.dims.Len()+gap
	for d := range vars {
		if m.dims.Has(d) {
			vars[d], next = ir.Var(next), next+1
		} else {
			vars[d], rest = ir.Var(rest), rest+1
		}
	}
	return vars
}

// masks adds the ports of a patched state.
func (r *rewriter) masks(s *state, m marking) (stale, dirty *ir.Tensor) {
	stale, dirty = r.tensor(s.old.Name+".stale", ir.I1, marked(m, s.from.Shape)), r.tensor(s.new.Name+".dirty", ir.I1, marked(m, s.to.Shape))
	r.Args, r.Results = append(r.Args, ir.Port{Tensor: stale, Shape: stale.Shape}), append(r.Results, ir.Port{Tensor: dirty, Shape: dirty.Shape})
	s.marked = m.dims
	return stale, dirty
}

// rows returns the nest that stores a value in each row that needs it. The only test
// of data that a nest has is that of a while loop, and this one runs once at most.
func (r *rewriter) rows(s *state, m marking, needed, value *ir.Expr) *ir.Stage {
	waiting, test := r.tensor(s.new.Name+".waiting", ir.I1, nil), r.tensor(s.new.Name+".test", ir.I1, nil)
	rows, index := ir.Box(marked(m, s.to.Shape)...), m.spread(len(s.variables), 1)
	once := append(slices.Clip(rows), ir.Loop{Hi: ir.Fixed(ir.MostWhile)})
	rest := ir.Box(marked(marking{(1<<len(index) - 1) &^ m.dims}, s.to.Shape)...)
	inRow := func(place ...int) []int { return append(make([]int, len(rows)), place...) }
	return &ir.Stage{
		Outputs: []ir.Output{{Tensor: s.to, Init: s.initial()}, {Tensor: waiting}, {Tensor: test}},
		Statements: []ir.Statement{
			{Loops: rows, Place: inRow(0), Tensor: waiting, Value: needed},
			{Loops: once, Place: inRow(1, 0), Tensor: test, Value: ir.Read(waiting), While: true},
			{Loops: once, Place: inRow(1, 1), Tensor: waiting, Value: build.Bool(false)},
			{Loops: slices.Concat(once, rest), Place: append(inRow(1, 2), make([]int, len(rest))...), Tensor: s.to, Index: index, Value: value.Subst(index)},
		},
		Sources: s.stage.Sources,
	}
}
