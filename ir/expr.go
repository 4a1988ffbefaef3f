package ir

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"slices"
)

// An Expr is a scalar expression at one point of a stage's domain. Expressions
// share subexpressions and never change: make them with the functions below.
type Expr struct {
	Op     Op
	Type   DType
	Args   []*Expr
	Bits   uint64
	Tensor *Tensor
	Index  []Affine

	key   Key
	loops LoopSet
	acc   bool
}

// A Key identifies an expression by its structure, and its tensors by name.
type Key [16]byte

// MaxLoops is the most loops that a stage can have.
const MaxLoops = 64

// A LoopSet is a set of a stage's loops: bit i stands for loop i.
type LoopSet uint64

// Has reports whether loop i is in the set.
func (s LoopSet) Has(i int) bool { return s>>i&1 != 0 }

// Len returns the number of loops in the set.
func (s LoopSet) Len() int { return bits.OnesCount64(uint64(s)) }

// All yields the loops in order.
func (s LoopSet) All(yield func(int) bool) {
	for s != 0 && yield(bits.TrailingZeros64(uint64(s))) {
		s &= s - 1
	}
}

// LoopsOf returns the loops that the indices use.
func LoopsOf(index ...Affine) LoopSet {
	var set LoopSet
	for _, a := range index {
		a.EachVar(func(id int) { set |= 1 << id })
	}
	return set
}

// Const returns the constant with these bits.
func Const(t DType, bits uint64) *Expr { return intern(Expr{Op: OpConst, Type: t, Bits: bits}) }

// Number returns the constant of type t that is nearest to v.
func Number(t DType, v float64) *Expr { return Const(t, t.FromFloat(v)) }

// IndexValue returns the value of an index, as an I64.
func IndexValue(a Affine) *Expr { return intern(Expr{Op: OpIndex, Type: I64, Index: []Affine{a}}) }

// Read returns t[index].
func Read(t *Tensor, index ...Affine) *Expr {
	return intern(Expr{Op: OpRead, Type: t.Type, Tensor: t, Index: index})
}

// Gather returns t[index] for computed indices.
func Gather(t *Tensor, index ...*Expr) *Expr {
	return intern(Expr{Op: OpGather, Type: t.Type, Tensor: t, Args: index})
}

// Guard returns inside where every condition is >= 0, and outside elsewhere.
// Only the chosen side is evaluated, so its reads may be out of range on the other.
func Guard(conditions []Affine, inside, outside *Expr) *Expr {
	if len(conditions) == 0 {
		return inside
	}
	return intern(Expr{Op: OpGuard, Type: inside.Type, Index: conditions, Args: []*Expr{inside, outside}})
}

// Acc returns the current value of the stage's output number i.
func Acc(t DType, i int) *Expr { return intern(Expr{Op: OpAcc, Type: t, Bits: uint64(i)}) }

// Param returns placeholder number i.
func Param(t DType, i int) *Expr { return intern(Expr{Op: OpParam, Type: t, Bits: uint64(i)}) }

// FirstBlock returns whether a blockwise stage is on its first block.
func FirstBlock() *Expr { return intern(Expr{Op: OpFirstBlock, Type: I1}) }

// Previous returns t[index] as the previous block left it. On the first block
// its value is arbitrary.
func Previous(t *Tensor, index ...Affine) *Expr {
	return intern(Expr{Op: OpPrevious, Type: t.Type, Tensor: t, Index: index})
}

// Apply returns op(args) for a primitive or composite other than a cast.
func Apply(op Op, args ...*Expr) *Expr {
	t := args[0].Type
	switch {
	case op.IsComparison():
		t = I1
	case op == OpSelect:
		t = args[1].Type
	case op.IsDot():
		t = args[2].Type
	}
	return intern(Expr{Op: op, Type: t, Args: args})
}

// Cast returns x as type t, by OpConvert, OpConvertU or OpBitcast.
func Cast(op Op, t DType, x *Expr) *Expr {
	if x.Type == t {
		return x
	}
	return intern(Expr{Op: op, Type: t, Args: []*Expr{x}})
}

// WithArgs returns e with other operands of the same types.
func (e *Expr) WithArgs(args ...*Expr) *Expr {
	if slices.Equal(e.Args, args) {
		return e
	}
	next := *e
	next.Args = args
	return intern(next)
}

// WithIndex returns e with other indices or conditions.
func (e *Expr) WithIndex(index []Affine) *Expr {
	next := *e
	next.Index = index
	return intern(next)
}

