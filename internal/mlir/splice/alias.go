package splice

import (
	"slices"

	"github.com/lawloom/lawloom/internal/mlir/syntax"
	"github.com/lawloom/lawloom/internal/mlir/translate"
)

// wholeViews show every element of their source, and no other.
var wholeViews = []string{"memref.cast", "memref.collapse_shape", "memref.expand_shape", "memref.transpose", "memref.assume_alignment"}

var otherViews = []string{
	"memref.subview", "memref.view", "memref.reshape", "memref.reinterpret_cast", "memref.memory_space_cast", "memref.extract_strided_metadata",
}

func isView(op *syntax.Op) bool {
	return op != nil && len(op.Operands) > 0 && (slices.Contains(wholeViews, op.Name) || slices.Contains(otherViews, op.Name))
}

func isAlloc(op *syntax.Op) bool {
	return op != nil && (op.Name == "memref.alloc" || op.Name == "memref.alloca") && len(op.Results) == 1
}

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
// arguments are taken not to, unless a call in the file may make them.
func (x *index) mayAlias(a, b *syntax.Value) bool {
	return x.alias(a, b, map[[2]*syntax.Value]bool{})
}

func (x *index) alias(a, b *syntax.Value, asked map[[2]*syntax.Value]bool) bool {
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
	passed := func(call *syntax.Op, v *syntax.Value) *syntax.Value {
		if i := slices.Index(function.Regions[0][0].Args, v); i >= 0 && i < len(call.Operands) {
			return call.Operands[i]
		}
		return v
	}
	return slices.ContainsFunc(x.calls[translate.Name(function)], func(call *syntax.Op) bool {
		return x.alias(passed(call, a), passed(call, b), asked)
	})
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
		body := function.Regions[0]
		if len(body) != 1 || len(body[0].Ops) == 0 {
			return true
		}
		returned := body[0].Ops[len(body[0].Ops)-1].Operands
		return len(returned) != 1 || !isAlloc(x.def[x.root(returned[0])]) || !x.allUses(x.root(returned[0]), keepsToItself)
	})
}

// keepsToItself reports whether an op hands no memref on to the rest of its function, other than as a view.
func keepsToItself(op *syntax.Op) bool {
	return slices.Contains([]string{"linalg", "memref", "vector"}, op.Dialect()) || slices.Contains([]string{"affine.load", "affine.store", "func.return"}, op.Name)
}

// escapesTo reports whether an op may have made an allocation into another
// memref: one that comes before that, or ends a block and so may lead back to it.
func (x *index) escapesTo(allocation, other *syntax.Value) bool {
	defined := other.Span.Start
	if op := x.def[other]; op != nil {
		defined = op.Span.End
	}
	return !x.allUses(allocation, func(user *syntax.Op) bool {
		ops := x.block[user].Ops
		return keepsToItself(user) || user.Span.Start > defined && user != ops[len(ops)-1]
	})
}
