package dataflow

// How a map of constants is stored in the fewest bytes. Each subexpression is either stored as it is,
// or stored as a code if it is a small whole number or fits 16 bits, or computed from its operands. What is stored
// has one element for each run of indices along which it does not change. So of
//
//	(convertu(and(shru(bytes[n, k/2], 4*(k%2)), 15), f32) - 8) * convert(scales[n, k/32], f32)
//
// the difference becomes a code of 4 bits, the scales stay 16 bits wide, and the rest is computed.

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/realize/internal/sizes"
)

// A code that fits a field shares a word with its neighbours along a reduction. One load then serves
// several steps, and each lane has its own result, whether there is one row or many.
const fieldBits, fieldsEach = 4, 8

// bytesEachSlot is how many bytes an operation must save. A core issues about four while memory delivers
// a byte to each lane.
const bytesEachSlot = 0.25

// An encoding is a way to store an expression.
type encoding struct {
	bytes, slots float64 // for all its elements
	narrow       bool    // whether it stores something narrow for every element of the map
	decode       func() *ir.Expr
}

func (c encoding) cost() float64 { return c.bytes + bytesEachSlot*c.slots }

// pays reports whether there is anything to widen, and that saves a third of the bytes at least.
func (c encoding) pays(t ir.DType, shape []ir.Affine) bool {
	return c.narrow && c.slots > 0 && 3*c.bytes <= 2*float64(t.Size()*sizes.Volume(sizes.Nominal(shape)))
}

// An encoder finds the encodings of the parts of one map. Only decoding adds stages to the graph.
type encoder struct {
	graph   *Graph
	name    string
	shape   []int
	along   int // the dimension along which codes may share words, or -1
	sources []ir.Source
	found   map[ir.Key]encoding
}

// encode returns the cheapest encoding of a map's value. What it stores is named after the largest tensor
// that the value reads, so that plans which differ in the map's reader still have those constants in common.
func encode(g *Graph, value *ir.Expr, shape []ir.Affine, along int, sources ...ir.Source) encoding {
	largest := &ir.Tensor{Name: "%constant"}
	ir.Walk(func(e *ir.Expr) {
		if e.Tensor != nil && sizes.Elements(e.Tensor) > sizes.Elements(largest) {
			largest = e.Tensor
		}
	}, value)
	return (&encoder{g, largest.Name + ".narrow", sizes.Nominal(shape), along, sources, map[ir.Key]encoding{}}).encode(value)
}

func (c *encoder) encode(e *ir.Expr) encoding {
	best, known := c.found[e.Key()]
	if known {
		return best
	}
	best = c.cheapest(e)
	var decoded *ir.Expr
	decode := best.decode
	best.decode = func() *ir.Expr {
		if decoded == nil {
			decoded = decode()
		}
		return decoded
	}
	c.found[e.Key()] = best
	return best
}

func (c *encoder) cheapest(e *ir.Expr) encoding {
	if e.Op == ir.OpConst {
		return encoding{decode: func() *ir.Expr { return e }}
	}
	runs, count := c.runsOf(e)
	everywhere := count == float64(sizes.Volume(c.shape))
	decoding := count // an operation brings a code to its lane, and another may convert it
	if e.Type.IsFloat() {
		decoding *= 2
	}
	options := []encoding{{count * float64(e.Type.Size()), 0, everywhere && e.Type != ir.I1 && e.Type.Size() <= 2, func() *ir.Expr { return c.store(e, runs) }}}
	if w, ok := asWhole(e, deepestWhole); ok && w.hi-w.lo < 1<<fieldBits && everywhere && c.along >= 0 && c.shape[c.along]%fieldsEach == 0 {
		options = append(options, encoding{count / 2, decoding, true, func() *ir.Expr { return ir.Cast(ir.OpConvert, e.Type, c.inFields(w, runs)) }})
	} else if ok && w.hi-w.lo <= math.MaxUint8 {
		options = append(options, encoding{count, decoding, everywhere, func() *ir.Expr { return ir.Cast(ir.OpConvert, e.Type, c.inBytes(w, runs)) }})
	}
	if e.Op == ir.OpRead && c.graph.halfOf(e.Tensor) != 0 {
		options = append(options, encoding{2 * count, count, everywhere, func() *ir.Expr {
			return ir.Cast(ir.OpConvert, e.Type, c.store(asHalf(e, c.graph.halfOf(e.Tensor)), runs))
		}})
	}
	if e.Op >= ir.OpAdd {
		computed := encoding{slots: count * e.Op.Slots(e.Type), decode: func() *ir.Expr {
			args := make([]*ir.Expr, len(e.Args))
			for i, arg := range e.Args {
				args[i] = c.encode(arg).decode()
			}
			return e.WithArgs(args...)
		}}
		for _, arg := range e.Args {
			part := c.encode(arg)
			computed.bytes, computed.slots, computed.narrow = computed.bytes+part.bytes, computed.slots+part.slots, computed.narrow || part.narrow
		}
		options = append(options, computed)
	}
	return slices.MinFunc(options, func(a, b encoding) int { return int(math.Round(a.cost() - b.cost())) })
}

