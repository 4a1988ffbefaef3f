package factor

// The search distributes products over sums. This file goes the other way first, so
// that it has both to choose from: Σk A[i,k]·v[k] + Σl B[i,l]·v[l] is Σk (A + B)[i,k]·v[k].

import (
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// RegroupMap is [Regroup] for a map that adds up several folds, or that reads only a part of one, such as its diagonal.
func RegroupMap(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	r, value := semiring{Fold: f}, f.Stage.Outputs[0].Value
	var folds []*ir.Stage
	partly := false
	for queue, i := []*ir.Stage{f.Stage}, 0; i < min(len(queue), mostReaders); i++ {
		for _, t := range queue[i].Inputs() {
			if s := r.producer(t, false); s != nil && s.IsMap() {
				queue = append(queue, s)
			} else if s != nil && t.Type == value.Type {
				folds, partly = append(folds, s), partly || points(s, s.AllLoops()&^s.Reductions()) > points(f.Stage, f.Stage.AllLoops())
			}
		}
	}
	if len(folds) < 2 && !partly {
		return nil, nil
	}
	whole := *f
	if whole.Combiner = fold.CombinerOf(f.Book, folds[0], 0); whole.Combiner == nil || !whole.Commutes {
		return nil, nil
	}
	whole.Term = value
	return Regroup(&whole)
}

// takeOutCommon returns two addends as one, if they fold the same read, each over loops of its own.
func (n *network) takeOutCommon(a, b product) (_ product, ok bool) {
	if len(a.operands) < 2 || len(b.operands) < 2 {
		return product{}, false
	}
	for i, x := range a.operands {
		for j, y := range b.operands {
			values := n.renaming(x, a.over, y, b.over)
			if len(values) == 0 {
				continue
			}
			shared := x.loops & a.over
			left := product{slices.Delete(slices.Clone(a.operands), i, i+1), a.over &^ shared}
			right := product{slices.Delete(slices.Clone(b.operands), j, j+1), b.over &^ y.loops}
			for _, operand := range right.operands {
				operand.rename(values)
			}
			x.leaves |= y.leaves
			return product{[]*node{x, sumOf(left, right)}, shared}, true
		}
	}
	return product{}, false
}

// renaming returns the folded loops of x for which to exchange those of y, so that y is x. It is empty if there are none.
func (n *network) renaming(x *node, xOver ir.LoopSet, y *node, yOver ir.LoopSet) form.Values {
	if x.expr == nil || y.expr == nil || x.expr.Op != ir.OpRead || y.expr.Op != ir.OpRead || x.expr.Tensor != y.expr.Tensor {
		return nil
	}
	theirs, ours := form.List(y.loops&yOver), form.List(x.loops&xOver)
	values := form.Values{}
	for i := range min(len(theirs), len(ours)) {
		if values[theirs[i]] = ir.Var(ours[i]); !n.domain.Loops[theirs[i]].Hi.Equal(n.domain.Loops[ours[i]].Hi) {
			return nil
		}
	}
	if len(theirs) != len(ours) || values.In(y.expr).Key() != x.expr.Key() {
		return nil
	}
	return values
}

// rename exchanges some loops of a leaf or of an open sum for others.
func (n *node) rename(values form.Values) {
	for id, value := range values {
		if n.loops.Has(id) {
			n.loops = n.loops&^(1<<id) | ir.LoopsOf(value)
		}
	}
	if n.expr != nil {
		n.expr = values.In(n.expr)
	}
	for _, addend := range n.addends {
		for _, operand := range addend.operands {
			operand.rename(values)
		}
	}
}
