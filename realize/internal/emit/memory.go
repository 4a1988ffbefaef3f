package emit

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// A View says where a tensor's elements, or those of its current tile, are in a buffer.
type View struct {
	Buffer  *loop.Buffer
	Base    ir.Affine   // where the view starts in the buffer
	Origin  []ir.Affine // the index of its first element, or nil for zeros
	Strides []int
	// Pitches, unless nil, has for each dimension the dynamic sizes that multiply its stride.
	Pitches [][]ir.Affine
	// If PanelWidth is not 0, dimension PanelDim is cut into panels of that
	// many elements, which lie PanelStride apart.
	PanelDim, PanelWidth, PanelStride int
}

func (v *View) pitch(d int) []ir.Affine {
	if v.Pitches == nil {
		return nil
	}
	return v.Pitches[d]
}

// Offset returns where an element is in the buffer, apart from the dimensions that have a pitch.
func (v *View) Offset(index []ir.Affine) ir.Affine {
	sum := v.Base
	for d, a := range index {
		if v.pitch(d) != nil {
			continue
		}
		if v.Origin != nil {
			a = a.Sub(v.Origin[d])
		}
		if v.PanelWidth > 0 && d == v.PanelDim {
			sum, a = sum.Add(a.FloorDiv(v.PanelWidth).Times(v.PanelStride)), a.Mod(v.PanelWidth)
		}
		sum = sum.Add(a.Times(v.Strides[d]))
	}
	return sum
}

// access returns the elements of a view at the current point.
func (e *emitter) access(v *View, index []ir.Affine) loop.Access {
	position := make([]ir.Affine, len(index))
	for d, a := range index {
		position[d] = e.position(a)
	}
	var within ir.Affine
	if v.PanelWidth > 0 && v.PanelWidth%e.Lanes == 0 { // a vector that starts at a multiple of its length lies in one panel
		if first, step := e.acrossLanes(position[v.PanelDim]); step == 1 && first.Mod(e.Lanes).Equal(ir.Affine{}) {
			position[v.PanelDim], within = first, ir.Var(e.laneVar).Times(v.Strides[v.PanelDim])
		}
	}
	offset, stride := e.acrossLanes(v.Offset(position).Add(within))
	access := loop.Access{Buffer: v.Buffer, Offset: offset, Stride: stride}
	for d, a := range position {
		if v.pitch(d) == nil {
			continue
		}
		if v.Origin != nil {
			a = a.Sub(v.Origin[d])
		}
		offset, stride = e.acrossLanes(a.Times(v.Strides[d]))
		access.Scaled = append(access.Scaled, loop.Scaled{Offset: offset, Stride: stride, By: v.pitch(d)})
	}
	return access
}

// rowOf returns the neighbours in memory that start where one lane of an access is.
func rowOf(a loop.Access, lane int, mask *loop.Value) loop.Access {
	row := loop.Access{Buffer: a.Buffer, Offset: a.Offset.Plus(lane * a.Stride), Stride: 1, Mask: mask}
	for _, s := range a.Scaled {
		row.Scaled = append(row.Scaled, loop.Scaled{Offset: s.Offset.Plus(lane * s.Stride), By: s.By})
	}
	return row
}

// FewestTransposed is how many copies of a loop it takes for a transposition
// in registers to beat strided loads or stores.
const FewestTransposed = 3

// IsNear reports whether a load with this stride is done without a gather.
func IsNear(stride int) bool { return -1 <= stride && stride <= 2 }

func (e *emitter) load(x *ir.Expr, in context, at *scope, active func() *loop.Value) *loop.Value {
	view := e.View(x.Tensor, x.Op == ir.OpPrevious)
	a := e.access(view, x.Index)
	if (!IsNear(a.Stride) || !a.IsEven()) && in.loops == 0 && in.mask == nil {
		if along := e.neighboursOf(view, x.Index, x.Loops()&^in.decided); along.count > 0 {
			return e.loadTransposed(x, a, along, at)
		}
	}
	if a.Stride != 0 || !a.IsEven() || in.mask != nil {
		a.Mask = active()
	}
	e.prefetchAhead(at, a)
	return at.add(loop.Value{Kind: loop.Load, Type: loop.Type{Elem: x.Type, Lanes: e.Lanes}, Access: a})
}

// activeLanes returns how many lanes may be within the range.
func (e *emitter) activeLanes() int {
	if e.tailMask() == nil {
		return e.Lanes
	}
	return cmp.Or(e.cursors[e.Lane].active, e.Lanes)
}

