package splice

// An accumulated reduction is a value that a loop carries, and into which each
// iteration reduces a vector or a tile:
//
//	for … iter_args(acc = init)              for … iter_args(acc = identity in each lane)
//	  yield acc ⊕ reduce(⊕, x)        →        yield acc ⊕ x
//	                                         reduce(⊕, that) from init
//
// This file finds the links that lead from the argument to the yield. Loops
// around one that was rewritten have such a link only then, so nests take rounds.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// A Law returns the operator that merges the pieces of a fold in any order, and its identity, or why there is none.
type Law func(fold *ir.Stage) (merge ir.Op, identity *ir.Expr, err error)

// A Link is an op that takes the running value, and gives the next.
type Link struct {
	Op      *syntax.Op
	Running *syntax.Value
	// combine is set if Op is not the reduction itself, but joins a term to the running value.
	combine   *combination
	Reduction *Reduction // nil if that term is none
}

// Subtracts reports whether the link takes its term from the running value, where others merge it.
func (l Link) Subtracts() bool { return l.combine != nil && l.combine.op == ir.OpSub }

// A combination is a binary operator at each element.
type combination struct {
	op       ir.Op
	operands [2]*syntax.Value
	side     int // of the running value
}

func (c *combination) term() *syntax.Value { return c.operands[1-c.side] }

// An Accumulation is one carried value of a loop, or why its reductions must stay there.
type Accumulation struct {
	Loop     *syntax.Op
	Links    []Link
	Merge    ir.Op
	Identity *ir.Expr
	Err      error

	*index
	scope translate.Scope
	body  *syntax.Block
	place int          // among the loop's results
	seeds []*syntax.Op // those that make the values from which partial results start
}

// Argument returns the carried value as the body sees it.
func (a *Accumulation) Argument() *syntax.Value { return a.body.Args[1+a.place] }

// Initial returns what the loop starts from.
func (a *Accumulation) Initial() *syntax.Value { return tiedTo(a.Loop, a.Result()) }

// Result returns what the loop ends with.
func (a *Accumulation) Result() *syntax.Value { return a.Loop.Results[a.place] }

func (a *Accumulation) yield() *syntax.Op { return a.body.Ops[len(a.body.Ops)-1] }

// tiedTo returns the operand that a result of a loop or a Linalg op starts from.
func tiedTo(op *syntax.Op, result *syntax.Value) *syntax.Value {
	return op.Operands[len(op.Operands)-len(op.Results)+slices.Index(op.Results, result)]
}

// carries reports whether op is a well-formed serial loop with results.
func carries(op *syntax.Op) bool {
	if op.Name != "scf.for" && op.Name != "affine.for" || len(op.Results) == 0 || len(op.Regions) != 1 || len(op.Regions[0]) != 1 {
		return false
	}
	body, n := op.Regions[0][0], len(op.Results)
	if len(body.Ops) == 0 || len(body.Args) != 1+n || len(op.Operands) < n || op.Results[0].Name == "" {
		return false
	}
	yield := body.Ops[len(body.Ops)-1]
	return yield.Name == op.Dialect()+".yield" && len(yield.Operands) == n
}

// accumulations returns the carried values of a loop that some reduction leads into.
func (e *Editor) accumulations(scope translate.Scope, loop *syntax.Op) (found []*Accumulation) {
	if !carries(loop) || !slices.ContainsFunc(loop.Regions[0][0].Ops, func(op *syntax.Op) bool { return reductionOf(op) != nil }) {
		return nil
	}
	for place := range loop.Results {
		a := &Accumulation{index: e.index, scope: scope, Loop: loop, body: loop.Regions[0][0], place: place}
		if a.trace(a.yield().Operands[place], map[*syntax.Value]bool{}) && slices.ContainsFunc(a.Links, func(l Link) bool { return l.Reduction != nil }) {
			found = append(found, a)
		}
	}
	return found
}

