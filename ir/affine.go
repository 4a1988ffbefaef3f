package ir

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Affine is a quasi-affine integer expression: a constant plus multiples of
// variables, symbols, and quotients or remainders by positive constants.
// The zero value is 0. Build others with the functions below, which keep the
// terms sorted and distinct, so that equal sums compare equal.
type Affine struct {
	Const int
	Terms []Term
}

// A Term is a non-zero multiple of one atom.
type Term struct {
	Coef int
	Kind TermKind
	ID   int     // of a variable or symbol
	Of   *Affine // the dividend of a quotient or remainder
	By   int     // its divisor; or, unless it is 0, what costs take a symbol to be
}

// A TermKind says what a term multiplies.
type TermKind uint8

// The kinds of atom.
const (
	TermVar      TermKind = iota // a loop variable
	TermSymbol                   // a size known only at run time
	TermFloorDiv                 // Of / By, rounded down
	TermMod                      // Of mod By, in [0, By)
)

// Fixed returns the constant n.
func Fixed(n int) Affine { return Affine{Const: n} }

// Var returns loop variable id.
func Var(id int) Affine {
	if id < len(loopTerms) {
		return Affine{Terms: loopTerms[id : id+1 : id+1]}
	}
	return Affine{Terms: []Term{{Coef: 1, Kind: TermVar, ID: id}}}
}

// loopTerms is shared by all plain variables, which are most indices.
var loopTerms = func() (terms [MaxLoops]Term) {
	for id := range terms {
		terms[id] = Term{Coef: 1, Kind: TermVar, ID: id}
	}
	return terms
}()

// Vars returns the first n loop variables.
func Vars(n int) []Affine {
	vars := make([]Affine, n)
	for i := range vars {
		vars[i] = Var(i)
	}
	return vars
}

// Symbol returns run-time size id.
func Symbol(id int) Affine { return Affine{Terms: []Term{{Coef: 1, Kind: TermSymbol, ID: id}}} }

// IsFixed reports whether a is its constant alone.
func (a Affine) IsFixed() bool { return len(a.Terms) == 0 }

// IsLinear reports whether a has no quotient and no remainder.
func (a Affine) IsLinear() bool {
	return !slices.ContainsFunc(a.Terms, func(t Term) bool { return t.Of != nil })
}

// AsVar returns the variable that a is, if it is one and nothing else.
func (a Affine) AsVar() (id int, ok bool) {
	if a.Const != 0 || len(a.Terms) != 1 || a.Terms[0].Coef != 1 || a.Terms[0].Kind != TermVar {
		return 0, false
	}
	return a.Terms[0].ID, true
}

// Plus returns a + n.
func (a Affine) Plus(n int) Affine { return Affine{a.Const + n, a.Terms} }

// Add returns a + b.
func (a Affine) Add(b Affine) Affine { return a.addTimes(b, 1) }

// addTimes returns a + b*n, for an n that is not 0.
func (a Affine) addTimes(b Affine, n int) Affine {
	if a.IsFixed() {
		return b.Times(n).Plus(a.Const)
	}
	if b.IsFixed() {
		return a.Plus(b.Const * n)
	}
	scaled := func(t Term) Term { t.Coef *= n; return t }
	terms, left, right := make([]Term, 0, len(a.Terms)+len(b.Terms)), a.Terms, b.Terms
	for len(left) > 0 && len(right) > 0 {
		switch order := compareAtoms(left[0], right[0]); {
		case order < 0:
			terms, left = append(terms, left[0]), left[1:]
		case order > 0:
			terms, right = append(terms, scaled(right[0])), right[1:]
		default:
			sum := left[0]
			if sum.Coef += right[0].Coef * n; sum.Coef != 0 {
				terms = append(terms, sum)
			}
			left, right = left[1:], right[1:]
		}
	}
	for _, t := range right {
		terms = append(terms, scaled(t))
	}
	return Affine{a.Const + b.Const*n, append(terms, left...)}
}

