package nests

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// Forward returns a nest in which the readers of temporaries compute their values
// themselves, wherever nothing that a value reads is stored in between.
//
// Each temporary is a scalar that is not needed after the nest. One statement
// stores it, which has run in the same iteration wherever it is read.
func Forward(s *ir.Stage, temporaries []*ir.Tensor) *ir.Stage {
	readers, candidate := map[*ir.Tensor][]int{}, map[*ir.Tensor]bool{}
	for _, t := range temporaries {
		candidate[t] = true
	}
	for i, st := range s.Statements {
		ir.Walk(func(e *ir.Expr) {
			if candidate[e.Tensor] {
				readers[e.Tensor] = append(readers[e.Tensor], i)
			}
		}, st.Exprs()...)
	}
	values := map[*ir.Tensor]*ir.Expr{}
	next := &ir.Stage{Sources: s.Sources}
	for i, st := range s.Statements {
		st.Rewrite(func(e *ir.Expr) *ir.Expr {
			if value := values[e.Tensor]; value != nil {
				return value
			}
			return e
		})
		if list := readers[st.Tensor]; candidate[st.Tensor] && (list == nil || !isOverwritten(&st, s.Statements[i+1:], list[len(list)-1]-i-1)) {
			values[st.Tensor] = st.Value
		} else {
			next.Statements = append(next.Statements, st)
		}
	}
	next.Outputs = slices.DeleteFunc(slices.Clone(s.Outputs), func(out ir.Output) bool { return values[out.Tensor] != nil })
	return next
}

// isOverwritten reports whether one of the statements after st may store an element
// that st reads, before the last of its readers among them has run.
func isOverwritten(st *ir.Statement, after []ir.Statement, last int) bool {
	reads, depth := poly.Accesses(st)[1:], len(st.Loops)
	for i, other := range after {
		if i >= last && poly.Shared(other.Place, after[last].Place) <= depth {
			break
		}
		for _, read := range reads {
			// The other statement is inside all the loops of st, so their variables are the same.
			if read.Where = read.Where.And(st.Where...); mayTouch(&other, read, other.Tensor, other.Index) {
				return true
			}
		}
	}
	return false
}