// trace adds the links from the loop's argument to v, and reports whether they reach it.
func (a *Accumulation) trace(v *syntax.Value, tried map[*syntax.Value]bool) bool {
	op := a.def[v]
	if tried[v] || op == nil || a.block[op] != a.body {
		return v == a.Argument()
	}
	tried[v] = true
	if r := a.reductionInto(v); r != nil && r.extract == nil {
		if r.start == nil || !a.trace(r.start, tried) {
			return false
		}
		a.Links = append(a.Links, Link{Op: op, Running: r.start, Reduction: r})
		return true
	}
	c := a.combinationOf(op)
	for side := 0; c != nil && side < 2; side++ {
		if c.side = side; a.trace(c.operands[side], tried) {
			a.Links = append(a.Links, Link{op, c.operands[side], c, a.reductionInto(c.term())})
			return true
		}
	}
	return false
}

// reductionInto returns the reduction in the loop's body whose result is v, or nil.
func (a *Accumulation) reductionInto(v *syntax.Value) *Reduction {
	op, extract := a.def[v], (*syntax.Op)(nil)
	if op != nil && op.Name == "tensor.extract" && len(op.Operands) == 1 {
		v, extract = op.Operands[0], op
		op = a.def[v]
	}
	if op == nil || a.block[op] != a.body {
		return nil
	}
	r := reductionOf(op)
	if r != nil && op.IsLinalg() {
		r.start, r.extract = tiedTo(op, v), extract
	}
	return r
}

// stageOf translates an op alone, and returns the stage of its one result, or why there is none.
func (a *Accumulation) stageOf(op *syntax.Op) (*ir.Stage, *translate.Translation, error) {
	t, err := a.scope.Translate(translate.Excerpt{Ops: []*syntax.Op{op}, Needed: op.Results, Definition: func(*syntax.Value, int) *syntax.Op { return nil }})
	if err != nil {
		return nil, nil, err
	}
	return t.Graph.Producers()[t.Graph.Results[0].Tensor], t, nil
}

func (a *Accumulation) combinationOf(op *syntax.Op) *combination {
	if operator := translate.Operator(op.Name); operator != 0 && len(op.Operands) == 2 && len(op.Results) == 1 {
		return &combination{op: operator, operands: [2]*syntax.Value(op.Operands)}
	}
	if !op.IsLinalg() || len(op.Results) != 1 {
		return nil
	}
	s, t, err := a.stageOf(op)
	if err != nil || !s.IsMap() || len(s.Checks) > 0 || len(s.Outputs[0].Value.Args) != 2 {
		return nil
	}
	out := s.Outputs[0]
	c := &combination{op: out.Value.Op}
	for side, read := range out.Value.Args {
		i := slices.IndexFunc(t.Graph.Args, func(p ir.Port) bool { return p.Tensor == read.Tensor })
		if read.Op != ir.OpRead || i < 0 || !ir.SameIndex(read.Index, out.Index) || t.Args[i].Type.String() != op.Results[0].Type.String() {
			return nil
		}
		c.operands[side] = t.Args[i]
	}
	return c
}

// admit returns why the partial results cannot stay in lanes, or nil.
func (a *Accumulation) admit(law Law) error {
	var first *Reduction
	for _, l := range a.Links {
		r := l.Reduction
		if r == nil {
			return fmt.Errorf("line %d combines it with %s, which is not the result of a reduction", l.Op.Span.Line(), l.combine.term().Name)
		}
		if err := a.layOut(r); err != nil {
			return err
		}
		if first == nil {
			first = r
		} else if !first.Lanes.equal(r.Lanes) {
			return fmt.Errorf("lines %d and %d reduce different shapes", first.Op.Span.Line(), r.Op.Span.Line())
		}
		if err := a.admitOperator(l, law); err != nil {
			return err
		}
	}
	return a.admitUses()
}

