package properties

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/grammar"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/properties/indexed"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/falsify"
	"github.com/lawloom/lawloom/properties/internal/proof"
	"github.com/lawloom/lawloom/properties/ring"
)

// This file is the laws that speak of arrays. At given sizes such a law is an equation
// between scalars, which is proved or tested as any other is.

// mostSizes bounds those of one law, since every choice of the smallest is tried.
const mostSizes = 6

var (
	errSizes = fmt.Errorf("has more than %d sizes", mostSizes)
	errOrder = errors.New("is exact, but a sum or product of floats has no fixed order")
)

func isIndexed(l *grammar.Law) bool {
	return l.For != nil || slices.ContainsFunc(l.Vars, func(g *grammar.Group) bool { return g.Shape != nil || grammar.KindOf(g.Type.Text) == 0 })
}

func translateIndexed(f *grammar.File, d *grammar.Decl) (*indexed.Law, error) {
	law, sig, b := &indexed.Law{Name: d.Law.Name.Text, Span: f.Span(d.Law.Name)}, signatureOf(d.Law.Vars), newBindings()
	for _, g := range d.Law.Vars {
		for _, name := range g.Names {
			if grammar.KindOf(g.Type.Text) != 0 {
				law.Vars = append(law.Vars, b.variable(name.Text, g.Type, b.indices(g.Shape)))
			} else if !b.has(name.Text) {
				b.size(name.Text)
			}
		}
	}
	law.Free, _ = b.ranges(d.Law.For)
	sides := b.sides(d.Law)
	law.Terms, law.Left, law.Right, law.When = b.Terms, sides[0], sides[1], sides[2:]
	var all []*ir.Expr
	law.Walk(func(e *ir.Expr) {
		if f := law.Folds[e.Tensor]; f != nil && d.Exact && e.Type.IsFloat() && f.Op.Info().Rounds {
			b.err = cmp.Or(b.err, errOrder)
		}
		all = append(all, e)
	}, sides...)
	if len(law.Sizes) > mostSizes {
		return law, errSizes
	}
	sig.cover(law.Left.Type, hasFloats(all...))
	law.Exact, law.Types = d.Exact || !hasFloats(all...), holding(sig.types, all)
	return law, b.err
}

func indexedStatement(l *indexed.Law) statement {
	s := statement{subject: "law " + l.Name, span: l.Span, exact: l.Exact, types: l.Types, indexed: l}
	var content strings.Builder
	fmt.Fprint(&content, l.Sizes, l.Indices, l.Vars, l.Free, keys(l.Left, l.Right), keys(l.When...))
	l.Walk(func(e *ir.Expr) {
		if f := l.Folds[e.Tensor]; f != nil {
			fmt.Fprint(&content, f.Op, f.Over, keys(f.Term), keys(f.Where...))
		}
	}, append([]*ir.Expr{l.Left, l.Right}, l.When...)...)
	s.content = content.String()
	s.repair = func() string {
		meant := *l
		if meant.Exact = false; l.Exact && slices.ContainsFunc(l.Types, ir.DType.IsFloat) && indexedStatement(&meant).holds() {
			return dropExact
		} else if !slices.ContainsFunc(l.Types, ir.DType.IsFloat) {
			return "correct it, or add a side condition; indices start at 0, and integers wrap around"
		}
		return "correct it, or add a side condition; indices start at 0"
	}
	return s
}

// Every size up to smallSize is tried beside every other, as far as mostSmall choices allow. The larger
// ones are for a law that is a polynomial in its size, or that treats an odd or a third element otherwise.
const smallSize, mostSmall = 3, 64

var largerSizes = []int{4, 5, 8}

// sizesToTry returns choices of the sizes, the smallest first, and those among the sizes
// that are needed: they are about the law's own whole numbers, where it may change.
func sizesToTry(l *indexed.Law) (all [][]int, needed []int) {
	n, top := len(l.Sizes), smallSize
	for math.Pow(float64(top), float64(n)) > mostSmall {
		top--
	}
	all = [][]int{{}}
	for range n {
		var longer [][]int
		for _, sizes := range all {
			for size := 1; size <= top; size++ {
				longer = append(longer, append(slices.Clip(sizes), size))
			}
		}
		all = longer
	}
	slices.SortStableFunc(all, func(a, b []int) int { return slices.Max(a) - slices.Max(b) })
	needed = landmarksOf(l)
	for _, size := range slices.Compact(slices.Sorted(slices.Values(slices.Concat([]int{smallSize}, largerSizes, needed)))) {
		for i := range n {
			if all = append(all, slices.Repeat([]int{2}, n)); size <= top {
				all = all[:len(all)-1]
			} else {
				all[len(all)-1][i] = size
			}
		}
		if n > 1 && size > top {
			all = append(all, slices.Repeat([]int{size}, n))
		}
	}
	return all, needed
}

