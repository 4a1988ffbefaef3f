package rules

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// Ranges finds ranges by interval arithmetic, and by the range and monotony
// facts of the theory.
type Ranges struct {
	// Used collects the facts that narrowed a range, if it is not nil.
	Used *Citations
	// Bounds holds the loop variables. If it is nil, they are any natural numbers.
	Bounds ir.Bounds

	book      *Book
	producers map[*ir.Tensor]*ir.Stage
	tensors   map[*ir.Tensor]Range
	known     map[ir.Key]Range
}

// Ranges returns an analysis that looks through the stages that produce tensors.
func (b *Book) Ranges(producers map[*ir.Tensor]*ir.Stage) *Ranges {
	return &Ranges{book: b, producers: producers, tensors: map[*ir.Tensor]Range{}, known: map[ir.Key]Range{}}
}

// Fork returns an analysis of the same graph, for assumptions of its own.
func (r *Ranges) Fork(used *Citations) *Ranges {
	return &Ranges{used, r.Bounds, r.book, r.producers, r.tensors, map[ir.Key]Range{}}
}

// Assume sets the range of a leaf that has not been asked about.
func (r *Ranges) Assume(e *ir.Expr, is Range) { r.known[e.Key()] = is }

// Of returns the range of an expression.
func (r *Ranges) Of(e *ir.Expr) Range {
	found, ok := r.known[e.Key()]
	if !ok {
		found = r.compute(e)
		if wraps := e.Op == ir.OpAdd || e.Op == ir.OpSub || e.Op == ir.OpMul || e.Op == ir.OpNeg; wraps && !e.Type.IsFloat() && found.Magnitude() >= exactly {
			found = Everything() // rounding may hide an overflow
		}
		found = fit(found, e.Type)
		r.known[e.Key()] = found
	}
	return found
}

// exactly is the magnitude below which a float64 holds every integer.
const exactly = 1 << 53

// fit gives up on integers that may wrap, and on an end that may have been rounded.
func fit(r Range, t ir.DType) Range {
	whole := Whole(t)
	switch {
	case t.IsFloat():
		return r
	case r.Lo < whole.Lo || r.Hi > whole.Hi || r.Lo >= exactly || r.Hi <= -exactly:
		return whole
	}
	if r.Lo <= -exactly {
		r.Lo = whole.Lo
	}
	if r.Hi >= exactly {
		r.Hi = whole.Hi
	}
	return r
}

// Whole returns the range of a type.
func Whole(t ir.DType) Range {
	if t.IsFloat() {
		return Everything()
	}
	limit := math.Ldexp(1, t.Bits()-1)
	return Range{-limit, limit - 1}
}

func (r *Ranges) compute(e *ir.Expr) Range {
	arg := func(i int) Range { return r.Of(e.Args[i]) }
	switch e.Op {
	case ir.OpConst:
		return span(e.Type.Float(e.Bits))
	case ir.OpRead, ir.OpGather:
		return r.Tensor(e.Tensor)
	case ir.OpIndex:
		return r.index(e.Index[0])
	case ir.OpGuard:
		return arg(0).union(arg(1))
	case ir.OpSelect:
		return arg(1).union(arg(2))
	case ir.OpAdd:
		return span(arg(0).Lo+arg(1).Lo, arg(0).Hi+arg(1).Hi)
	case ir.OpSub:
		return span(arg(0).Lo-arg(1).Hi, arg(0).Hi-arg(1).Lo)
	case ir.OpNeg:
		return Range{-arg(0).Hi, -arg(0).Lo}
	case ir.OpMul:
		product := arg(0).times(arg(1))
		if e.Args[0].Key() == e.Args[1].Key() && e.Type.IsFloat() {
			product.Lo = max(product.Lo, 0)
		}
		return product
	case ir.OpDiv:
		if e.Type.IsFloat() {
			return arg(0).times(arg(1).inverse())
		}
	case ir.OpPow, ir.OpPowI:
		if n := arg(1); e.Type.IsFloat() && (arg(0).Lo >= 0 || n.Lo == n.Hi && math.Mod(n.Lo, 2) == 0) {
			return Range{0, math.Inf(1)}
		}
	case ir.OpConvert:
		if e.Type.IsFloat() || !e.Args[0].Type.IsFloat() {
			return arg(0)
		}
	case ir.OpConvertU:
		if from := e.Args[0].Type; !from.IsFloat() && arg(0).Lo >= 0 {
			return arg(0)
		} else if !from.IsFloat() && from != ir.I64 {
			return Range{0, math.Ldexp(1, from.Bits()) - 1}
		}
	default:
		if e.Op >= ir.OpAdd {
			return r.declared(e)
		}
	}
	return Everything()
}