func (a *Accumulation) admitOperator(l Link, law Law) error {
	r := l.Reduction
	fold, err := a.foldOf(r)
	if err != nil {
		return err
	}
	merge, identity, err := law(fold)
	if err != nil {
		return err
	}
	if a.Merge != 0 && merge != a.Merge || translate.ArithName(merge, identity.Type) == "" {
		return errors.New("its reductions have no one operator that merges them")
	}
	a.Merge, a.Identity = merge, identity
	if l.combine == nil {
		return nil
	}
	if c := l.combine; c.op != merge && (merge != ir.OpAdd || c.op != ir.OpSub || c.side != 0) {
		return fmt.Errorf("line %d reduces by %s, and line %d does not go on with that", r.Op.Span.Line(), merge, l.Op.Span.Line())
	}
	if r.start == nil {
		return nil
	}
	// Either zero will do for a sum, which is not exact anyway.
	t := identity.Type
	if seed := a.constantOf(r.start); seed == nil || seed.Type != t || seed.Bits != identity.Bits && (!t.IsFloat() || t.Float(seed.Bits) != t.Float(identity.Bits)) {
		return fmt.Errorf("each partial result starts from %s, which is not known to be the identity", r.start.Name)
	}
	return nil
}

// fillers give their first operand at every element.
var fillers = []string{"linalg.fill", "tensor.splat", "vector.broadcast", "vector.splat"}

// constantOf returns the constant that v is at every element, or nil. It notes the ops that make it.
func (a *Accumulation) constantOf(v *syntax.Value) *ir.Expr {
	op := a.def[v]
	if op == nil || len(op.Results) != 1 {
		return nil
	}
	a.seeds = append(a.seeds, op)
	isCell := v.Type.IsTensor() && len(v.Type.Shape) == 0 && (op.Name == "tensor.insert" || op.Name == "tensor.from_elements")
	if len(op.Operands) > 0 && (isCell || slices.Contains(fillers, op.Name)) {
		if blank := a.def[op.Operands[len(op.Operands)-1]]; blank != nil && blank.Name == "tensor.empty" && len(blank.Operands) == 0 {
			a.seeds = append(a.seeds, blank)
		}
		return a.constantOf(op.Operands[0])
	}
	if op.Name != "arith.constant" {
		return nil
	}
	if elements, ok := op.Attrs.Get("value").(*syntax.Elements); ok {
		if t, known := elements.Type.Element().DType(); known {
			if array, _ := elements.Array(t); array != nil && array.Len() == 1 {
				return ir.Const(t, array.Bits(0))
			}
		}
	} else if s, _, err := a.stageOf(op); err == nil && s.Outputs[0].Value.Op == ir.OpConst {
		return s.Outputs[0].Value
	}
	return nil
}

// admitUses returns an error if an op outside the chain needs a value that is to go, or to change its type.
func (a *Accumulation) admitUses() error {
	running := a.Argument()
	for _, l := range append(slices.Clip(a.Links), Link{Op: a.yield()}) {
		if reader := a.otherUser(running, l.Op, l.combine != nil); reader != nil {
			return fmt.Errorf("line %d reads the running value", reader.Span.Line())
		}
		if l.Op == a.yield() {
			break
		}
		if running = l.Op.Results[0]; l.combine == nil {
			continue
		}
		user := l.Op
		for _, op := range []*syntax.Op{l.Reduction.extract, l.Reduction.Op} {
			if op == nil {
				continue
			}
			if other := a.otherUser(op.Results[0], user, true); other != nil {
				return fmt.Errorf("line %d also uses the partial result %s", other.Span.Line(), op.Results[0].Name)
			}
			user = op
		}
	}
	return nil
}

// otherUser returns an op of the body that uses v, other than one use by an op, or
// several if again is set. A fill that takes only its shape, and goes too, does not count.
func (a *Accumulation) otherUser(v *syntax.Value, expected *syntax.Op, again bool) *syntax.Op {
	seen := false
	for _, op := range a.body.Ops {
		for inner := range op.Tree {
			for _, name := range inner.Mentions() {
				switch {
				case canonical(name) != canonical(v.Name) || a.isSpentFill(op):
				case op == expected && (!seen || again):
					seen = true
				case op.Span.Start > v.Span.Start: // a region before it may have had the name
					return op
				}
			}
		}
	}
	return nil
}

func (a *Accumulation) isSpentFill(op *syntax.Op) bool {
	return op.Name == "linalg.fill" && slices.Contains(a.seeds, op) && !slices.ContainsFunc(a.users[op.Results[0]], func(user *syntax.Op) bool {
		return !slices.ContainsFunc(a.Links, func(l Link) bool {
			return l.Reduction.Op == user && !slices.Contains(l.Reduction.Inputs, op.Results[0])
		})
	})
}
