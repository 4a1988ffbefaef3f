package splice

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

func (c *cutter) excerpt(ops ...*syntax.Op) translate.Excerpt {
	return translate.Excerpt{Ops: ops, Function: c.function(ops[0])}
}

// deepestTrial is how many definitions back an op may look for a constant or a size, when it is tried alone.
const deepestTrial = 4

func (c *cutter) alone(op *syntax.Op) (*translate.Translation, error) {
	x := c.excerpt(op)
	x.Needed = slices.DeleteFunc(slices.Clone(op.Results), func(v *syntax.Value) bool { return v.Type.IsMemRef() })
	x.Definition = func(v *syntax.Value, depth int) *syntax.Op {
		if depth >= deepestTrial && !v.Type.IsMemRef() {
			return nil
		}
		return c.definition(v, op)
	}
	return c.scope.Translate(x)
}

// isReadable reports whether a region is the better for taking in an op that is
// not Linalg. One that places a slice by a run-time offset is better left: it
// costs nothing once it is bufferized.
func (c *cutter) isReadable(op *syntax.Op) bool {
	readable, known := c.readable[op]
	if !known {
		t, err := c.alone(op)
		readable = err == nil && !slices.ContainsFunc(t.Graph.Stages, func(s *ir.Stage) bool {
			moves := len(s.Checks) > 0 && op.Name != "cf.assert"
			ir.Walk(func(e *ir.Expr) { moves = moves || e.Op == ir.OpGather }, s.Exprs()...)
			return moves
		}) && !slices.ContainsFunc(t.Args, func(v *syntax.Value) bool { return !isTensor(v) && isSlice(op) && !v.Type.IsMemRef() })
		c.readable[op] = readable
	}
	return readable
}

func isSlice(op *syntax.Op) bool { return op.Attrs.Get("static_offsets") != nil }

// definition returns the op that defines v, if a region that ends at user is to translate it too.
func (c *cutter) definition(v *syntax.Value, user *syntax.Op) *syntax.Op {
	op := c.def[v]
	if op == nil || c.member[op] != nil || c.isolator(op) != c.isolator(user) {
		return nil
	}
	var follow bool
	switch {
	case op.Name == "arith.constant":
		follow = c.isSmall(op)
	case isView(op):
		follow = c.showsSource(op, c.block[user]) && (slices.Contains(wholeViews, op.Name) || c.stillUsing(c.root(v), user) == nil)
	case isPure(op):
		// What reads elements is not moved into a loop, or past a write to the memory behind a tensor.
		follow = (!readsElements(op) || c.block[op] == c.block[user] && c.epoch[op] == c.epoch[user]) && c.isReadable(op)
	}
	if !follow {
		return nil
	}
	return op
}

// showsSource reports whether a region of a block may take a view's source in its place.
// It may then write all of that, so no other thread must have the rest.
func (c *cutter) showsSource(view *syntax.Op, block *syntax.Block) bool {
	root := c.def[c.root(view.Operands[0])]
	owned := view.Name == "memref.subview" && isAlloc(root) && c.block[root] == block
	return (owned || slices.Contains(wholeViews, view.Name)) && c.isReadable(view)
}

// A constant is looked into if it is one value, or could be a shape. Others are weights, and stay where they are.
const (
	longestShape    = build.MaxRank
	longestConstant = 32 * longestShape // bytes of text: room for the 20 digits of each size
)

func (c *cutter) isSmall(constant *syntax.Op) bool {
	text := textOf(constant.Span)
	if len(text) > longestConstant || strings.Contains(text, "dense_resource") || !c.isReadable(constant) {
		return false
	}
	e, ok := constant.Attrs.Get("value").(*syntax.Elements)
	if !ok {
		return true
	}
	t, _ := e.Type.Element().DType()
	a, _ := e.Array(t)
	return a != nil && (a.Len() == 1 || !t.IsFloat() && a.Len() <= longestShape)
}
