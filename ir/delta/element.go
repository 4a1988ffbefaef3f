package delta

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/poly"
)

// mostSteps bounds the choices and reads that are followed for one element. A cache takes about ten.
const mostSteps = 200

// original returns the computed tensor that t is a copy of, or t.
func (r *rewriter) original(t *ir.Tensor) *ir.Tensor {
	for {
		e := r.moved(t, ir.Vars(len(t.Shape)))
		if e == nil || e.Op != ir.OpRead || r.producers[e.Tensor] == nil || !ir.SameIndex(e.Tensor.Shape, t.Shape) || !isAt(e, ir.Vars(len(t.Shape)), t.Shape) {
			return t
		}
		t = e.Tensor
	}
}

// moved returns an element of a map that only picks it from elsewhere, or else nil.
func (r *rewriter) moved(t *ir.Tensor, index []ir.Affine) *ir.Expr {
	s := r.producers[t]
	if s == nil || len(s.Outputs) > 1 || !s.IsMap() || !slices.Contains([]ir.Op{ir.OpRead, ir.OpGather, ir.OpGuard, ir.OpSelect}, s.Outputs[0].Value.Op) {
		return nil
	}
	return s.At(t, index)
}

// isAt reports whether a read is at an index, all over a box.
func isAt(read *ir.Expr, index []ir.Affine, box build.Domain) bool {
	return ir.SameIndex(box.Pin(read.Index), box.Pin(index))
}

// element returns the new value at an index, with what picks it inlined and the guards that a box decides left out.
func (r *rewriter) element(s *state, index, box []ir.Affine) *ir.Expr {
	domain := (&ir.Statement{Loops: ir.Box(box...)}).Domain()
	f := &follower{r, mostSteps}
	return f.follow(s.stage.At(s.new, index), poly.Sizes(slices.Concat(box, s.old.Shape, s.new.Shape)...).And(domain...))
}

type follower struct {
	*rewriter
	steps int
}

func (f *follower) follow(e *ir.Expr, where poly.Set) *ir.Expr {
	if f.steps--; f.steps < 0 {
		return e
	}
	switch e.Op {
	case ir.OpRead:
		if moved := f.moved(e.Tensor, e.Index); moved != nil {
			return f.follow(moved, where)
		}
	case ir.OpSelect:
		return e.WithArgs(f.follow(e.Args[0], where), f.follow(e.Args[1], where), f.follow(e.Args[2], where))
	case ir.OpGuard:
		open, outside := slices.DeleteFunc(slices.Clone(e.Index), where.Implies), where
		switch {
		case len(open) == 0:
			return f.follow(e.Args[0], where)
		case where.And(open...).IsEmpty():
			return f.follow(e.Args[1], where)
		case len(open) == 1:
			outside = where.Less(open[0], ir.Affine{})
		}
		return ir.Guard(open, f.follow(e.Args[0], where.And(open...)), f.follow(e.Args[1], outside))
	}
	return e
}

// changes returns a condition that is false only where an element is the argument's own at that index.
func (s *state) changes(element *ir.Expr, index, box []ir.Affine) *ir.Expr {
	done := map[ir.Key]*ir.Expr{}
	var changes func(e *ir.Expr) *ir.Expr
	changes = func(e *ir.Expr) *ir.Expr {
		if e.Op != ir.OpGuard && e.Op != ir.OpSelect {
			return build.Bool(e.Op != ir.OpRead || e.Tensor != s.old || !isAt(e, index, box))
		}
		if done[e.Key()] == nil {
			switch yes, no := changes(e.Args[len(e.Args)-2]), changes(e.Args[len(e.Args)-1]); {
			case yes.Key() == no.Key():
				done[e.Key()] = yes
			case e.Op == ir.OpGuard:
				done[e.Key()] = ir.Guard(e.Index, yes, no)
			default:
				done[e.Key()] = ir.Apply(ir.OpSelect, e.Args[0], yes, no)
			}
		}
		return done[e.Key()]
	}
	return changes(element)
}

func isNever(condition *ir.Expr) bool { return condition.Op == ir.OpConst && condition.Bits == 0 }
