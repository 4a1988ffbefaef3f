package loop

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// arenaAlignment is what the place of a buffer in an arena is a multiple of.
const arenaAlignment = 64

// Verify returns the first breach of the rules of this package: a name used
// outside its scope, a wrong type, a misplaced buffer or parallel loop. It does
// not check that accesses are in range.
func (p *Program) Verify() error {
	v := verifier{symbols: p.AllSymbols(), buffers: map[*Buffer]bool{}, visible: map[*Value]int{}, vars: map[int]bool{}}
	for _, b := range p.Buffers {
		if err := p.verifyBuffer(b); err != nil {
			return fmt.Errorf("loop IR of %s: buffer %s %w", p.Name, b.Name, err)
		}
		v.buffers[b] = true
	}
	for i, kernel := range slices.Concat(p.Prologue, p.Body) {
		v.inPrologue = i < len(p.Prologue)
		if err := v.block(Block{kernel}, nil); err != nil {
			return fmt.Errorf("loop IR of %s: kernel %d: %w", p.Name, i, err)
		}
	}
	return nil
}

func (p *Program) verifyBuffer(b *Buffer) error {
	if b.Type < ir.I1 || b.Type > ir.F64 || b.Len < 0 || b.Place < 0 {
		return errors.New("has no valid type, length and place")
	}
	size := b.Len * b.Type.Size()
	arena, inArena := map[BufferKind]int{Shared: p.SharedBytes, Private: p.PrivateBytes}[b.Kind]
	switch {
	case b.Shape != nil:
		return require(p.Symbols > 0 && b.Kind != Constant, "has a length that is not known")
	case b.Kind == Constant && len(b.Data) < size:
		return fmt.Errorf("has %d of its %d bytes", len(b.Data), size)
	case inArena && b.Place%arenaAlignment != 0:
		return errors.New("is not aligned")
	case inArena && b.Place+size > arena:
		return errors.New("does not fit its arena")
	}
	return nil
}

type verifier struct {
	symbols    int
	buffers    map[*Buffer]bool
	inPrologue bool
	serialOnly bool // whether what encloses this point rules out a parallel loop

	visible map[*Value]int // the era in which each value in scope was defined
	era     int            // counts the parallel loops so far
	values  []*Value       // those in scope, oldest first
	vars    map[int]bool
}

// block checks the statements, and then the carries of the loop whose body they are.
func (v *verifier) block(b Block, carries []Carry) error {
	outer := len(v.values)
	for _, s := range b {
		if err := v.stmt(s); err != nil {
			return err
		}
	}
	for _, c := range carries {
		if err := v.use(c.Next, c.State.Type); err != nil {
			return fmt.Errorf("next value of a carry: %w", err)
		}
	}
	for _, value := range v.values[outer:] {
		delete(v.visible, value)
	}
	v.values = v.values[:outer]
	for _, s := range b {
		if let, ok := s.(*Let); ok {
			delete(v.vars, let.Var)
		}
	}
	return nil
}

func (v *verifier) stmt(s Stmt) error {
	var err error
	switch s := s.(type) {
	case *For:
		if err := v.loop(s); err != nil {
			return fmt.Errorf("%s: %w", strings.TrimSpace(fmt.Sprintf("for d%d %s", s.Var, s.Label)), err)
		}
	case *If:
		return v.branch(s)
	case *Value:
		if err = v.value(s); err == nil {
			err = v.define(s)
		}
	case *Let:
		scales := v.symbols > 0 && (s.Op == ir.OpMul || s.Op == ir.OpDivU || s.Op == ir.OpRemU)
		if s.Op != ir.OpMin && s.Op != ir.OpMax && !scales || len(s.Of) == 0 {
			return fmt.Errorf("let d%d is not a min or max of something", s.Var)
		}
		if err = errors.Join(v.affine(s.Of...), v.bind(s.Var)); err == nil && s.From != nil {
			err = v.use(s.From, Type{ir.I64, 1})
		}
	case *Store:
		err = v.store(s)
	case *Prefetch:
		err = errors.Join(v.buffer(s.Buffer), v.affine(s.Offset))
	case *Twin:
		for _, b := range s.Buffers {
			if err := v.buffer(b); err != nil {
				return fmt.Errorf("twin %s: %w", s.Label, err)
			}
		}
	case *Fail:
	default:
		return errors.New("a statement is nil")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", describe(s), err)
	}
	return nil
}