// intern fills in what follows from an expression's parts.
func intern(e Expr) *Expr {
	e.loops, e.acc = LoopsOf(e.Index...), e.Op == OpAcc
	text := append(make([]byte, 0, 128), byte(e.Op), byte(e.Type), byte(len(e.Args)), byte(len(e.Index)))
	text = binary.AppendUvarint(text, e.Bits)
	for _, arg := range e.Args {
		text = append(text, arg.key[:]...)
		e.loops |= arg.loops
		e.acc = e.acc || arg.acc
	}
	for _, a := range e.Index {
		text = appendAffine(text, a)
	}
	if e.Tensor != nil {
		text = append(text, e.Tensor.Name...)
	}
	sum := sha256.Sum256(text)
	e.key = Key(sum[:])
	return &e
}

func appendAffine(text []byte, a Affine) []byte {
	text = binary.AppendVarint(binary.AppendVarint(text, int64(a.Const)), int64(len(a.Terms)))
	for _, t := range a.Terms {
		text = binary.AppendVarint(append(text, byte(t.Kind)), int64(t.Coef))
		if t.Of == nil {
			text = binary.AppendVarint(text, int64(t.ID))
		} else {
			text = appendAffine(binary.AppendVarint(text, int64(t.By)), *t.Of)
		}
	}
	return text
}

// Key returns a value that is equal for expressions of the same structure.
func (e *Expr) Key() Key { return e.key }

// Loops returns the loops that the indices in e use.
func (e *Expr) Loops() LoopSet { return e.loops }

// UsesAcc reports whether e reads the current value of an output.
func (e *Expr) UsesAcc() bool { return e.acc }

// Walk calls visit once for each distinct subexpression of the roots, operands
// first. Nil roots are skipped.
func Walk(visit func(*Expr), roots ...*Expr) {
	var seen keySet
	for _, e := range roots {
		seen.walk(e, visit)
	}
}

// A keySet holds its first keys in place. Most expressions are small, and planning walks them often.
type keySet struct {
	first [24]Key
	count int
	rest  map[Key]int
}

// place returns how many keys were added before one, and adds it if it is new.
func (s *keySet) place(key Key) (place int, known bool) {
	for i := range min(s.count, len(s.first)) {
		if s.first[i] == key {
			return i, true
		}
	}
	if s.count < len(s.first) {
		s.first[s.count] = key
	} else if place, known = s.rest[key]; known {
		return place, true
	} else if s.rest == nil {
		s.rest = map[Key]int{key: s.count}
	} else {
		s.rest[key] = s.count
	}
	s.count++
	return s.count - 1, false
}

func (s *keySet) walk(e *Expr, visit func(*Expr)) {
	if e == nil {
		return
	}
	if _, known := s.place(e.key); !known {
		for _, arg := range e.Args {
			s.walk(arg, visit)
		}
		visit(e)
	}
}

// Rewrite rebuilds e from the leaves up, replacing each subexpression, its
// operands already rewritten, by what change returns. Nil stays nil.
func (e *Expr) Rewrite(change func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	// Equal subexpressions are rewritten once, or else each inlining of a value that is read twice would double the work.
	var seen keySet
	done := make([]*Expr, 0, 8) // nil for one that stays
	var rewrite func(*Expr) *Expr
	rewrite = func(e *Expr) *Expr {
		place, known := seen.place(e.key)
		if known {
			return cmp.Or(done[place], e)
		}
		done = append(done, nil)
		out := change(e.MapArgs(rewrite))
		if out != e {
			done[place] = out
		}
		return out
	}
	return rewrite(e)
}

// MapArgs returns e with each operand replaced by what change returns, which is of the same type.
func (e *Expr) MapArgs(change func(*Expr) *Expr) *Expr {
	var args []*Expr
	for i, arg := range e.Args {
		next := change(arg)
		if next != arg && args == nil {
			args = slices.Clone(e.Args)
		}
		if args != nil {
			args[i] = next
		}
	}
	if args == nil {
		return e
	}
	return e.WithArgs(args...)
}

// Subst returns e with loop variable i replaced by vars[i].
func (e *Expr) Subst(vars []Affine) *Expr {
	return e.Rewrite(func(e *Expr) *Expr {
		if len(e.Index) == 0 {
			return e
		}
		if index := SubstAll(e.Index, vars); !SameIndex(index, e.Index) {
			return e.WithIndex(index)
		}
		return e
	})
}

// Simplify returns e with its indices simplified, and without the conditions
// that the bounds decide. It changes no arithmetic on data.
func (e *Expr) Simplify(bounds Bounds) *Expr {
	return e.Rewrite(func(e *Expr) *Expr {
		if len(e.Index) == 0 {
			return e
		}
		index := make([]Affine, 0, len(e.Index))
		for _, a := range e.Index {
			a = a.Simplify(bounds)
			if e.Op == OpGuard {
				lo, hi, ok := a.Range(bounds)
				if ok && hi < 0 {
					return e.Args[1]
				}
				if ok && lo >= 0 {
					continue
				}
			}
			index = append(index, a)
		}
		switch {
		case len(index) == 0:
			return e.Args[0]
		case SameIndex(index, e.Index):
			return e
		}
		return e.WithIndex(index)
	})
}
