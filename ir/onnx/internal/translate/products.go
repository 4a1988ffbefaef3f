package translate

import (
	"maps"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/onnx/internal/tensor"
)

// product returns the matrix product, with 32 bits at least if it is of floats.
func product(x, y *value) *value { return x.MatMul(x.Like(y), wider(x.Type)) }

func matMul(n *node) *value { return product(n.input(0), n.input(1)).Cast(n.input(0).Type) }

// transposed returns an input, with its last two axes swapped if an attribute says so.
func (n *node) transposed(i int, flag string) *value {
	if x := n.input(i); n.flag(flag) && x.Rank() > 1 {
		return x.Move(-1, -2)
	}
	return n.input(i)
}

func gemm(n *node) *value {
	x := n.transposed(0, "transA").OfRank(2)
	y, alpha, beta := product(x, n.transposed(1, "transB").OfRank(2)), n.float("alpha", 1), n.float("beta", 1)
	if alpha != 1 || beta != 1 {
		y = scaled(asFloat(y), alpha)
	}
	if n.has(2) && beta != 0 {
		y = y.Add(scaled(n.input(2).Cast(y.Type), beta)).OfShape(y.Shape()...)
	}
	return y.Cast(x.Type)
}

func fusedMatMul(n *node) *value {
	n.Require(!n.flag("transBatchA") && !n.flag("transBatchB"), "a transposed batch is not supported")
	return scaled(product(n.transposed(0, "transA"), n.transposed(1, "transB")), n.float("alpha", 1))
}

// einsum is one fold, with a loop for each label. The axes of an ellipsis are labeled -1, -2, … from its end.
func einsum(n *node) *value {
	equation := strings.ReplaceAll(single(n, "equation", n.attribute("equation").Strings, ""), " ", "")
	left, right, explicit := strings.Cut(equation, "->")
	operands, terms := n.inputs(), strings.Split(left, ",")
	n.Require(len(terms) == len(operands), "its equation has %d terms for %d inputs", len(terms), len(operands))
	extents, uses, spread := map[int]size{}, map[int]int{}, 0
	labels := make([][]int, len(terms))
	for i, x := range operands {
		unnamed := x.Rank() - len(strings.Replace(terms[i], "...", "", 1))
		labels[i], spread = n.labels(terms[i], unnamed), max(spread, unnamed)
		for d, label := range labels[i] {
			if uses[label]++; uses[label] == 1 {
				extents[label] = one
			}
			extents[label] = n.BroadcastShape([]size{extents[label]}, []size{x.OfRank(len(labels[i])).Size(d)})[0]
		}
	}
	all := slices.Sorted(maps.Keys(uses))
	kept := slices.DeleteFunc(slices.Clone(all), func(label int) bool { return label > 0 && uses[label] > 1 })
	if explicit {
		kept = n.labels(right, spread)
	}
	loops := slices.Concat(kept, slices.DeleteFunc(all, func(label int) bool { return slices.Contains(kept, label) }))
	n.Require(len(loops) == len(uses), "its result has a label that is new or repeated")
	var term *ir.Expr
	for i, x := range operands {
		e := x.OfType(operands[0].Type).Broadcast(tensor.Each(labels[i], func(label int) size { return ir.Var(slices.Index(loops, label)) }))
		if term != nil {
			e = n.Combine(x.Type, ir.OpMul, term, e)
		}
		term = e
	}
	domain := tensor.Each(loops, func(label int) size { return extents[label] })
	if len(kept) == len(loops) {
		return n.Map(operands[0].Type, domain, term)
	}
	return n.Total(operands[0].Type, ir.OpAdd, domain[:len(kept)], domain[len(kept):], term)
}

// labels returns those of a term, whose ellipsis stands for so many axes.
func (n *node) labels(term string, unnamed int) []int {
	letters := func(text string) []int {
		return tensor.Each([]byte(text), func(c byte) int {
			n.Require('a' <= c && c <= 'z' || 'A' <= c && c <= 'Z', "its term %q is malformed", term)
			return int(c)
		})
	}
	before, after, spreads := strings.Cut(term, "...")
	if !spreads {
		return letters(term)
	}
	return slices.Concat(letters(before), tensor.Span(-unnamed, 0), letters(after))
}
