package translate

import (
	"math"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

func topK(n *node) *value {
	x, k := n.input(0), ir.Fixed(n.int("k", 0))
	if n.has(1) {
		k = n.size(1)
	}
	axis := x.Axis(n.int("axis", -1))
	n.Require(n.Assume(x.Size(axis).Sub(k)), "it takes %s of %s elements", k, x.Size(axis))
	n.ignore("sorted")
	keys := ordinals(x).Move(axis, -1)
	if n.int("largest", 1) == 0 {
		keys = keys.Not()
	}
	indices := newTournament(keys).winners(k).Move(-1, axis)
	n.set(1, indices)
	return gatherElements(x, indices, axis)
}

// A tournament takes the greatest keys of each row one by one, the first of equal ones first.
// A row of n is cut into about √n blocks, each of which knows its leader among the keys that
// remain. So a round looks only at the leaders, and then through the block that won.
type tournament struct {
	keys                  *value // by row, block and place in it
	leaders, leaderPlaces *tensor.Variable
	least                 *ir.Expr // the key of a block that is used up, and of the padding
}

// nowhere is the place of a leader that does not exist, which comes after all.
const nowhere = tensor.Unbounded

// lanes is what the width of a block is a multiple of: the keys in the widest vector.
const lanes = 16

func newTournament(keys *value) tournament {
	g, length, none := keys.Graph(), keys.Size(-1), make([]size, keys.Rank())
	width := max(min(int(math.Sqrt(float64(length.Nominal())))/lanes*lanes+lanes, length.Nominal()), 1)
	blocks := length.Plus(width - 1).FloorDiv(width)
	least, _ := keys.Type.Limits()
	keys = keys.Pad(none, tensor.With(none, keys.Rank()-1, blocks.Times(width).Sub(length)), least)
	keys = keys.Reshape(tensor.With(keys.Shape(), keys.Rank()-1, blocks, ir.Fixed(width))...)
	leaders := keys.Reduce(ir.OpMax, -1)
	places := keys.Equal(leaders).Select(g.Iota(blocks, 2).Mul(width).Add(g.Iota(ir.Fixed(width), 1)), nowhere).Reduce(ir.OpMin, -1)
	return tournament{keys, leaders.Pick(-1, size{}).Variable(), places.Pick(-1, size{}).Variable(), least}
}

// winners returns the places of the k greatest keys of each row.
func (t tournament) winners(k size) *value {
	g, blocks, width := t.keys.Graph(), t.keys.Size(-2), t.keys.Size(-1)
	rows := slices.Clip(t.keys.Shape()[:t.keys.Rank()-2])
	rounds := func(x *value) *tensor.Variable { return x.Expand(append(rows, k)).Variable() }
	lowest, last := t.keys.Like(t.least), g.Number(format.Int64, nowhere)
	winner, winnerPlace, heir, heirPlace := rounds(lowest), rounds(last), rounds(lowest), rounds(last)
	t.keys.Tensor()
	g.Nest(func(nest tensor.Nest) {
		nest.For(append(rows, k), func(round []size) {
			row := slices.Clip(round[:len(rows)])
			fold := func(m *tensor.Variable, f ir.Op, extent size, term func(i size) *value) *value {
				nest.For([]size{extent}, func(at []size) { nest.Store(m, round, nest.Load(m, round...).Apply(f, term(at[0]))) })
				return nest.Load(m, round...)
			}
			best := fold(winner, ir.OpMax, blocks, func(b size) *value { return nest.Load(t.leaders, append(row, b)...) })
			place := fold(winnerPlace, ir.OpMin, blocks, func(b size) *value {
				return nest.Load(t.leaders, append(row, b)...).Equal(best).Select(nest.Load(t.leaderPlaces, append(row, b)...), nowhere)
			})
			block := place.Div(width)
			at := slices.Clip(append(computed(row), block.Element()))
			entrant := func(i size) (key, where, remains *value) {
				key, where = t.keys.Like(ir.Gather(t.keys.Tensor(), append(at, ir.IndexValue(i))...)), block.Mul(width).Add(i)
				return key, where, key.Less(best).Or(key.Equal(best).And(where.Greater(place)))
			}
			next := fold(heir, ir.OpMax, width, func(i size) *value {
				key, _, remains := entrant(i)
				return remains.Select(key, t.least)
			})
			nest.Scatter(t.leaderPlaces, at, fold(heirPlace, ir.OpMin, width, func(i size) *value {
				key, where, remains := entrant(i)
				return remains.And(key.Equal(next)).Select(where, nowhere)
			}))
			nest.Scatter(t.leaders, at, next)
		})
	})
	return winnerPlace.Value()
}

// ordinals returns signed integers in the order of the elements of x, with NaN above all numbers.
func ordinals(x *value) *value {
	if !x.Type.IsFloat() {
		if least, _ := format.Int64.Limits(); x.Type == format.Uint64 {
			return x.Cast(format.Int64).Apply(ir.OpXor, least)
		}
		return x.Cast(format.Int64)
	}
	t := format.Int64
	if x = widened(x); x.Type == format.Float {
		t = format.Int32
	}
	_, greatest := t.Limits()
	magnitude := x.Bitcast(t).And(greatest)
	return x.IsNaN().Select(greatest, x.Less(0).Select(magnitude.Neg(), magnitude))
}
