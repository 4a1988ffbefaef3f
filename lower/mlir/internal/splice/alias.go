package splice

import (
	"slices"
	"sort"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// root returns the memref that v is a view of, or v.
func (x *index) root(v *syntax.Value) *syntax.Value {
	for isView(x.def[v]) {
		v = x.def[v].Operands[0]
	}
	return v
}

// allUses reports whether a test holds of every op that uses a memref or a view of it.
func (x *index) allUses(v *syntax.Value, test func(*syntax.Op) bool) bool {
	for _, user := range x.users[v] {
		if !test(user) || isView(user) && slices.ContainsFunc(user.Results, func(r *syntax.Value) bool { return r.Type.IsMemRef() && !x.allUses(r, test) }) {
			return false
		}
	}
	return true
}

// mayAlias reports whether two memrefs may share an element. A function's
// arguments are taken not to, unless the file may make them.
func (x *index) mayAlias(a, b *syntax.Value) bool {
	return x.alias(a, b, map[[2]*syntax.Value]bool{})
}

func (x *index) alias(a, b *syntax.Value, asked map[[2]*syntax.Value]bool) bool {
	if x.isShadowed(a) || x.isShadowed(b) {
		return true
	}
	a, b = x.root(a), x.root(b)
	if a == b || asked[[2]*syntax.Value{a, b}] {
		return a == b
	}
	asked[[2]*syntax.Value{a, b}] = true
	if x.rank(b) < x.rank(a) {
		a, b = b, a
	}
	switch {
	case x.rank(a) == allocated:
		return x.rank(b) == unknown && x.escapesTo(a, b)
	case x.rank(b) == unknown:
		return true
	case x.rank(a) == global:
		return x.def[a].Attrs.Word("name") == x.def[b].Attrs.Word("name")
	}
	function := x.owner[a]
	return x.isPassedAround(function) || slices.ContainsFunc(x.callsOf(function), func(call *syntax.Op) bool {
		return x.alias(passed(function, call, a), passed(function, call, b), asked)
	})
}

// isShadowed reports whether a memref, or one that it is a view of, may be another of its name.
func (x *index) isShadowed(v *syntax.Value) bool {
	for !x.shadowed[v] && isView(x.def[v]) {
		v = x.def[v].Operands[0]
	}
	return x.shadowed[v]
}

// passed returns what a call gives for v, if that is an argument of the function, and otherwise v.
func passed(function, call *syntax.Op, v *syntax.Value) *syntax.Value {
	if i := slices.Index(function.Regions[0][0].Args, v); i >= 0 && i < len(call.Operands) {
		return call.Operands[i]
	}
	return v
}

// Where a root comes from.
const (
	allocated = iota
	argument
	global
	unknown
)

func (x *index) rank(root *syntax.Value) int {
	switch op := x.def[root]; {
	case isAlloc(op), op != nil && op.Name == "func.call" && x.allocates(op.Attrs.Word("callee")):
		return allocated
	case x.owner[root] != nil:
		return argument
	case op != nil && op.Name == "memref.get_global":
		return global
	}
	return unknown
}

// allocates reports whether a function returns memory that it has allocated, and that nothing else can name.
func (x *index) allocates(name string) bool {
	return len(x.functions[name]) > 0 && !slices.ContainsFunc(x.functions[name], func(function *syntax.Op) bool {
		if len(function.Regions) == 0 || len(function.Regions[0]) != 1 || len(function.Regions[0][0].Ops) == 0 {
			return true
		}
		body := function.Regions[0][0].Ops
		returned := body[len(body)-1].Operands
		return len(returned) != 1 || !isAlloc(x.def[x.root(returned[0])]) || !x.allUses(x.root(returned[0]), keepsToItself)
	})
}

// escapesTo reports whether an op may have made an allocation into another memref.
// One that runs after the other is defined cannot, unless a loop leads back.
func (x *index) escapesTo(allocation, other *syntax.Value) bool {
	block := x.block[x.def[allocation]]
	i := sort.Search(len(block.Ops), func(i int) bool { return block.Ops[i].Span.End > other.Span.Start })
	inside := i < len(block.Ops) && block.Ops[i].Span.Start <= other.Span.Start
	if !inside && !x.hasBranches(x.def[allocation]) {
		return false // the other is the older
	}
	if !inside && x.def[other] == nil {
		return true // it may be a view that a later block defines
	}
	return !x.allUses(allocation, func(user *syntax.Op) bool {
		outer := x.within(block, user)
		return keepsToItself(user) || inside && (outer == nil || outer.Span.Start > block.Ops[i].Span.Start)
	})
}

// hasBranches reports whether the region that holds an op has several blocks.
func (x *index) hasBranches(op *syntax.Op) bool {
	return x.parent[op] != nil && slices.ContainsFunc(x.parent[op].Regions, func(r syntax.Region) bool { return len(r) > 1 })
}

// stillUsing returns an op before another that may go on using a memref meanwhile,
// as a DMA or an async region does, or nil.
func (x *index) stillUsing(root *syntax.Value, op *syntax.Op) (found *syntax.Op) {
	holdsBoth := func(around *syntax.Op) bool { return around.Span.End >= op.Span.End }
	x.allUses(root, func(user *syntax.Op) bool {
		if user.Span.Start >= op.Span.Start {
			return true
		}
		around := x.enclosing(user, func(around *syntax.Op) bool { return holdsBoth(around) || !runsInPlace(around) })
		switch {
		case around != nil && !holdsBoth(around):
			found = around
		case !keepsToItself(user) && user.Name != "func.call" && user.Name != "bufferization.materialize_in_destination":
			found = user
		}
		return found == nil
	})
	return found
}