func (r *Ranges) index(a ir.Affine) Range {
	if r.Bounds != nil {
		if lo, hi, ok := a.Range(r.Bounds); ok {
			return Range{float64(lo), float64(hi)}
		}
	} else if lo, _, ok := a.Range(func(int) (int, int, bool) { return 0, math.MaxInt32, true }); ok && lo >= 0 {
		return Range{0, exactly / 2}
	}
	return Everything()
}

// declared returns what the theory says of the range of a function.
func (r *Ranges) declared(e *ir.Expr) Range {
	found := Whole(e.Type)
	narrow := func(kind properties.FactKind, to Range) {
		if to.Lo > found.Lo || to.Hi < found.Hi {
			found = Range{max(found.Lo, to.Lo), min(found.Hi, to.Hi)}
			if r.Used != nil {
				r.Used.Facts(r.book, e.Op, e.Type, kind)
			}
		}
	}
	if fact := r.book.Fact(e.Op, e.Type, properties.Range); fact != nil {
		narrow(properties.Range, Range{fact.Range.Lo, fact.Range.Hi})
	}
	found = r.byInequalities(e, found)
	if r.book.Is(e.Op, e.Type, properties.Increasing) {
		narrow(properties.Increasing, Range{r.corner(e, false, found.Lo), r.corner(e, true, found.Hi)})
	}
	if r.book.Is(e.Op, e.Type, properties.Decreasing) {
		narrow(properties.Decreasing, Range{r.corner(e, true, found.Lo), r.corner(e, false, found.Hi)})
	}
	if e.Op == ir.OpMaxNum || e.Op == ir.OpMinNum { // beside a NaN, either operand is the result
		return r.Of(e.Args[0]).union(r.Of(e.Args[1]))
	}
	return found
}

// An inequality is a law that bounds a function by a constant or by one of its operands.
type inequality struct {
	law           *properties.Law
	bound         *ir.Expr
	lower, strict bool
}

// byInequalities narrows a range by the laws that bound e's function.
func (r *Ranges) byInequalities(e *ir.Expr, found Range) Range {
	for _, by := range r.inequalities(e) {
		before, bound, gap := found, r.Of(by.bound), 0.0
		if by.strict && !e.Type.IsFloat() {
			gap = 1
		}
		if by.lower {
			found.Lo = max(found.Lo, bound.Lo+gap)
		} else {
			found.Hi = min(found.Hi, bound.Hi-gap)
		}
		if r.Used != nil && found != before {
			r.Used.Law(by.law)
		}
	}
	return found
}

// inequalities returns the laws f(a) < c, c <= f(a), f(a, b) <= b and so on that apply to e.
func (r *Ranges) inequalities(e *ir.Expr) (found []inequality) {
	isLeaf := func(e *ir.Expr) bool { return e.Op == ir.OpParam || e.Op == ir.OpConst }
	// A condition on the function itself would never settle.
	compound := func(c *ir.Expr) bool {
		return slices.ContainsFunc(c.Args, func(arg *ir.Expr) bool { return !isLeaf(arg) })
	}
	unproved := func(c *ir.Expr) bool { return !r.Proves(c, false) }
	for _, op := range []ir.Op{ir.OpLt, ir.OpLe} {
		for _, rule := range r.book.Rules(op, e.Type) {
			sides := rule.From.Args
			side := slices.IndexFunc(sides, func(arg *ir.Expr) bool { return arg.Op == e.Op })
			if side < 0 || !isLeaf(sides[1-side]) || !IsConstant(rule.To, -1) || variables(sides[side]) != variables(rule.From) {
				continue
			}
			values, general := make([]*ir.Expr, len(rule.Law.Vars)), true
			for i, arg := range sides[side].Args {
				if general = general && arg.Op == ir.OpParam && values[arg.Bits] == nil && arg.Type == e.Args[i].Type; general {
					values[arg.Bits] = e.Args[i]
				}
			}
			if general && !slices.ContainsFunc(rule.Law.When, compound) && !slices.ContainsFunc(rule.Conditions(values), unproved) {
				found = append(found, inequality{rule.Law, Bind(sides[1-side], values...), side == 1, op == ir.OpLt})
			}
		}
	}
	return found
}

// positive reports whether e is above zero over the reals, though it may round to it.
func (r *Ranges) positive(e *ir.Expr) bool {
	switch {
	case r.Of(e).Lo != 0 || !e.Type.IsFloat():
		return r.Of(e).Lo > 0
	case e.Op == ir.OpMul || e.Op == ir.OpDiv:
		return r.positive(e.Args[0]) && r.positive(e.Args[1])
	}
	fact := r.book.Fact(e.Op, e.Type, properties.Range)
	return fact != nil && fact.Range.Lo == 0 && fact.Range.LoOpen || slices.ContainsFunc(r.inequalities(e), func(by inequality) bool {
		return by.lower && by.strict && IsConstant(by.bound, 0)
	})
}

