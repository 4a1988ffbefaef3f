package online

import (
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// join returns the merge of two whole states, or nil if some fold keeps an order.
//
// A step starts a later block from the old state, moved to the new pivots. The
// merge does just that to each side, in place of folding a block.
func (st *state) join() *properties.Join {
	join, left, right := &properties.Join{}, side{}, side{}
	for _, s := range st.slots {
		if s.role == roleFold && s.combiners == nil {
			return nil
		}
		for _, out := range s.step.Stage.Outputs {
			if t := out.Tensor; s.role == roleMove {
				left[t], right[t] = copied{move: laterInit(out)}, copied{move: laterInit(out)}
			} else {
				left[t], right[t] = copied{tensor: twin(t, "left")}, copied{tensor: twin(t, "right")}
				join.State = append(join.State, properties.JoinedState{Tensor: t, Left: left[t].tensor, Right: right[t].tensor})
			}
		}
	}
	for _, s := range st.slots {
		for i, out := range s.step.Stage.Outputs {
			value := out.Value
			switch s.role {
			case roleMove:
				continue
			case roleFold, roleCount, roleTally:
				value = ir.Apply(s.combiners[i].Op, left.of(laterInit(out)), right.of(laterInit(out)))
			case roleWatch:
				worst := ir.Apply(ir.OpMax, left.of(laterInit(out)), right.of(laterInit(out)))
				value = rules.Replace(value, map[ir.Key]*ir.Expr{ir.Acc(value.Type, i).Key(): worst}, nil)
			case rolePivot:
			}
			join.Stages = append(join.Stages, ir.NewMap(out.Tensor, value, s.step.Stage.Sources...))
		}
	}
	return join
}

// laterInit returns what an output starts every block but the first from.
func laterInit(out ir.Output) *ir.Expr { return out.Init.Args[2] }

func twin(t *ir.Tensor, suffix string) *ir.Tensor {
	return &ir.Tensor{Name: t.Name + "." + suffix, Type: t.Type, Shape: t.Shape}
}

// A side is how one of the two states stands in for the previous block's.
type side map[*ir.Tensor]copied

// copied is a side's copy of a state, or the formula of a coefficient, which differs by side.
type copied struct {
	tensor *ir.Tensor
	move   *ir.Expr
}

func (s side) of(e *ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		switch {
		case e.Op == ir.OpPrevious:
			return ir.Read(s[e.Tensor].tensor, e.Index...)
		case e.Op == ir.OpRead && s[e.Tensor].move != nil:
			return s.of(s[e.Tensor].move.Subst(e.Index))
		}
		return e
	})
}