// rowMask returns the mask of a lane's row in a transposition, which is empty if the lane turns out to be past the range.
func (e *emitter) rowMask(at *scope, lane int, columns *loop.Value) *loop.Value {
	if e.tailMask() == nil || e.cursors[e.Lane].active > 0 || lane == 0 {
		return columns
	}
	return at.and(columns, e.prefix(at, e.cursors[e.Lane].left.Plus(-lane).Times(e.Lanes)))
}

// neighbours are copies of a loop, at most a vector of them, whose elements are side by side in memory.
type neighbours struct {
	loop, first, count int
	descends           bool
}

// column returns how far the element of a copy is from the lowest.
func (n neighbours) column(of int) int {
	if n.descends {
		return n.first + n.count - 1 - of
	}
	return of - n.first
}

// neighboursOf returns those of the current point along an unrolled loop, among those given, or none.
// Only a running fold cannot choose its direction, so only its neighbours may descend.
func (e *emitter) neighboursOf(v *View, index []ir.Affine, among ir.LoopSet) neighbours {
	if v.Buffer.Type == ir.I1 {
		return neighbours{}
	}
	offset := (&View{Strides: v.Strides, Pitches: v.Pitches}).Offset(index)
	for d, a := range index {
		if v.pitch(d) != nil {
			among &^= ir.LoopsOf(a)
		}
	}
	for l := range among.All {
		stride, _ := offset.Stride(l)
		if (stride == 1 || stride == -1 && len(e.Trail) > 0) && l != e.Lane && e.cursors[l].copies >= FewestTransposed && v.PanelWidth == 0 {
			first := e.copy[l] - e.copy[l]%e.Lanes
			return neighbours{l, first, min(e.Lanes, e.cursors[l].copies-first), stride < 0}
		}
	}
	return neighbours{}
}

// loadTransposed loads x for some neighbours: it reads one row for each lane, and transposes them.
func (e *emitter) loadTransposed(x *ir.Expr, a loop.Access, along neighbours, at *scope) *loop.Value {
	l, current := along.loop, e.copy[along.loop]
	a.Offset = a.Offset.Plus(-along.column(current))
	mask := e.firstLanes(at, along.count)
	rows := make([]*loop.Value, e.activeLanes())
	for lane := range rows {
		rows[lane] = at.add(loop.Value{Kind: loop.Load, Type: loop.Type{Elem: x.Type, Lanes: e.Lanes}, Access: rowOf(a, lane, e.rowMask(at, lane, mask))})
	}
	columns := at.transpose(rows, along.count)
	for e.copy[l] = along.first; e.copy[l] < along.first+along.count; e.copy[l]++ {
		at.remember(e.key(x, x.Loops(), context{}), columns[along.column(e.copy[l])])
	}
	e.copy[l] = current
	return columns[along.column(current)]
}

// firstLanes returns the mask of n lanes, which is nil if that is all of them.
func (e *emitter) firstLanes(at *scope, n int) *loop.Value {
	if n == e.Lanes {
		return nil
	}
	return e.prefix(at, ir.Fixed(n))
}

// gather checks the indices of x in the active lanes, and reads there. Those that are affine and in range
// are part of the address, so that a row at a computed place is loaded as any row is.
func (e *emitter) gather(x *ir.Expr, in context, at *scope, active *loop.Value) *loop.Value {
	view := e.View(x.Tensor, false)
	number := func(n int) *loop.Value { return e.eval(ir.Const(ir.I64, uint64(n)), in) }
	sized := func(size ir.Affine) *loop.Value {
		if size.IsFixed() {
			return number(size.Const)
		}
		return e.eval(ir.IndexValue(size), in)
	}
	offset, affine, adjacent := number(0), make([]ir.Affine, len(x.Args)), in.mask == nil && e.Lane >= 0
	for d, arg := range x.Args {
		size := x.Tensor.Shape[d]
		inRange := size.IsFixed() && e.within(arg, 0, float64(size.Const-1))
		if inRange && arg.Op == ir.OpIndex && view.pitch(d) == nil && isLinear(arg.Index[0]) {
			affine[d] = arg.Index[0]
			continue
		}
		index := e.eval(arg, in)
		if adjacent = adjacent && !arg.Loops().Has(e.Lane) && !arg.UsesAcc(); !inRange {
			e.failIf(at, at.and(at.apply(ir.OpLeU, ir.I1, sized(size), index), active), "index out of range in a gather")
		}
		for _, size := range view.pitch(d) {
			index = at.apply(ir.OpMul, ir.I64, index, sized(size))
		}
		offset = at.apply(ir.OpAdd, ir.I64, offset, at.apply(ir.OpMul, ir.I64, index, number(view.Strides[d])))
	}
	a := e.access(view, affine)
	if a.Stride != 0 {
		offset = at.apply(ir.OpAdd, ir.I64, offset, at.add(loop.Value{Kind: loop.Ramp, Type: offset.Type, Access: loop.Access{Stride: a.Stride}}))
	}
	return at.add(loop.Value{
		Kind: loop.Gather, Type: loop.Type{Elem: x.Type, Lanes: e.Lanes}, Args: []*loop.Value{offset}, Adjacent: adjacent && a.Stride == 1,
		Access: loop.Access{Buffer: view.Buffer, Offset: a.Offset, Mask: active},
	})
}