// corner evaluates e's function at the low or high end of every operand.
func (r *Ranges) corner(e *ir.Expr, high bool, undefined float64) float64 {
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		end := r.Of(arg).Lo
		if high {
			end = r.Of(arg).Hi
		}
		if args[i] = ir.Number(arg.Type, end); arg.Type == ir.I64 && end >= exactly {
			args[i] = ir.Const(ir.I64, math.MaxInt64)
		}
	}
	if value := r.book.evaluate(e.WithArgs(args...)); value.Op == ir.OpConst && !math.IsNaN(value.Type.Float(value.Bits)) {
		return value.Type.Float(value.Bits)
	}
	return undefined
}

// longestScan is the most elements of a constant that are read to find its range.
// That covers tables of indices and the statistics of channels, and spares the weights.
const longestScan = 1 << 10

// Tensor returns the range of a tensor's elements.
func (r *Ranges) Tensor(t *ir.Tensor) Range {
	found, ok := r.tensors[t]
	if ok {
		return found
	}
	found = Everything()
	r.tensors[t] = found // for a stage that reads its own output
	if s := r.producers[t]; s != nil {
		found = r.Output(s, slices.IndexFunc(s.Outputs, func(out ir.Output) bool { return out.Tensor == t }))
	} else if t.Data != nil && 0 < t.Data.Len() && t.Data.Len() <= longestScan {
		found = span(t.Data.Float(0))
		for i := range t.Data.Len() {
			found = found.union(span(t.Data.Float(i)))
		}
	}
	r.tensors[t] = fit(found, t.Type)
	return r.tensors[t]
}

// Output returns the range of a stage's output number i. For a fold it guesses
// a range from the first step, and widens it until a step stays inside.
func (r *Ranges) Output(s *ir.Stage, i int) Range {
	if s.IsNest() {
		return Whole(s.Outputs[i].Tensor.Type)
	}
	out := s.Outputs[i]
	step := func(acc Range) Range {
		inner := r.Fork(r.Used)
		inner.Assume(ir.Acc(out.Tensor.Type, i), acc)
		return inner.Of(out.Value)
	}
	if slices.ContainsFunc(s.Loops, func(l ir.Loop) bool { return !l.Lo.IsFixed() || l.Lo.Const < 0 }) {
		return Everything() // the range of an index takes its loops to be natural numbers
	}
	if out.Init == nil {
		return step(Everything())
	}
	guess := r.Of(out.Init)
	if stepsEverywhere(s) {
		guess = step(guess)
	}
	for {
		next := step(guess)
		if next.Lo >= guess.Lo && next.Hi <= guess.Hi {
			return guess
		}
		if next.Lo < guess.Lo {
			guess.Lo = widen(next.Lo, -1)
		}
		if next.Hi > guess.Hi {
			guess.Hi = widen(next.Hi, 1)
		}
	}
}

// widen moves an end outwards, to zero if it can stop there and else to infinity.
func widen(end float64, direction int) float64 {
	if end*float64(direction) <= 0 {
		return 0
	}
	return math.Inf(direction)
}

// stepsEverywhere reports whether no element of the outputs keeps its initial value.
func stepsEverywhere(s *ir.Stage) bool {
	return s.IsRegular() && !slices.ContainsFunc(s.Loops, func(l ir.Loop) bool { return !l.Hi.IsFixed() || l.Hi.Const <= 0 })
}

// Proves reports whether a condition always holds. If boundary is set, it need
// not hold where the two sides of a comparison are equal.
func (r *Ranges) Proves(condition *ir.Expr, boundary bool) bool {
	switch args := condition.Args; condition.Op {
	case ir.OpConst:
		return condition.Bits != 0
	case ir.OpAnd:
		return r.Proves(args[0], boundary) && r.Proves(args[1], boundary)
	case ir.OpOr:
		return r.Proves(args[0], boundary) || r.Proves(args[1], boundary)
	case ir.OpLt, ir.OpLe:
		left, right := r.Of(args[0]).Hi, r.Of(args[1]).Lo
		return left < right || left == right && (boundary || condition.Op == ir.OpLe || left == 0 && r.positive(args[1]))
	case ir.OpEq:
		both := r.Of(args[0]).union(r.Of(args[1]))
		return both.Lo == both.Hi
	case ir.OpNot:
		if args[0].Op != ir.OpEq {
			return false
		}
		left, right := r.Of(args[0].Args[0]), r.Of(args[0].Args[1])
		return boundary || left.Hi < right.Lo || right.Hi < left.Lo
	default:
		return false
	}
}
