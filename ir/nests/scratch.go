package nests

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// A tensor is scratch if each element that is read was stored by an earlier
// statement, in the same iteration of all the loops that the two share. No value
// of it then passes between the iterations of a loop that holds all its users.

// isScratch reports whether t is scratch among the statements at these positions.
func (n *rewriter) isScratch(t *ir.Tensor, users []int) bool {
	for k, i := range users {
		reader := &n.Statements[i]
		for _, read := range reads(reader, t) {
			if len(read.Index) < len(t.Shape) {
				return false
			}
			var stored []poly.Set
			for _, j := range users[:k] {
				if writer := &n.Statements[j]; writer.Tensor == t {
					stored = append(stored, storedBy(writer, poly.Shared(writer.Place, reader.Place), read.Index))
				}
			}
			if !isCovered(points(reader).And(read.Where...), stored) {
				return false
			}
		}
	}
	return true
}

// storesAll reports whether the statements leave no element of t as it was.
func (n *rewriter) storesAll(t *ir.Tensor) bool {
	var stored []poly.Set
	for i := range n.Statements {
		if writer := &n.Statements[i]; writer.Tensor == t {
			stored = append(stored, storedBy(writer, 0, ir.Vars(len(t.Shape))))
		}
	}
	return isCovered(points(&ir.Statement{Loops: ir.Box(t.Shape...)}), stored)
}

// storedBy returns conditions under which a statement is sure to store at an
// index, in the present iteration of its first so many loops.
func storedBy(writer *ir.Statement, shared int, index []ir.Affine) poly.Set {
	vars := ir.Vars(len(writer.Loops))
	for id := shared; id < len(vars); id++ {
		vars[id] = ir.Var(poly.Later + id)
	}
	stored := poly.Set(ir.SubstAll(writer.Domain(), vars))
	for dim, a := range writer.Index {
		stored = stored.Equal(a.Subst(vars), index[dim])
	}
	for id := len(vars) - 1; id >= shared; id-- {
		if !stored.HasExactShadow(poly.Later + id) {
			return poly.Set{ir.Fixed(-1)}
		}
		stored = stored.Without(poly.Later + id)
	}
	return stored
}

// mostRemainders bounds the pieces of a set that are still to be covered.
const mostRemainders = 64

// isCovered reports whether each point of a set is evidently in one of some others.
func isCovered(set poly.Set, others []poly.Set) bool {
	rest := []poly.Set{set}
	for _, other := range others {
		var next []poly.Set
		for _, piece := range rest {
			for _, c := range other {
				if outside := piece.Less(c, ir.Affine{}); !outside.IsEmpty() {
					next, piece = append(next, outside), piece.And(c)
				}
			}
		}
		if rest = next; len(rest) == 0 || len(rest) > mostRemainders {
			break
		}
	}
	return len(rest) == 0
}

// depthOf returns how many loops hold all the statements at these positions.
func (n *rewriter) depthOf(positions []int) int {
	return poly.Shared(n.Statements[positions[0]].Place, n.Statements[positions[len(positions)-1]].Place)
}

// dropInitialValues removes those that nothing can observe.
func (n *rewriter) dropInitialValues(needed func(*ir.Tensor) bool) {
	for i, out := range n.Outputs {
		if t := out.Tensor; out.Init != nil && n.isScratch(t, n.users(t)) && (!needed(t) || n.storesAll(t)) {
			n.Outputs[i].Init = nil
		}
	}
}

// separateScratch gives each unrelated use of a scratch tensor a tensor of its own.
func (n *rewriter) separateScratch() {
	n.dropInitialValues(func(t *ir.Tensor) bool { return n.live[t] })
	for _, out := range n.Outputs {
		if t, users := out.Tensor, n.users(out.Tensor); !n.live[t] && n.isScratch(t, users) {
			n.separate(t, users)
		}
	}
}

// separate cuts the users of a scratch tensor where the later need nothing of the
// earlier. A cut lies in no loop that holds only some, which could carry a value back.
func (n *rewriter) separate(t *ir.Tensor, users []int) {
	for k := len(users) - 1; k > 0; k-- {
		if n.depthOf(users[k-1:k+1]) == n.depthOf(users) && n.isScratch(t, users[k:]) {
			own := n.names.like(t, t.Shape)
			for _, i := range users[k:] {
				redirect(&n.Statements[i], t, own, nil)
			}
			n.Outputs = append(n.Outputs, ir.Output{Tensor: own})
			n.separate(t, users[:k])
			n.separate(own, users[k:])
			return
		}
	}
}

// removeScalars does without the scalars that are scratch, where that costs no arithmetic.
func (n *rewriter) removeScalars() {
	for _, out := range slices.Clone(n.Outputs) {
		t := out.Tensor
		users := n.users(t)
		if len(t.Shape) > 0 || n.live[t] || len(users) == 0 || !n.isScratch(t, users) {
			continue
		}
		if n.isWorthForwarding(t, users) {
			n.Stage = Forward(n.Stage, []*ir.Tensor{t})
		}
		if n.Defines(t) {
			n.keepInDestination(t, users)
		}
	}
	n.Statements = slices.DeleteFunc(n.Statements, func(st ir.Statement) bool {
		return st.Value.Key() == ir.Read(st.Tensor, st.Index...).Key()
	})
}

func (n *rewriter) isWorthForwarding(t *ir.Tensor, users []int) bool {
	writer, last := &n.Statements[users[0]], &n.Statements[users[len(users)-1]]
	if n.depthOf(users) < len(writer.Loops) || slices.ContainsFunc(users[1:], func(i int) bool { return n.Statements[i].Tensor == t }) {
		return false
	}
	return len(writer.Value.Args) == 0 || len(users) <= 2 && len(last.Loops) == len(writer.Loops)
}

// keepInDestination replaces a scalar by the element that its last reader stores,
// if nothing else touches that element meanwhile.
func (n *rewriter) keepInDestination(t *ir.Tensor, users []int) {
	first, last := users[0], users[len(users)-1]
	destination, depth := n.Statements[last], n.depthOf(users)
	if destination.Tensor == t || destination.Scatter != nil || destination.Tensor.Type != t.Type || len(destination.Loops) != depth {
		return
	}
	for i := range n.Statements[:last+1] {
		st := &n.Statements[i]
		if i < first && poly.Shared(st.Place, n.Statements[first].Place) <= depth {
			continue
		}
		for _, a := range poly.Accesses(st) {
			// The first statement reads before the scalar has a value, and the last stores after its use.
			harmless := i == first && len(st.Loops) == depth && !a.Write || i == last && a.Write
			if !harmless && mayTouch(st, a, destination.Tensor, destination.Index) {
				return
			}
		}
		if st.Tensor == t && !isCovered(points(st), []poly.Set{destination.Where}) {
			return
		}
	}
	for _, i := range users {
		redirect(&n.Statements[i], t, destination.Tensor, destination.Index)
	}
}

// mayTouch reports whether an access of a statement can be to t[index], in the same variables. A nil index may be any.
func mayTouch(st *ir.Statement, a poly.Access, t *ir.Tensor, index []ir.Affine) bool {
	if a.Tensor != t {
		return false
	}
	clash := a.Where.And(st.Domain()...)
	for dim := range min(len(a.Index), len(index)) {
		if gap := a.Index[dim].Sub(index[dim]); gap.IsFixed() && gap.Const != 0 { // as in most of an unrolled body
			return false
		}
		clash = clash.Equal(a.Index[dim], index[dim])
	}
	return !clash.IsEmpty()
}