// landmarksOf returns the sizes that are just past the numbers in a law's indices.
func landmarksOf(l *indexed.Law) (sizes []int) {
	var note func(a ir.Affine)
	note = func(a ir.Affine) {
		if !a.IsFixed() {
			sizes = append(sizes, max(a.Const, -a.Const)+2)
		}
		for _, t := range a.Terms {
			if sizes = append(sizes, max(t.Coef, -t.Coef)+1); t.Of != nil {
				sizes = append(sizes, t.By+1, 2*t.By)
				note(*t.Of)
			}
		}
	}
	for _, index := range l.Indices {
		note(index.End)
	}
	l.Walk(func(e *ir.Expr) {
		for _, a := range e.Index {
			note(a)
		}
		if counts := slices.ContainsFunc(e.Args, isCount); counts && !ring.IsArithmetic(e) && !e.Op.IsCast() { // as min(n, 100) does
			ir.Walk(func(c *ir.Expr) {
				if size := math.Abs(c.Type.Float(c.Bits)); c.Op == ir.OpConst && size < math.MaxInt32 {
					sizes = append(sizes, int(size)+2)
				}
			}, e)
		}
		sizes = append(sizes, turnOf(e))
	}, append([]*ir.Expr{l.Left, l.Right}, l.When...)...)
	return slices.DeleteFunc(append(sizes, reachOf(l)), func(size int) bool { return size <= smallSize })
}

// reachOf returns a size at which a law's conditions on indices can hold together, each beyond the last, as i >= 6 and j >= i + 6 do.
func reachOf(l *indexed.Law) int {
	var offsets []int
	for _, index := range l.Indices {
		offsets = append(offsets, -index.End.Const)
	}
	l.Walk(func(e *ir.Expr) {
		if e.Op == ir.OpGuard {
			offsets = append(offsets, max(e.Index[0].Const, -e.Index[0].Const))
		}
	}, append([]*ir.Expr{l.Left, l.Right}, l.When...)...)
	if offsets = slices.DeleteFunc(offsets, func(n int) bool { return n < 1 }); len(offsets) < 2 {
		return 0
	}
	reach := 2
	for _, offset := range offsets {
		reach += offset
	}
	return reach
}

func isSmooth(e *ir.Expr) bool {
	return e.Type.IsFloat() && (e.Op == ir.OpSqrt || e.Op.IsComposite() && elementary.Ulps(e.Op, ir.F64) > 0)
}

// turnOf returns a size past the place where an operation on a scaled count may first change its course, as floor(i * 0.01) does.
// After a function, as in log(i) < 5, that could be anywhere.
func turnOf(e *ir.Expr) int {
	if ring.IsArithmetic(e) || isSmooth(e) || e.Op == ir.OpSelect || e.Op.IsCast() && !e.Args[0].Type.IsFloat() || !slices.ContainsFunc(e.Args, isCount) {
		return 0
	}
	scale, threshold := 1.0, 1.0
	for _, arg := range e.Args {
		counts := isCount(arg)
		ir.Walk(func(part *ir.Expr) {
			switch size := math.Abs(part.Type.Float(part.Bits)); {
			case counts && isSmooth(part):
				scale = math.Inf(1)
			case part.Op != ir.OpConst || size == 0 || size >= math.MaxInt32:
			case counts:
				scale *= max(size, 1/size)
			default:
				threshold = max(threshold, size)
			}
		}, arg)
	}
	return int(min(scale*threshold, math.MaxInt32)) + 2
}

// isCount reports whether a term is made of indices, sizes and numbers, and not of numbers alone.
func isCount(e *ir.Expr) bool {
	indices, reads := false, false
	ir.Walk(func(e *ir.Expr) { indices, reads = indices || e.Op == ir.OpIndex, reads || e.Op == ir.OpRead }, e)
	return indices && !reads
}

