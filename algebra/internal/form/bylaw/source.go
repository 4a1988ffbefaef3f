package bylaw

import (
	"bytes"
	"slices"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// mostSteps bounds the work of matching one law against one stage. Four nested folds in every order take a few hundred.
const mostSteps = 5000

// The loop variables are shared out. The source has the first, the folds of the right side have
// those up to firstDim, and the last are the dimensions of a variable.
const mostSourceLoops, firstDim = 24, ir.MaxLoops - 8

// A source is a stage, with what has been seen of those that feed it. All is written in the loops of one domain.
type source struct {
	*form.Fold
	domain *ir.Stage // the stage, with the loops of the folds that were opened
	opened map[*ir.Stage]bool
	steps  int

	folds     map[opening]inner
	canonical map[ir.Key]*ir.Expr
}

// An opening is the read of a fold, inside so many of the law's.
type opening struct {
	read  ir.Key
	depth int
}

// An inner is an element of a fold.
type inner struct {
	over ir.LoopSet
	term *ir.Expr // nil if it cannot be opened
	op   ir.Op
}

func newSource(f *form.Fold) *source {
	domain := *f.Stage
	domain.Loops = slices.Clip(domain.Loops)
	return &source{Fold: f, domain: &domain, opened: map[*ir.Stage]bool{}, folds: map[opening]inner{}, canonical: map[ir.Key]*ir.Expr{}}
}

// spend counts a step, and reports whether to go on.
func (s *source) spend() bool {
	s.steps++
	return s.steps <= mostSteps
}

// see returns what e computes: the value of a map, if e reads one.
func (s *source) see(e *ir.Expr) *ir.Expr {
	for e.Op == ir.OpRead && s.spend() {
		p := s.Graph.Producer(e.Tensor)
		if p == nil || !p.IsMap() || slices.ContainsFunc(p.Exprs(), mayFail) {
			break
		}
		s.opened[p], e = true, p.At(e.Tensor, e.Index).Simplify(s.domain.Bounds)
	}
	return e
}

// mayFail reports whether evaluating e can end the program, so that it must stay at the points where the source has it.
func mayFail(e *ir.Expr) bool {
	return rules.Contains(e, func(e *ir.Expr) bool {
		divides := !e.Type.IsFloat() && e.Op.Info().Divisors != nil
		return e.Op == ir.OpGather || divides && (e.Op == ir.OpPow || e.Args[1].Op != ir.OpConst || e.Args[1].Bits == 0)
	})
}

// open returns the fold that e reads, if it starts from its identity.
func (s *source) open(e *ir.Expr, depth int) inner {
	if e = s.see(e); e.Op != ir.OpRead {
		return inner{}
	}
	in, known := s.folds[opening{e.Key(), depth}]
	p := s.Graph.Producer(e.Tensor)
	if known || p == nil || len(p.Outputs) != 1 || p.Reductions() == 0 || len(s.domain.Loops)+p.Reductions().Len() > mostSourceLoops {
		return in
	}
	if c, init := fold.CombinerOf(s.Book, p, 0), p.Outputs[0].Init; c != nil && c.Commutes && init != nil && isIdentity(c.Op, init) {
		vars := fold.LoopsAt(p, p.Outputs[0], e.Index)
		for id := range p.Reductions().All {
			vars[id], in.over = ir.Var(len(s.domain.Loops)), in.over|1<<len(s.domain.Loops)
			s.domain.Loops = append(s.domain.Loops, p.Loops[id])
		}
		s.opened[p], in.op, in.term = true, c.Op, c.Term.Subst(vars).Simplify(s.domain.Bounds)
	}
	s.folds[opening{e.Key(), depth}] = in
	return in
}

// normal returns e without its spelling: through maps, and with operands that commute in one order.
func (s *source) normal(e *ir.Expr) *ir.Expr {
	if known := s.canonical[e.Key()]; known != nil {
		return known
	}
	seen := s.see(e)
	args := make([]*ir.Expr, len(seen.Args))
	for i, arg := range seen.Args {
		args[i] = s.normal(arg)
	}
	if s.commutes(seen) {
		slices.SortFunc(args, byKey)
	}
	if s.canonical[e.Key()] = seen.WithArgs(args...); seen.Op == ir.OpNeg {
		s.canonical[e.Key()] = negated(args[0])
	}
	return s.canonical[e.Key()]
}

func (s *source) commutes(e *ir.Expr) bool {
	return len(e.Args) == 2 && e.Op != ir.OpGuard && (e.Op == ir.OpEq || s.Book.Is(e.Op, e.Type, properties.Commutative))
}

func byKey(a, b *ir.Expr) int {
	x, y := a.Key(), b.Key()
	return bytes.Compare(x[:], y[:])
}

func negated(e *ir.Expr) *ir.Expr {
	switch {
	case e.Op == ir.OpNeg:
		return e.Args[0]
	case e.Op == ir.OpConst && e.Type.IsFloat():
		return ir.Number(e.Type, -e.Type.Float(e.Bits))
	case e.Op == ir.OpConst:
		return ir.Const(e.Type, e.Type.FromInt(-e.Type.Int(e.Bits)))
	}
	return ir.Apply(ir.OpNeg, e)
}

// greatest returns the greatest value of an index over some loops, in their sizes, if it can tell.
func greatest(a ir.Affine, loops []ir.Loop) (ir.Affine, bool) {
	most := ir.Fixed(a.Const)
	for _, t := range a.Terms {
		atom := ir.Affine{Terms: []ir.Term{t}}
		switch {
		case ir.LoopsOf(atom) == 0:
			most = most.Add(atom)
		case t.Kind == ir.TermVar:
			most = most.Add(loops[t.ID].Hi.Plus(-1).Times(max(t.Coef, 0)))
		default:
			_, hi, ok := atom.Range((&ir.Stage{Loops: loops}).Bounds)
			if most = most.Plus(hi); !ok {
				return most, false
			}
		}
	}
	return most, true
}

// always reports whether an index is known to be >= 0 all over some loops.
func always(a ir.Affine, loops []ir.Loop) bool {
	most, ok := greatest(a.Times(-1), loops)
	return ok && most.IsFixed() && most.Const <= 0
}
