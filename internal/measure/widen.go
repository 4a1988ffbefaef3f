package measure

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// widen returns the graph that computes in f64 wherever g computes in floats.
// Its arguments and constants are those of g.
func widen(g *ir.Graph) *ir.Graph {
	wide := widener{}
	next := &ir.Graph{Name: g.Name, Args: g.Args, Results: slices.Clone(g.Results), Assumes: g.Assumes}
	for _, s := range g.Stages {
		for _, out := range s.Outputs {
			wide[out.Tensor] = &ir.Tensor{Name: out.Tensor.Name, Type: wideType(out.Tensor.Type), Shape: out.Tensor.Shape}
		}
		s = s.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return wide.expr(e, map[*ir.Expr]*ir.Expr{}) })
		for i, out := range s.Outputs {
			s.Outputs[i].Tensor = wide[out.Tensor]
		}
		for i, st := range s.Statements {
			s.Statements[i].Tensor = wide[st.Tensor]
		}
		next.Stages = append(next.Stages, s)
	}
	for i, port := range g.Results {
		next.Results[i].Tensor = wide[port.Tensor]
	}
	return next
}

// A widener holds the wide twin of each computed tensor.
type widener map[*ir.Tensor]*ir.Tensor

func wideType(t ir.DType) ir.DType {
	if t.IsFloat() {
		return ir.F64
	}
	return t
}

// expr widens an expression. done holds the subexpressions widened so far.
func (w widener) expr(e *ir.Expr, done map[*ir.Expr]*ir.Expr) *ir.Expr {
	if done[e] != nil {
		return done[e]
	}
	t, tensor, args := wideType(e.Type), cmp.Or(w[e.Tensor], e.Tensor), make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = w.expr(arg, done)
	}
	next := e
	switch e.Op {
	case ir.OpConst, ir.OpIndex:
	case ir.OpRead:
		next = ir.Read(tensor, e.Index...)
	case ir.OpGather:
		next = ir.Gather(tensor, args...)
	case ir.OpGuard:
		next = ir.Guard(e.Index, args[0], args[1])
	case ir.OpAcc:
		next = ir.Acc(t, int(e.Bits))
	case ir.OpConvert, ir.OpConvertU:
		next = ir.Cast(e.Op, t, args[0])
	case ir.OpBitcast: // needs the bits of the narrow value
		next = e.WithArgs(ir.Cast(ir.OpConvert, e.Args[0].Type, args[0]))
	default:
		next = ir.Apply(e.Op, args...)
	}
	done[e] = ir.Cast(ir.OpConvert, t, next)
	return done[e]
}