// runsOf returns for each dimension the length of the runs along which e does not change, or 0
// if it never does, and so how many values e has.
func (c *encoder) runsOf(e *ir.Expr) (runs []int, count float64) {
	runs, count = make([]int, len(c.shape)), 1
	var indices []ir.Affine
	ir.Walk(func(e *ir.Expr) { indices = append(indices, e.Index...) }, e)
	for d := range e.Loops().All {
		runs[d] = 1
		for _, run := range divisorsOf(e, d) {
			vars := ir.Vars(len(c.shape))
			vars[d] = vars[d].Times(run).Add(ir.Var(len(vars)))
			within := func(l int) (lo, hi int, ok bool) { return 0, run - 1, l == len(vars) }
			changes := func(a ir.Affine) bool {
				return ir.LoopsOf(a).Has(d) && ir.LoopsOf(a.Subst(vars).Simplify(within)).Has(len(vars))
			}
			if !slices.ContainsFunc(indices, changes) {
				runs[d] = run
			}
		}
		count *= math.Ceil(float64(c.shape[d]) / float64(runs[d]))
	}
	return runs, count
}

// store adds the map of e at the start of each run, and returns its read. A constant that is that already stays.
func (c *encoder) store(e *ir.Expr, runs []int) *ir.Expr {
	var shape, index []ir.Affine
	vars := make([]ir.Affine, len(runs))
	for d, run := range runs {
		if run > 0 && run < c.shape[d] {
			vars[d] = ir.Var(len(shape)).Times(run)
			shape, index = append(shape, ir.Fixed((c.shape[d]+run-1)/run)), append(index, ir.Var(d).FloorDiv(run))
		}
	}
	if e.Op == ir.OpRead && !slices.ContainsFunc(e.Index, func(a ir.Affine) bool { return !slices.ContainsFunc(index, a.Equal) }) {
		return e
	}
	t := &ir.Tensor{Name: c.graph.freshName(c.name), Type: e.Type, Shape: shape}
	value := e.Subst(vars).Simplify((&ir.Stage{Loops: ir.Box(shape...)}).Bounds)
	c.graph.add(&Node{Stage: ir.NewMap(t, value.Rewrite(withoutFixedIndex), c.sources...), Axis: -1})
	return ir.Read(t, index...)
}

// withoutFixedIndex makes a constant of an index that is one, so that it takes no 64-bit lanes.
func withoutFixedIndex(e *ir.Expr) *ir.Expr {
	if (e.Op == ir.OpConvert || e.Op == ir.OpConvertU) && !e.Type.IsFloat() && e.Args[0].Op == ir.OpIndex && e.Args[0].Index[0].IsFixed() {
		return ir.Const(e.Type, e.Type.FromInt(int64(e.Args[0].Index[0].Const)))
	}
	return e
}

// inBytes stores a whole number in a byte, and returns it as an I32.
func (c *encoder) inBytes(w whole, runs []int) *ir.Expr {
	offset := max(w.hi-math.MaxInt8, 0) + min(w.lo-math.MinInt8, 0)
	code := ir.Cast(ir.OpConvert, ir.I8, plus(w.value, -offset))
	if x := w.value; offset == 0 && x.Op == ir.OpConvert && x.Args[0].Type == ir.I8 {
		code = x.Args[0]
	}
	return plus(ir.Cast(ir.OpConvert, ir.I32, c.store(code, runs)), offset)
}

// inFields stores a whole number in a field of a word, and returns it as an I32.
func (c *encoder) inFields(w whole, runs []int) *ir.Expr {
	shifts := &ir.Tensor{Name: c.graph.freshName(c.name) + ".shifts", Type: ir.I32, Shape: ir.Shape(fieldsEach), Data: ir.NewArray(ir.I32, fieldsEach)}
	vars, word := ir.Vars(len(c.shape)), plus(w.value, -w.lo)
	for i, code := 1, word; i < fieldsEach; i++ {
		vars[c.along] = ir.Var(c.along).Plus(i)
		word = ir.Apply(ir.OpOr, word, ir.Apply(ir.OpShl, code.Subst(vars), number(i*fieldBits)))
		shifts.Data.SetBits(i, uint64(i*fieldBits))
	}
	runs = slices.Clone(runs)
	runs[c.along] = fieldsEach
	field := ir.Apply(ir.OpShrU, c.store(word, runs), ir.Read(shifts, ir.Var(c.along).Mod(fieldsEach)))
	return plus(ir.Apply(ir.OpAnd, field, number(1<<fieldBits-1)), w.lo)
}

func number(n int) *ir.Expr { return ir.Number(ir.I32, float64(n)) }

// plus returns an I32 with a number added.
func plus(e *ir.Expr, n int) *ir.Expr {
	if e.Op == ir.OpAdd && e.Args[1].Op == ir.OpConst {
		e, n = e.Args[0], n+int(ir.I32.Int(e.Args[1].Bits))
	}
	if n == 0 {
		return e
	}
	return ir.Apply(ir.OpAdd, e, number(n))
}
