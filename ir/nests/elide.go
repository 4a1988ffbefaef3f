package nests

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// A Copy is a statement that puts each element of a temporary array at a place of its
// own. It runs just when the temporary has been computed: in the same Depth loops,
// and under the same conditions. No value of the temporary outlives that.
type Copy struct {
	Statement, Depth int
	Source           *ir.Tensor
}

// Elide returns a nest without the temporaries that nothing reads, in which each
// source of a copy is computed in its destination, if nothing else touches that
// meanwhile. This is what updates a tensor in place:
//
//	new = old; new[i] = x; old = new    becomes    old[i] = x
func Elide(s *ir.Stage, temporaries map[*ir.Tensor]bool, copies []Copy) *ir.Stage {
	l := &elider{statements: slices.Clone(s.Statements), users: map[*ir.Tensor][]int{}, gone: map[*ir.Tensor]bool{}}
	l.keepNeeded(s, temporaries)
	for _, c := range slices.Backward(copies) {
		if temporaries[c.Source] {
			l.elide(c)
		}
	}
	return &ir.Stage{
		Outputs:    slices.DeleteFunc(slices.Clone(s.Outputs), func(out ir.Output) bool { return l.gone[out.Tensor] }),
		Statements: slices.DeleteFunc(l.statements, func(st ir.Statement) bool { return st.Tensor == nil }),
		Sources:    s.Sources,
	}
}

type elider struct {
	statements []ir.Statement       // one that is dropped has no Tensor
	users      map[*ir.Tensor][]int // in order
	gone       map[*ir.Tensor]bool
}

func (l *elider) keepNeeded(s *ir.Stage, temporaries map[*ir.Tensor]bool) {
	writers := map[*ir.Tensor][]int{}
	for i, st := range l.statements {
		writers[st.Tensor] = append(writers[st.Tensor], i)
	}
	needed := map[*ir.Tensor]bool{nil: true}
	var need func(t *ir.Tensor)
	need = func(t *ir.Tensor) {
		if !needed[t] {
			needed[t] = true
			for _, i := range writers[t] {
				ir.Walk(func(e *ir.Expr) { need(e.Tensor) }, l.statements[i].Exprs()...)
			}
		}
	}
	for _, out := range s.Outputs {
		if !temporaries[out.Tensor] {
			need(out.Tensor)
		}
	}
	for _, out := range s.Outputs {
		l.gone[out.Tensor] = !needed[out.Tensor]
	}
	for i := range l.statements {
		if st := &l.statements[i]; l.gone[st.Tensor] || isIdle(st) {
			st.Tensor = nil
		} else {
			for _, a := range poly.Accesses(st) {
				l.users[a.Tensor] = append(l.users[a.Tensor], i)
			}
		}
	}
}

// isIdle reports whether a statement stores what its element holds already.
func isIdle(st *ir.Statement) bool { return st.Scatter == nil && st.Value.Key() == st.Element().Key() }

func (l *elider) usersOf(t *ir.Tensor) []int {
	l.users[t] = slices.DeleteFunc(slices.Compact(l.users[t]), func(i int) bool { return l.statements[i].Tensor == nil })
	return l.users[t]
}

func (l *elider) elide(c Copy) {
	last, users := l.statements[c.Statement], l.usersOf(c.Source)
	if last.Tensor == nil || last.Value.Tensor != c.Source || users[len(users)-1] != c.Statement {
		return
	}
	start := users[0]
	for start > 0 && poly.Shared(l.statements[start-1].Place, l.statements[users[0]].Place) > c.Depth {
		start--
	}
	for _, i := range l.usersOf(last.Tensor) {
		if start <= i && i < c.Statement && i != users[0] {
			return
		}
	}
	var moved []ir.Statement
	for _, i := range users {
		st, ok := relocated(l.statements[i], &last, c)
		if moved = append(moved, st); !ok {
			return
		}
	}
	// The first may read the very element that it replaces.
	if slices.ContainsFunc(reads(&moved[0], last.Tensor), func(a poly.Access) bool { return a.Gather != nil || !ir.SameIndex(a.Index, moved[0].Index) }) {
		return
	}
	for k, i := range users {
		if l.statements[i] = moved[k]; isIdle(&moved[k]) {
			l.statements[i].Tensor = nil
		}
	}
	l.users[last.Tensor] = slices.Sorted(slices.Values(slices.Concat(l.users[last.Tensor], users)))
	l.users[c.Source], l.gone[c.Source] = nil, true
}

// relocated returns a statement that uses the destination of a copy for its source.
// A computed index can move only to an array of the same shape, against which it is checked.
func relocated(st ir.Statement, copier *ir.Statement, c Copy) (_ ir.Statement, ok bool) {
	to := copier.Tensor
	place := func(index []ir.Affine) []ir.Affine {
		vars := ir.Vars(len(copier.Loops))
		for dim, a := range copier.Value.Index {
			if id, follows := a.AsVar(); follows {
				vars[id] = index[dim]
			}
		}
		return ir.SubstAll(copier.Index, vars)
	}
	isWhole := ir.SameIndex(copier.Index, copier.Value.Index) && ir.SameIndex(to.Shape, c.Source.Shape)
	if ok = true; st.Tensor == c.Source {
		if st.Tensor = to; st.Scatter == nil {
			st.Index = place(st.Index)
		}
	}
	st.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Tensor != c.Source:
			return e
		case e.Op == ir.OpRead:
			return ir.Read(to, place(e.Index)...)
		}
		ok = ok && isWhole
		return ir.Gather(to, e.Args...)
	})
	return st, ok
}
