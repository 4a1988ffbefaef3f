package translate

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/format"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// This file has the attentions of com.microsoft, which mean what ONNX Runtime computes on a CPU.

// padMasked adds the node's penalty to the scores of the keys that an optional mask hides.
func (n *node) padMasked(scores *value, input int) *value {
	penalty, mask := scores.Like(n.float("mask_filter_value", -10000)), n.optional(input)
	if mask == nil {
		return scores
	}
	mask = mask.Cast(format.Int64)
	_, key := places(scores)
	var seen *value
	switch batch := scores.Size(0); {
	case mask.Rank() == 2:
		seen = mask.Greater(0).Unsqueeze(1).Unsqueeze(1)
	case mask.Rank() == 3:
		seen = mask.Greater(0).Unsqueeze(1)
	case mask.OfRank(1).Size(0).Equal(batch.Times(2)): // the ends, and then the starts
		limits := parts(mask, 0, []size{batch, batch})
		seen = key.Less(limits[0].Along(0, 4)).And(key.AtLeast(limits[1].Along(0, 4)))
	default:
		seen = key.Less(mask.OfShape(batch).Along(0, 4))
	}
	return scores.Add(seen.Select(0, penalty)).OfShape(scores.Shape()...)
}

// paddedAttention is what Attention and MultiHeadAttention share, given which inputs are the mask and the bias.
func (n *node) paddedAttention(q, k, v *value, past size, mask, bias int) *value {
	scores := n.padMasked(n.plus(n.scores(q, k), bias), mask)
	// One query sees all the keys. So it does under the mask, if the fresh keys are its own.
	if own := k.Size(2).Sub(past).Equal(q.Size(2)); n.flag("unidirectional") && !q.Size(2).Equal(one) && (own || !n.Same(q.Size(2), one)) {
		scores = causal(scores, past)
	}
	return unheaded(n.attended(softmax(scores, 3), v))
}

func projectedAttention(n *node) *value {
	n.Require(!n.flag("do_rotary") && !n.flag("past_present_share_buffer"), "do_rotary and past_present_share_buffer are not supported")
	n.ignore("rotary_embedding_dim")
	x, weights, count := n.input(0), n.input(1).OfRank(2), n.count("num_heads")
	widths := ir.Shape(n.ints("qkv_hidden_sizes")...)
	if third := weights.Size(1).FloorDiv(3); len(widths) != 3 {
		widths = []size{third, third, third}
	}
	qkv := parts(weights, 1, widths)
	for i, w := range qkv {
		if qkv[i] = product(x, w); n.has(2) {
			qkv[i] = qkv[i].Add(parts(n.input(2), 0, widths)[i])
		}
		if qkv[i] = heads(qkv[i], count); i > 0 && n.has(4) {
			qkv[i] = tensor.Concat(2, n.input(4).Pick(0, ir.Fixed(i-1)), qkv[i])
		}
	}
	if n.wants(1) {
		n.set(1, tensor.Stack(0, qkv[1:]...))
	}
	return n.paddedAttention(qkv[0], qkv[1], qkv[2], qkv[1].Size(2).Sub(x.Size(1)), 3, 5)
}

func multiHeadAttention(n *node) *value {
	qkv, count := []*value{n.input(0), n.optional(1), n.optional(2)}, n.count("num_heads")
	for i, x := range qkv[:2] { // may be packed with those after it, by batch, position, head, kind and feature
		for kind := 0; x != nil && x.Rank() == 5 && i+kind < 3; kind++ {
			qkv[i+kind] = x.Pick(3, ir.Fixed(kind)).Merge(2)
		}
	}
	var start size
	for i, x := range qkv {
		n.Require(x != nil, "it needs keys and values")
		if x.Rank() == 4 && i > 0 { // projected by an earlier call, with its bias
			continue
		}
		if n.has(3) {
			x, start = x.Add(n.input(3).Slice(0, start, x.Size(2), 1)), start.Add(x.Size(2))
		}
		qkv[i] = heads(x, count)
	}
	k, v := n.cached(qkv[1], 6, 1), n.cached(qkv[2], 7, 2)
	return n.paddedAttention(qkv[0], k, v, k.Size(2).Sub(qkv[1].Size(2)), 4, 5)
}