// describe names a faulty statement without following its pointers, which may be nil.
func describe(s Stmt) string {
	switch s := s.(type) {
	case *Value:
		if s.Kind == Apply {
			return fmt.Sprintf("%s %s", s.Type, s.Op)
		}
		return fmt.Sprintf("%s %s", s.Type, [...]string{"splat", "ramp", "prefix", "load", "gather", "", "shuffle", "carried"}[s.Kind])
	case *Store:
		return "store"
	case *Let:
		return fmt.Sprintf("let d%d", s.Var)
	}
	return "prefetch"
}

func (v *verifier) loop(f *For) error {
	if err := errors.Join(v.affine(f.Lo, f.Hi), v.bind(f.Var)); err != nil {
		return err
	}
	defer delete(v.vars, f.Var)
	if f.Parallel {
		if v.serialOnly || len(f.Carries) > 0 {
			return errors.New("a parallel loop carries nothing, and lies only within serial loops that carry nothing")
		}
		v.era++
	}
	for _, c := range f.Carries {
		if c.State == nil || c.State.Kind != Carried {
			return errors.New("the state of a carry is not Carried")
		}
		if err := v.use(c.Init, c.State.Type); err != nil {
			return fmt.Errorf("initial value of a carry: %w", err)
		}
	}
	for _, c := range f.Carries {
		if err := v.define(c.State); err != nil {
			return err
		}
	}
	defer v.restrict(f.Parallel || len(f.Carries) > 0)()
	return v.block(f.Body, f.Carries)
}

// restrict rules out parallel loops, if asked to, until its result is called.
func (v *verifier) restrict(serialOnly bool) func() {
	before := v.serialOnly
	v.serialOnly = before || serialOnly
	return func() { v.serialOnly = before }
}

func (v *verifier) branch(s *If) error {
	err := v.affine(s.Conds...)
	if err == nil && s.Any != nil {
		err = v.use(s.Any, Type{ir.I1, s.Any.Type.Lanes})
	}
	if err != nil {
		return fmt.Errorf("condition: %w", err)
	}
	defer v.restrict(s.Any != nil)()
	if err := v.block(s.Then, nil); err != nil {
		return err
	}
	return v.block(s.Else, nil)
}

func (v *verifier) bind(id int) error {
	if id < 0 || v.vars[id] {
		return fmt.Errorf("d%d is already defined", id)
	}
	v.vars[id] = true
	return nil
}

func (v *verifier) affine(list ...ir.Affine) error {
	for _, a := range list {
		for _, t := range a.Terms {
			switch {
			case t.Of != nil:
				if err := v.affine(*t.Of); err != nil {
					return err
				}
			case t.Kind == ir.TermSymbol && t.ID < v.symbols:
			case t.Kind != ir.TermVar:
				return fmt.Errorf("s%d is a size that is not known yet", t.ID)
			case !v.vars[t.ID]:
				return fmt.Errorf("d%d is not in scope", t.ID)
			}
		}
	}
	return nil
}

func (v *verifier) define(value *Value) error {
	if _, twice := v.visible[value]; twice {
		return errors.New("a value is defined twice")
	}
	v.visible[value] = v.era
	v.values = append(v.values, value)
	return nil
}

func (v *verifier) use(value *Value, want Type) error {
	era, ok := v.visible[value]
	switch {
	case value == nil:
		return errors.New("an operand is missing")
	case !ok:
		return fmt.Errorf("operand %s is not in scope", describe(value))
	case era != v.era:
		return fmt.Errorf("operand %s is defined before a parallel loop", describe(value))
	case value.Type != want:
		return fmt.Errorf("operand %s should be %s", describe(value), want)
	}
	return nil
}

func (v *verifier) buffer(b *Buffer) error {
	switch {
	case !v.buffers[b]:
		return errors.New("the buffer is not one of the program's")
	case v.inPrologue && (b.Kind == Argument || b.Kind == Result):
		return fmt.Errorf("the prologue cannot see %s %s", b.Kind, b.Name)
	}
	return nil
}

