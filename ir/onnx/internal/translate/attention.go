package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// Queries, keys and values are laid out here by batch, head, position and feature.

// heads returns that layout of a tensor by batch, position and the features of all heads.
func heads(x *value, count int) *value { return x.OfRank(3).Split(2, ir.Fixed(count)).Move(2, 1) }

// unheaded is the inverse of [heads].
func unheaded(x *value) *value { return x.Move(1, 2).Merge(2) }

// shared repeats each head of keys or values for the heads of the queries that share it.
func (n *node) shared(x *value, count size) *value {
	if x.OfRank(4).Size(1).Equal(count) {
		return x
	}
	return x.Repeat(1, n.fixed(n.Quotient([]size{count}, x.Size(1))), count)
}

// scores returns the products of queries and keys, by the node's scale.
func (n *node) scores(q, k *value) *value {
	scale := q.Like(n.float("scale", 0))
	if isZero(scale) {
		scale = reciprocal(n.Scalar(q.Size(3)).Cast(format.Double).Apply(ir.OpSqrt)).Cast(q.Type)
	}
	return product(q.OfRank(4), n.shared(k, q.Size(1)).Move(3, 2)).Mul(scale)
}

func (n *node) capped(scores *value) *value {
	if limit := n.float("softcap", 0); limit > 0 {
		return scores.Div(limit).Apply(ir.OpTanh).Mul(limit)
	}
	return scores
}

// places returns the positions of the queries and of the keys, to be broadcast against their scores.
func places(scores *value) (query, key *value) {
	return scores.Graph().Iota(scores.Size(2), 2), scores.Graph().Iota(scores.Size(3), 1)
}

// masked returns the scores, with no weight where a key is not seen.
func masked(scores, seen *value) *value {
	return seen.Select(scores, -infinity).OfShape(scores.Shape()...)
}

// causal hides the keys after each query, the first of which has some keys before it.
func causal(scores *value, past tensor.Operand) *value {
	query, key := places(scores)
	return masked(scores, key.AtMost(query.Add(past)))
}

// attended returns the values, averaged by weights.
func (n *node) attended(weights, v *value) *value {
	return product(weights, n.shared(v, weights.Size(1)))
}

// cached returns keys or values after those of an optional input, and makes them an output.
func (n *node) cached(x *value, input, output int) *value {
	if n.has(input) {
		x = tensor.Concat(2, n.input(input), x)
	}
	n.set(output, x)
	return x
}

func standardAttention(n *node) *value {
	q, k, v := n.input(0), n.input(1), n.input(2)
	flat := q.Rank() == 3
	if n.ignore("q_num_heads", "kv_num_heads"); flat {
		q, k, v = heads(q, n.count("q_num_heads")), heads(k, n.count("kv_num_heads")), heads(v, n.count("kv_num_heads"))
	}
	fresh := k.Size(2)
	k, v = n.cached(k, 4, 1), n.cached(v, 5, 2)
	raw := n.scores(q, k)
	biased := raw
	if mask := n.optional(3); mask != nil {
		none := make([]size, mask.Rank())
		after := tensor.With(none, mask.Axis(-1), k.Size(2).Sub(mask.Size(-1)))
		if mask.Type == format.Bool {
			biased = masked(raw, mask.Pad(none, after, 0))
		} else {
			biased = raw.Add(mask.Cast(raw.Type).Pad(none, after, -infinity)).OfShape(raw.Shape()...)
		}
	}
	if n.flag("is_causal") {
		biased = causal(biased, k.Size(2).Sub(fresh))
	}
	if _, key := places(raw); n.has(6) {
		biased = masked(biased, key.Less(n.input(6).Along(0, 4)))
	}
	capped := n.capped(biased)
	weights := softmax(capped.Cast(wider(n.typed("softmax_precision", q.Type))), 3).Cast(q.Type)
	shown := n.int("qk_matmul_output_mode", 0)
	n.Require(0 <= shown && shown <= 3, "its qk_matmul_output_mode must be from 0 to 3")
	n.set(3, []*value{raw, biased, capped, weights}[shown])
	if flat {
		return unheaded(n.attended(weights, v))
	}
	return n.attended(weights, v)
}

// rotated turns pairs of the first features of x by angles, which have an element for each batch, position and pair.
func rotated(x, cos, sin *value, interleaved bool) *value {
	half, two := cos.OfRank(3).Size(2), ir.Fixed(2)
	pieces := parts(x, 3, []size{half.Times(2), x.OfRank(4).Size(3).Sub(half.Times(2))})
	shape, side := tensor.With(x.Shape(), 3, two, half), 3
	if interleaved {
		shape, side = tensor.With(x.Shape(), 3, half, two), 4
	}
	pairs := pieces[0].Reshape(shape...)
	spread := func(angles *value) *value { return angles.Unsqueeze(1).Unsqueeze(side) }
	signs := x.Graph().Iota(two, 5-side).Mul(2).Sub(1).Cast(x.Type)
	turned := pairs.Mul(spread(cos)).Add(pairs.Reverse(side).Mul(spread(sin).Mul(signs)))
	return tensor.Concat(3, turned.OfShape(shape...).Merge(3), pieces[1])
}

// rotary applies [rotated] to an input in either layout.
func (n *node) rotary(x, cos, sin *value, count int) *value {
	if width := n.int("rotary_embedding_dim", 0); width > 0 {
		cos, sin = cos.Slice(-1, size{}, ir.Fixed(width/2), 1), sin.Slice(-1, size{}, ir.Fixed(width/2), 1)
	}
	if x.Rank() == 4 {
		return rotated(x, cos, sin, n.flag("interleaved"))
	}
	return unheaded(rotated(heads(x, count), cos, sin, n.flag("interleaved")))
}

func standardRotary(n *node) *value {
	x, cos, sin := n.input(0), n.input(1), n.input(2)
	if n.has(3) {
		cos, sin = gather(cos, n.input(3), 0), gather(sin, n.input(3), 0)
	}
	return n.rotary(x, cos, sin, n.int("num_heads", 0))
}