// atSizes returns what a law says at some sizes. It has no parts if those are excluded.
func atSizes(l *indexed.Law, sizes []int) (o obligation, steps int, err error) {
	u := l.Unroll(sizes...)
	var vars supply
	for _, t := range l.Vars {
		for _, name := range u.Names(t) {
			u.Elements[t] = append(u.Elements[t], vars.fresh([]Variable{{name, t.Type}})...)
		}
	}
	o = obligation{Equation: equation.Equation{Exact: l.Exact}, fault: "is false"}
	o.point = func(values []string) string {
		parts := sizesText(l, sizes)
		for _, t := range l.Vars {
			count := len(u.Elements[t])
			parts, values = append(parts, t.Name+" = "+arrayText(u.Values(t.Shape...), values[:count])), values[count:]
		}
		return joined(parts)
	}
	for _, condition := range l.When {
		if u.Excludes(condition) {
			return o, u.Steps, u.Err
		}
		o.When = append(o.When, conjuncts(u.Term(condition))...)
	}
	u.Each(l.Free, func() {
		var at []string
		for id := range l.Free.All {
			at = append(at, fmt.Sprintf("at %s = %d ", l.Indices[id].Name, u.Values(ir.Var(id))[0]))
		}
		o.Left, o.Right = append(o.Left, u.Term(l.Left)), append(o.Right, u.Term(l.Right))
		o.sides = append(o.sides, [2]string{strings.Join(at, "and ") + "the left side", "the right side"})
	})
	return o.withVars(vars), u.Steps, u.Err
}

func sizesText(l *indexed.Law, sizes []int) (parts []string) {
	for i, name := range l.Sizes {
		parts = append(parts, fmt.Sprintf("%s = %d", name, sizes[i]))
	}
	return parts
}

func arrayText(shape []int, values []string) string {
	if len(shape) == 0 {
		return values[0]
	}
	rows := make([]string, max(shape[0], 0))
	for i := range rows {
		rows[i] = arrayText(shape[1:], values[i*len(values)/len(rows):(i+1)*len(values)/len(rows)])
	}
	return "[" + joined(rows) + "]"
}

// restated returns the obligation with each of the types in place of the canonical one of its kind.
func (o obligation) restated(types []ir.DType) obligation {
	for _, t := range types {
		o.When, o.Left, o.Right, o.Vars = restateAll(o.When, t), restateAll(o.Left, t), restateAll(o.Right, t), slices.Clone(o.Vars)
		for i, v := range o.Vars {
			o.Vars[i] = restateType(v, t)
		}
	}
	return o
}

const tooLarge = "state it with fewer nested folds, or with a size in place of a large number"

// unhurried is how many parts an equation may have for the whole effort. A larger one gets fewer points.
const unhurried = 8

// atSmallSizes judges a law about arrays. No sizes stand for all, so it is never proved.
func (s statement) atSmallSizes() Verdict {
	l, v := s.indexed, Verdict{Subject: s.subject, Status: Refuted}
	choices, needed := sizesToTry(l)
	isNeeded := func(sizes []int) bool {
		top := slices.Max(sizes)
		return slices.Contains(needed, top) && (len(sizes) == 1 || slices.Min(sizes) == 2 || top == reachOf(l) && top > slices.Max(largerSizes))
	}
	held, proved, largest := 0, 0, 0
	for i, sizes := range choices {
		whole, steps, err := atSizes(l, sizes)
		switch {
		case errors.Is(err, indexed.ErrTooLarge) && i > 0 && !isNeeded(sizes):
			continue
		case errors.Is(err, indexed.ErrTooLarge):
			v.Detail, v.hint = fmt.Sprintf("%v for %s, and so cannot be checked", err, joined(sizesText(l, sizes))), tooLarge
			return v
		case err != nil:
			v.Detail, v.hint = strings.TrimSuffix(fmt.Sprintf("%v, for %s", err, joined(sizesText(l, sizes))), ", for "), "indices start at 0: correct a shape or a range"
			return v
		case len(whole.Left) == 0:
			continue
		}
		agrees, proves := true, true
		for _, types := range s.instances() {
			o := whole.restated(types)
			holds := proof.Holds(o.Equation)
			if holds && len(o.When) == 0 {
				continue
			}
			result := falsify.Run(o.Equation, max(falsify.Thorough*unhurried/falsify.Effort(max(steps, unhurried)), fewestPoints))
			if result.Outcome.Refutes() {
				v.Detail = o.refutation(result, types)
				return v
			}
			agrees, proves = agrees && result.Outcome == falsify.Agrees, proves && holds
		}
		if agrees {
			held, largest = held+1, slices.Max(append(sizes, largest))
		}
		if agrees && proves {
			proved++
		}
	}
	switch {
	case held == 0:
		v.Detail, v.hint = "could not be borne out at any small size", "look for a condition that nothing satisfies, or a left side that is undefined"
	case largest == 1 && len(l.When) == 0:
		v.Detail, v.hint = "cannot be checked at a size of 2", tooLarge
	case proved == held:
		v.Status, v.Detail = Tested, fmt.Sprintf("at %d choices of sizes up to %d, and proved at each", held, largest)
	default:
		v.Status, v.Detail = Tested, fmt.Sprintf("at %d choices of sizes up to %d, and proved at %d of them", held, largest, proved)
	}
	return v
}

// fewestPoints is the effort for the largest equations. A false identity fails at almost any point.
const fewestPoints = 8