func isLinear(a ir.Affine) bool {
	return !slices.ContainsFunc(a.Terms, func(t ir.Term) bool { return t.Kind != ir.TermVar })
}

// store makes the writes at every point of the register tile. If totals is not
// nil, it holds the folds' values at each point.
func (e *emitter) store(writes []Write, tile []int, totals [][]*loop.Value) {
	store, point := e.storer(writes, tile), 0
	e.eachCopy(tile, func() {
		var in context
		if totals != nil {
			in.state, point = &state{acc: totals[point]}, point+1
		}
		store(in)
	})
}

// storer returns a function that makes the writes at the current point. It is to be called at each copy of some loops.
func (e *emitter) storer(writes []Write, tile []int) func(context) {
	var tileLoops ir.LoopSet
	for _, l := range tile {
		tileLoops |= 1 << l
	}
	type run struct {
		write, offset int
		scaled        string
	}
	waiting := map[run][]*loop.Value{}
	return func(in context) {
		for i, w := range writes {
			view, value := e.View(w.Tensor, false), e.eval(w.Value, in)
			a, along := e.access(view, w.Index), neighbours{}
			if a.Stride > 1 || a.Stride < -1 && len(e.Trail) > 0 || !a.IsEven() {
				along = e.neighboursOf(view, w.Index, tileLoops)
			}
			if along.count == 0 {
				a.Mask = e.tailMask()
				e.Add(&loop.Store{Access: a, Value: value, Streaming: e.Nontemporal && view.Buffer.Kind != loop.Private})
				continue
			}
			// Neighbours in memory wait for each other, and leave together.
			a.Offset = a.Offset.Plus(-along.column(e.copy[along.loop]))
			key := run{write: i, offset: a.Offset.Const}
			for _, s := range a.Scaled {
				key.scaled += s.Offset.String() + ","
			}
			if waiting[key] = append(waiting[key], value); len(waiting[key]) == along.count {
				if along.descends {
					slices.Reverse(waiting[key])
				}
				e.storeTransposed(a, waiting[key])
				delete(waiting, key)
			}
		}
	}
}

// storeTransposed writes vectors whose lanes are far apart, and which are
// neighbours of each other, as one row for each lane.
func (e *emitter) storeTransposed(a loop.Access, columns []*loop.Value) {
	mask := e.firstLanes(e.scope, len(columns))
	for lane, value := range e.scope.transpose(columns, e.activeLanes()) {
		e.Add(&loop.Store{Access: rowOf(a, lane, e.rowMask(e.scope, lane, mask)), Value: value})
	}
}

// transpose returns the first count columns of a matrix whose first rows are
// given. Lanes beyond those rows hold anything.
//
// It is a butterfly: each round swaps the off-diagonal blocks of every pair of
// rows that lie one block size apart.
func (s *scope) transpose(rows []*loop.Value, count int) []*loop.Value {
	lanes := rows[0].Type.Lanes
	rows = append(slices.Clone(rows), make([]*loop.Value, lanes-len(rows))...)
	for block := lanes / 2; block > 0; block /= 2 {
		for i := range lanes {
			upper, lower := rows[i], rows[i|block]
			if i&block != 0 || upper == nil {
				continue
			}
			// pick takes the even blocks of both rows (from = 0) or the odd ones (from = block).
			pick := func(from int) func(int) int {
				return func(lane int) int { return (lane&^block | from) + (lane&block)/block*lanes }
			}
			if rows[i|block] = nil; i&^(block-1)|block < count {
				rows[i|block] = s.shuffle(pick(block), upper, cmp.Or(lower, upper))
			}
			if lower != nil {
				rows[i] = s.shuffle(pick(0), upper, lower)
			}
		}
	}
	return rows[:count]
}

func (s *scope) shuffle(pick func(lane int) int, args ...*loop.Value) *loop.Value {
	v := loop.Value{Kind: loop.Shuffle, Type: args[0].Type, Args: args, Pick: make([]int, args[0].Type.Lanes)}
	for lane := range v.Pick {
		v.Pick[lane] = pick(lane)
	}
	return s.add(v)
}