// groupQueryAttention has a cache with room to spare, of which each row of the batch uses its own length.
func groupQueryAttention(n *node) *value {
	q, k, v := n.groupedHeads()
	fresh, total := q.Size(2), n.size(6)
	ends := n.input(5).Reshape(q.Size(0)).Cast(format.Int64).Add(1).Along(0, 4)
	past := ends.Sub(fresh).Max(0)
	if gap := total.Sub(fresh); gap.Equal(size{}) { // a first prompt, which may be padded
		past = past.Like(0)
	} else if !gap.IsFixed() {
		past = n.Scalar(gap).Equal(0).Select(0, past)
	}
	query := n.Iota(fresh, 2).Add(past)
	if interleaved := n.flag("rotary_interleaved"); n.flag("do_rotary") {
		at := query.Expand([]size{q.Size(0), one, fresh, one}).Reshape(q.Size(0), fresh)
		if n.has(9) {
			at = n.input(9)
		}
		cos, sin := gather(n.input(7), at, 0), gather(n.input(8), at, 0)
		q, k = rotated(q, cos, sin, interleaved), rotated(k, cos, sin, interleaved)
	}
	k, v = n.appended(k, 3, past, total), n.appended(v, 4, past, total)
	n.set(1, k)
	n.set(2, v)
	k, v = k.Slice(2, size{}, total, 1), v.Slice(2, size{}, total, 1)
	scores := n.plus(n.capped(n.scores(q, k)), 10)
	_, key := places(scores)
	seen := key.AtMost(query).And(key.Less(ends))
	if width := n.int("local_window_size", -1); width > 0 {
		seen = seen.And(key.Greater(query.Min(ends.Sub(1)).Sub(width)))
	}
	n.Require(!n.flag("qk_output"), "qk_output is not supported")
	return unheaded(n.attended(n.sinking(masked(scores, seen)), v))
}

func (n *node) groupedHeads() (q, k, v *value) {
	count, shared := n.count("num_heads"), n.count("kv_num_heads")
	for _, cache := range []int{7, 8, 9} { // which only do_rotary reads
		n.has(cache)
	}
	if n.has(1) {
		return heads(n.input(0), count), heads(n.input(1), shared), heads(n.input(2), shared)
	}
	packed := parts(heads(n.input(0), count+2*shared), 1, ir.Shape(count, shared, shared))
	return packed[0], packed[1], packed[2]
}

// appended returns an optional cache with x written after what each row uses, and then zeros.
func (n *node) appended(x *value, input int, used *value, total size) *value {
	cache := x.Like(0).Expand(tensor.With(x.Shape(), 2, size{}))
	if n.has(input) {
		cache = n.input(input).OfRank(4)
	}
	none := make([]size, 4)
	cache = cache.Pad(none, tensor.With(none, 2, n.Max(total.Sub(cache.Size(2)), size{})), 0)
	from := n.Iota(cache.Size(2), 2).Sub(used)
	return overwritten(from.Less(0).Select(cache, 0), x, from, 2)
}

// sinking is the softmax of the scores and, if the node has one, of a further score whose weight is dropped.
func (n *node) sinking(scores *value) *value {
	sink, smooth := scores.Like(0), n.int("smooth_softmax", 0) == 1
	if n.has(11) {
		sink = n.input(11).Along(1, 4)
	} else if !smooth {
		return softmax(scores, 3)
	}
	top := scores.Reduce(ir.OpMax, 3).Max(sink)
	weights := scores.Sub(top).Exp()
	return weights.Div(weights.Sum(3).Add(sink.Sub(top).Exp()))
}

func microsoftRotary(n *node) *value {
	x, at, cos := n.input(0), n.input(1), n.input(2).OfRank(2)
	n.Require(!n.flag("is_packed_batching") && n.float("scale", 1) == 1, "is_packed_batching and scale are not supported")
	if at.IsSingle() { // the first of a run
		at = n.Iota(x.Size(-2), 1).Add(at.Reshape()).Unsqueeze(0)
	}
	count := n.int("num_heads", 0)
	if count == 0 && x.Rank() == 3 {
		count = n.fixed(n.Quotient(x.Shape()[2:], cos.Size(1).Times(2)))
	}
	return n.rotary(x, gather(cos, at, 0), gather(n.input(3), at, 0), count)
}
