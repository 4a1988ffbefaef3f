package randomdata

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A kind is a use of a tensor. Of several, the last in this list decides.
type kind uint8

const (
	plain kind = iota
	bias
	gain
	factor
	positive
)

type role struct {
	kind  kind
	fanIn float64 // of a factor
}

// A contraction sums the products of an input and a weight.
type contraction struct{ input, weight *ir.Tensor }

// A finder holds what is known of a graph's tensors.
type finder struct {
	contractions map[*ir.Stage]contraction
	roles        map[*ir.Tensor]role
	producers    map[*ir.Tensor]*ir.Stage
	origins      map[*ir.Tensor]*ir.Tensor // of the tensors that only rearrange another
}

func findRoles(g *ir.Graph) finder {
	f := finder{map[*ir.Stage]contraction{}, map[*ir.Tensor]role{}, g.Producers(), map[*ir.Tensor]*ir.Tensor{}}
	for _, s := range g.Stages {
		if s.IsNest() {
			continue
		}
		for _, out := range s.Outputs {
			if origin := f.origin(out.Value); origin != nil && s.IsMap() {
				f.origins[out.Tensor] = origin
			} else {
				f.visit(s, out)
			}
		}
	}
	f.findPositive(g)
	return f
}

// origin returns the tensor whose elements e merely reads, or nil.
func (f finder) origin(e *ir.Expr) *ir.Tensor {
	switch e.Op {
	case ir.OpRead:
		if origin := f.origins[e.Tensor]; origin != nil {
			return origin
		}
		return e.Tensor
	case ir.OpGuard, ir.OpConvert:
		return f.origin(e.Args[0])
	}
	return nil
}

// free returns the argument or constant whose elements e merely reads, or nil.
func (f finder) free(e *ir.Expr) *ir.Tensor {
	if t := f.origin(e); f.producers[t] == nil {
		return t
	}
	return nil
}

func isConstant(t *ir.Tensor) bool { return t != nil && (t.Data != nil || t.Elided) }

func (f finder) mark(t *ir.Tensor, r role) {
	if old := f.roles[t]; t != nil && (r.kind > old.kind || r.kind == old.kind && r.fanIn > old.fanIn) {
		f.roles[t] = r
	}
}

func (f finder) visit(s *ir.Stage, out ir.Output) {
	// An argument is a weight only where it is broadcast.
	markWeight := func(e *ir.Expr, k kind) {
		if t := f.free(e); isConstant(t) || t != nil && elements(t) < elements(out.Tensor) {
			f.mark(t, role{kind: k})
		}
	}
	if out.Init != nil && f.free(out.Init) != nil {
		if v, uniform := uniformValue(f.free(out.Init)); !uniform || v != 0 {
			markWeight(out.Init, bias)
		}
	}
	ir.Walk(func(e *ir.Expr) {
		switch folds := s.Reductions() != 0; {
		case e.Op == ir.OpMul && folds:
			f.markFactor(s, e.Args[0], e.Args[1])
		case e.Op == ir.OpMul:
			markWeight(e.Args[0], gain)
			markWeight(e.Args[1], gain)
		case (e.Op == ir.OpAdd || e.Op == ir.OpSub) && !folds:
			markWeight(e.Args[0], bias)
			markWeight(e.Args[1], bias)
		}
	}, out.Value)
}

// markFactor scales one side of a contraction: a constant, or else the one that
// is not computed. Two arguments stay as they are, since neither need be a weight.
func (f finder) markFactor(s *ir.Stage, x, weight *ir.Expr) {
	isArg := func(e *ir.Expr) bool { return f.free(e) != nil && !isConstant(f.free(e)) }
	if x.Key() == weight.Key() || isArg(x) && isArg(weight) {
		return
	}
	if f.free(weight) == nil || isConstant(f.free(x)) && !isConstant(f.free(weight)) {
		x, weight = weight, x
	}
	fanIn := 1.0
	for loop := range s.Reductions().All {
		fanIn *= float64(max(s.Loops[loop].Hi.Const, 1))
	}
	f.mark(f.free(weight), role{factor, fanIn})
	if x.Op == ir.OpRead {
		f.contractions[s] = contraction{x.Tensor, f.free(weight)}
	}
}

// findPositive follows each operand that should be positive back through sums,
// products and quotients, as far as the tensors that would make it so.
func (f finder) findPositive(g *ir.Graph) {
	for _, s := range slices.Backward(g.Stages) {
		seen := map[ir.Key]bool{}
		var demand func(e *ir.Expr)
		demand = func(e *ir.Expr) {
			if e == nil || seen[e.Key()] || !e.Type.IsFloat() {
				return
			}
			seen[e.Key()] = true
			switch e.Op {
			case ir.OpRead, ir.OpGather:
				f.mark(e.Tensor, role{kind: positive})
			case ir.OpMul:
				// A square needs nothing, and a contraction of positive weights would grow.
				if s.Reductions() != 0 || f.origin(e.Args[0]) == f.origin(e.Args[1]) && f.origin(e.Args[0]) != nil || e.Args[0].Key() == e.Args[1].Key() {
					return
				}
				fallthrough
			case ir.OpAdd, ir.OpDiv, ir.OpConvert, ir.OpGuard:
				for _, arg := range e.Args {
					demand(arg)
				}
			}
		}
		for _, out := range s.Outputs {
			if f.roles[out.Tensor].kind == positive {
				demand(out.Value)
			}
		}
		for _, st := range slices.Backward(s.Statements) {
			if f.roles[st.Tensor].kind == positive {
				demand(st.Value)
			}
		}
		ir.Walk(func(e *ir.Expr) {
			if i, ok := needsPositive[e.Op]; ok && (e.Op != ir.OpPow || !f.isWhole(e.Args[1])) {
				demand(e.Args[i])
			}
		}, s.Exprs()...)
	}
}

// needsPositive gives the operand of each op that should be positive.
var needsPositive = map[ir.Op]int{
	ir.OpSqrt: 0, ir.OpRsqrt: 0, ir.OpLog: 0, ir.OpLog2: 0, ir.OpLog10: 0, ir.OpLog1p: 0, ir.OpPow: 0, ir.OpDiv: 1,
}

// isWhole reports whether e is a constant whole number, as the exponent of a square is.
func (f finder) isWhole(e *ir.Expr) bool {
	v := e.Type.Float(e.Bits)
	if t := f.free(e); t != nil && t.Data != nil && t.Data.Len() == 1 {
		v = t.Data.Float(0)
	} else if e.Op != ir.OpConst {
		return false
	}
	return v == float64(int(v))
}