// Sub returns a - b.
func (a Affine) Sub(b Affine) Affine { return a.addTimes(b, -1) }

// Times returns a * n.
func (a Affine) Times(n int) Affine {
	switch n {
	case 0:
		return Affine{}
	case 1:
		return a
	}
	terms := slices.Clone(a.Terms)
	for i := range terms {
		terms[i].Coef *= n
	}
	return Affine{a.Const * n, terms}
}

// FloorDiv returns a / n rounded down, for n > 0.
func (a Affine) FloorDiv(n int) Affine {
	quotient, rest := a.divide(n)
	if rest.IsFixed() {
		return quotient
	}
	if t := rest.Terms[0]; len(rest.Terms) == 1 && t.Coef == 1 && t.Kind == TermFloorDiv {
		return quotient.Add(t.Of.Plus(rest.Const * t.By).FloorDiv(t.By * n))
	}
	return quotient.Add(Affine{Terms: []Term{{Coef: 1, Kind: TermFloorDiv, Of: &rest, By: n}}})
}

// Mod returns a mod n, in [0, n), for n > 0.
func (a Affine) Mod(n int) Affine {
	_, rest := a.divide(n)
	if rest.IsFixed() {
		return rest
	}
	return Affine{Terms: []Term{{Coef: 1, Kind: TermMod, Of: &rest, By: n}}}
}

// divide writes a as n*quotient + rest, moving every multiple of n into the quotient.
func (a Affine) divide(n int) (quotient, rest Affine) {
	quotient.Const = floorDiv(a.Const, n)
	rest.Const = a.Const - n*quotient.Const
	for _, t := range a.Terms {
		if t.Coef%n == 0 {
			t.Coef /= n
			quotient.Terms = append(quotient.Terms, t)
		} else {
			rest.Terms = append(rest.Terms, t)
		}
	}
	return quotient, rest
}

func floorDiv(a, n int) int {
	if a < 0 {
		return (a - n + 1) / n
	}
	return a / n
}

// Replace returns a with each variable and symbol replaced by what leaf gives for it.
// A symbol that stays itself keeps its typical value.
func (a Affine) Replace(leaf func(kind TermKind, id int) Affine) Affine {
	return a.replace(func(t Term) Affine {
		atom := leaf(t.Kind, t.ID)
		if id, ok := atom.AsSymbol(); ok && t.Kind == TermSymbol && id == t.ID && atom.Terms[0].By < min(t.By, 1) {
			return Typical(id, t.By)
		}
		return atom
	})
}

func (a Affine) replace(leaf func(Term) Affine) Affine {
	sum := Fixed(a.Const)
	for _, t := range a.Terms {
		var atom Affine
		switch t.Kind {
		case TermVar, TermSymbol:
			atom = leaf(t)
		case TermFloorDiv:
			atom = t.Of.replace(leaf).FloorDiv(t.By)
		case TermMod:
			atom = t.Of.replace(leaf).Mod(t.By)
		}
		sum = sum.addTimes(atom, t.Coef)
	}
	return sum
}

// Subst returns a with variable i replaced by vars[i].
func (a Affine) Subst(vars []Affine) Affine {
	return a.replace(func(t Term) Affine {
		if t.Kind == TermSymbol {
			return Typical(t.ID, t.By)
		}
		return vars[t.ID]
	})
}

// SubstAll applies [Affine.Subst] to each index.
func SubstAll(index, vars []Affine) []Affine {
	out := make([]Affine, len(index))
	for i, a := range index {
		out[i] = a.Subst(vars)
	}
	return out
}

// Eval returns the value of a, which has no symbols, where variable i is vars[i].
func (a Affine) Eval(vars []int) int { return a.value(TermVar, vars) }