func (v *verifier) access(a Access, t Type) error {
	if err := errors.Join(v.buffer(a.Buffer), v.affine(a.Offset)); err != nil {
		return err
	}
	for _, s := range a.Scaled {
		if err := errors.Join(require(v.symbols > 0, "only a program with symbols scales an offset"), v.affine(s.Offset), v.affine(s.By...)); err != nil {
			return err
		}
	}
	if a.Buffer.Type != t.Elem {
		return fmt.Errorf("buffer %s holds %s, not %s", a.Buffer.Name, a.Buffer.Type, t.Elem)
	}
	if a.Mask != nil {
		return v.use(a.Mask, Type{ir.I1, t.Lanes})
	}
	return nil
}

func (v *verifier) store(s *Store) error {
	if s.Value == nil {
		return errors.New("the value is missing")
	}
	if err := errors.Join(v.use(s.Value, s.Value.Type), v.access(s.Access, s.Value.Type)); err != nil {
		return err
	}
	if k := s.Buffer.Kind; k == Argument || k == Constant || k == Packed && !v.inPrologue {
		return fmt.Errorf("%s %s is only read", k, s.Buffer.Name)
	}
	return nil
}

func (v *verifier) value(x *Value) error {
	t := x.Type
	if bits.OnesCount(uint(t.Lanes)) != 1 || t.Elem == 0 || t.Lanes*max(t.Elem.Size(), 4) > ir.AVX512.VectorBytes() {
		return errors.New("no register holds this type")
	}
	switch x.Kind {
	case Splat:
		return require(t.Elem.FromInt(int64(x.Bits)) == x.Bits, "the bits do not fit the type")
	case Ramp:
		return errors.Join(require(t.Elem == ir.I32 || t.Elem == ir.I64, "a ramp is i32 or i64"), v.affine(x.Offset))
	case Prefix:
		return errors.Join(require(t.Elem == ir.I1, "a prefix is i1"), v.affine(x.Offset))
	case Load:
		return v.access(x.Access, t)
	case Gather:
		return errors.Join(v.access(x.Access, t), v.operands(x, ir.I64))
	case Apply:
		return v.apply(x)
	case Shuffle:
		outside := func(lane int) bool { return lane < 0 || lane >= t.Lanes*len(x.Args) }
		if len(x.Pick) != t.Lanes || slices.ContainsFunc(x.Pick, outside) {
			return errors.New("each lane must pick a lane of an operand")
		}
		return v.operands(x, []ir.DType{t.Elem, t.Elem}[:min(len(x.Args), 2)]...)
	default:
		return errors.New("it is not a statement")
	}
}

func (v *verifier) operands(x *Value, elems ...ir.DType) error {
	if len(x.Args) != len(elems) {
		return fmt.Errorf("it has %d operands, and needs %d", len(x.Args), len(elems))
	}
	for i, arg := range x.Args {
		if err := v.use(arg, Type{elems[i], x.Type.Lanes}); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) apply(x *Value) error {
	if !x.Op.IsPrimitive() || len(x.Args) == 0 || x.Args[0] == nil {
		return errors.New("it is not a primitive with operands")
	}
	from, to := x.Args[0].Type.Elem, x.Type.Elem
	switch {
	case !x.Op.Takes(from):
		return fmt.Errorf("it is not defined on %s", from)
	case x.Op.IsDot():
		return errors.Join(require(to == x.Op.Info().Dot.Sum, "the sum has the wrong type"), v.operands(x, ir.I32, ir.I32, to))
	case x.Op == ir.OpSelect:
		return v.operands(x, ir.I1, to, to)
	case x.Op.IsComparison():
		return errors.Join(require(to == ir.I1, "a comparison is i1"), v.operands(x, from, from))
	case x.Op == ir.OpConvert || x.Op == ir.OpConvertU:
		return v.operands(x, from)
	case x.Op == ir.OpBitcast:
		return errors.Join(require(from.Bits() == to.Bits(), "a bitcast keeps the width"), v.operands(x, from))
	}
	return v.operands(x, []ir.DType{to, to, to}[:x.Op.Arity()]...)
}

func require(holds bool, rule string) error {
	if holds {
		return nil
	}
	return errors.New(rule)
}
