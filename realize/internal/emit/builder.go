// Package emit is the one code generator: it writes a scheduled loop nest as loop IR.
//
// It knows nothing of what a nest computes. A [Box] gives the loops, their
// order, which of them lies across the lanes and how far each is unrolled; the
// unrolled copies form a register tile. Expressions are evaluated on demand at
// each point of that tile. Every value is remembered under the copies of just
// the loops that it uses, and placed in the outermost scope where those loops
// are open. A matrix product's microkernel follows from that alone: A[i,k] is
// loaded once for each copy of i, B[k,j] once for each copy of j, and the
// accumulators are the only values that use both.
package emit

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// A Builder collects statements, and numbers index variables.
type Builder struct {
	scope  *scope
	ranges []interval // of each variable
}

type interval struct {
	lo, hi int
	known  bool
}

// A scope is a block under construction. The statement that owns an inner
// scope is added only when that closes, so whatever is added to an outer scope
// in the meantime comes before it.
type scope struct {
	stmts loop.Block
	depth int
	// Its first values are in a list: there is a scope for each step of each accumulator.
	first  []remembered
	values map[valueKey]*loop.Value
}

type remembered struct {
	valueKey
	value *loop.Value
}

// listed is how many values are found faster in a list than in a map.
const listed = 6

// Block returns the statements that body adds.
func (b *Builder) Block(body func()) loop.Block {
	outer := b.scope
	inner := &scope{}
	if outer != nil {
		inner.depth = outer.depth + 1
	}
	b.scope = inner
	body()
	b.scope = outer
	return inner.stmts
}

// Add appends statements to the innermost open block.
func (b *Builder) Add(stmts ...loop.Stmt) { b.scope.stmts = append(b.scope.stmts, stmts...) }

// For adds a loop over [lo, hi), and returns it.
func (b *Builder) For(lo, hi ir.Affine, body func(i ir.Affine)) *loop.For {
	least, _, loKnown := lo.Range(b.bounds)
	_, most, hiKnown := hi.Range(b.bounds)
	f := &loop.For{Var: b.newVar(interval{least, most - 1, loKnown && hiKnown && least < most}), Lo: lo, Hi: hi}
	f.Body = b.Block(func() { body(ir.Var(f.Var)) })
	b.Add(f)
	return f
}

// If adds statements that run where every condition is >= 0.
func (b *Builder) If(conds []ir.Affine, body func()) {
	if conds, possible := b.undecided(conds); possible && len(conds) == 0 {
		b.Add(b.Block(body)...)
	} else if possible {
		b.Add(&loop.If{Conds: conds, Then: b.Block(body)})
	}
}

// IfElse is [Builder.If] with statements for where some condition fails.
func (b *Builder) IfElse(conds []ir.Affine, then, otherwise func()) {
	switch conds, possible := b.undecided(conds); {
	case !possible:
		b.Add(b.Block(otherwise)...)
	case len(conds) == 0:
		b.Add(b.Block(then)...)
	default:
		b.Add(&loop.If{Conds: conds, Then: b.Block(then), Else: b.Block(otherwise)})
	}
}

// undecided drops the conditions that always hold, and says whether the rest can.
func (b *Builder) undecided(conds []ir.Affine) (open []ir.Affine, possible bool) {
	for _, c := range conds {
		lo, hi, known := c.Range(b.bounds)
		if known && hi < 0 {
			return nil, false
		}
		if !known || lo < 0 {
			open = append(open, c)
		}
	}
	return open, true
}

// Min returns the lesser of two indices.
func (b *Builder) Min(x, y ir.Affine) ir.Affine {
	return b.extreme(ir.OpMin, x, y, y.Sub(x), func(p, q int) int { return min(p, q) })
}

// Max returns the greater of two indices.
func (b *Builder) Max(x, y ir.Affine) ir.Affine {
	return b.extreme(ir.OpMax, x, y, x.Sub(y), func(p, q int) int { return max(p, q) })
}

// extreme chooses x where its lead over y is >= 0.
func (b *Builder) extreme(op ir.Op, x, y, lead ir.Affine, pick func(int, int) int) ir.Affine {
	switch lo, hi, known := lead.Range(b.bounds); {
	case known && lo >= 0:
		return x
	case known && hi <= 0:
		return y
	}
	xLo, xHi, xKnown := x.Range(b.bounds)
	yLo, yHi, yKnown := y.Range(b.bounds)
	id := b.newVar(interval{pick(xLo, yLo), pick(xHi, yHi), xKnown && yKnown})
	b.Add(&loop.Let{Var: id, Op: op, Of: []ir.Affine{x, y}})
	return ir.Var(id)
}

// Times returns the product of two indices that are not negative.
func (b *Builder) Times(x, y ir.Affine) ir.Affine {
	switch {
	case x.IsFixed():
		return y.Times(x.Const)
	case y.IsFixed():
		return x.Times(y.Const)
	}
	return b.let(ir.OpMul, x, y)
}

// DivMod divides an index that is not negative by a positive one.
func (b *Builder) DivMod(x, y ir.Affine) (quotient, remainder ir.Affine) {
	if y.IsFixed() {
		return x.FloorDiv(y.Const), b.Name(x.Mod(y.Const))
	}
	return b.let(ir.OpDivU, x, y), b.let(ir.OpRemU, x, y)
}

func (b *Builder) let(op ir.Op, of ...ir.Affine) ir.Affine {
	id := b.newVar(interval{})
	b.Add(&loop.Let{Var: id, Op: op, Of: of})
	return ir.Var(id)
}

// Name returns a variable that holds the index, so that it is computed once.
func (b *Builder) Name(a ir.Affine) ir.Affine {
	a = a.Simplify(b.bounds)
	if _, isVar := a.AsVar(); isVar || a.IsFixed() {
		return a
	}
	lo, hi, known := a.Range(b.bounds)
	id := b.newVar(interval{lo, hi, known})
	b.Add(&loop.Let{Var: id, Op: ir.OpMin, Of: []ir.Affine{a}})
	return ir.Var(id)
}

func (b *Builder) newVar(r interval) int {
	b.ranges = append(b.ranges, r)
	return len(b.ranges) - 1
}

func (b *Builder) bounds(id int) (lo, hi int, ok bool) {
	r := b.ranges[id]
	return r.lo, r.hi, r.known
}

func (s *scope) add(v loop.Value) *loop.Value {
	s.stmts = append(s.stmts, &v)
	return &v
}

func (s *scope) apply(op ir.Op, t ir.DType, args ...*loop.Value) *loop.Value {
	return s.add(loop.Value{Kind: loop.Apply, Type: loop.Type{Elem: t, Lanes: args[0].Type.Lanes}, Op: op, Args: args})
}

// and joins two masks, either of which may be nil for all lanes.
func (s *scope) and(a, b *loop.Value) *loop.Value {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return s.apply(ir.OpAnd, ir.I1, a, b)
}

func (s *scope) remember(key valueKey, v *loop.Value) *loop.Value {
	switch {
	case len(s.first) < listed:
		s.first = append(s.first, remembered{key, v})
	case s.values == nil:
		s.values = map[valueKey]*loop.Value{key: v}
	default:
		s.values[key] = v
	}
	return v
}

// recall returns the value that was last remembered under a key, or nil.
func (s *scope) recall(key valueKey) *loop.Value {
	if v := s.values[key]; v != nil {
		return v
	}
	for i := len(s.first) - 1; i >= 0; i-- {
		if s.first[i].valueKey == key {
			return s.first[i].value
		}
	}
	return nil
}