// value returns that of a, whose leaves are all of one kind and have these values.
func (a Affine) value(kind TermKind, leaves []int) int {
	sum := a.Const
	for _, t := range a.Terms {
		switch t.Kind {
		case kind:
			sum += t.Coef * leaves[t.ID]
		case TermFloorDiv:
			sum += t.Coef * floorDiv(t.Of.value(kind, leaves), t.By)
		case TermMod:
			v := t.Of.value(kind, leaves)
			sum += t.Coef * (v - t.By*floorDiv(v, t.By))
		default:
			panic("ir: no value is given for " + t.atom())
		}
	}
	return sum
}

// EachVar calls visit for each occurrence of a variable in a.
func (a Affine) EachVar(visit func(id int)) {
	for _, t := range a.Terms {
		if t.Of != nil {
			t.Of.EachVar(visit)
		} else if t.Kind == TermVar {
			visit(t.ID)
		}
	}
}

// EachSymbol calls visit for each occurrence of a symbol in a.
func (a Affine) EachSymbol(visit func(id int)) {
	for _, t := range a.Terms {
		if t.Of != nil {
			t.Of.EachSymbol(visit)
		} else if t.Kind == TermSymbol {
			visit(t.ID)
		}
	}
}

// Stride returns how much a grows with variable id. It is not linear, and has
// no stride, if the variable stands inside a quotient or remainder.
func (a Affine) Stride(id int) (stride int, linear bool) {
	for _, t := range a.Terms {
		if t.Of != nil {
			if inner, ok := t.Of.Stride(id); !ok || inner != 0 {
				return 0, false
			}
		} else if t.Kind == TermVar && t.ID == id {
			stride = t.Coef
		}
	}
	return stride, true
}

// Equal reports whether a and b are the same sum.
func (a Affine) Equal(b Affine) bool {
	return a.Const == b.Const && len(a.Terms) == len(b.Terms) && compareAffine(a, b) == 0
}

// SameIndex reports whether two lists of indices are equal.
func SameIndex(a, b []Affine) bool { return slices.EqualFunc(a, b, Affine.Equal) }

func compareAffine(a, b Affine) int {
	return cmp.Or(cmp.Compare(a.Const, b.Const), slices.CompareFunc(a.Terms, b.Terms, func(x, y Term) int {
		return cmp.Or(compareAtoms(x, y), cmp.Compare(x.Coef, y.Coef))
	}))
}

func compareAtoms(a, b Term) int {
	if order := cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)); order != 0 || a.Of == nil {
		return order
	}
	return cmp.Or(cmp.Compare(a.By, b.By), compareAffine(*a.Of, *b.Of))
}

// String writes a as MLIR does, with variables d0, d1, … and symbols s0, s1, ….
func (a Affine) String() string {
	var parts []string
	for _, t := range a.Terms {
		atom := t.atom()
		switch {
		case t.Coef == 1:
		case t.Coef == -1 && t.Of == nil:
			atom = "-" + atom
		case t.Of == nil:
			atom = fmt.Sprintf("%d*%s", t.Coef, atom)
		default:
			atom = fmt.Sprintf("%d*(%s)", t.Coef, atom)
		}
		parts = append(parts, atom)
	}
	if a.Const != 0 || len(parts) == 0 {
		parts = append(parts, strconv.Itoa(a.Const))
	}
	return strings.ReplaceAll(strings.Join(parts, " + "), "+ -", "- ")
}

func (t Term) atom() string {
	switch t.Kind {
	case TermVar:
		return "d" + strconv.Itoa(t.ID)
	case TermSymbol:
		return "s" + strconv.Itoa(t.ID)
	default:
		dividend, verb := t.Of.String(), "floordiv"
		if _, plain := t.Of.AsVar(); !plain {
			dividend = "(" + dividend + ")"
		}
		if t.Kind == TermMod {
			verb = "mod"
		}
		return fmt.Sprintf("%s %s %d", dividend, verb, t.By)
	}
}
