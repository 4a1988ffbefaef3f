package splice

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/mlir/translate"
)

// An index says where each op of a file stands, and who defines and uses each value.
type index struct {
	parent map[*syntax.Op]*syntax.Op // nil at the top
	block  map[*syntax.Op]*syntax.Block
	def    map[*syntax.Value]*syntax.Op
	owner  map[*syntax.Value]*syntax.Op // of a function's arguments
	users  map[*syntax.Value][]*syntax.Op

	functions, calls map[string][]*syntax.Op // by the function's name
	referrers        map[string]*syntax.Op   // for each symbol, an op other than a call that names it
	// lent holds the memrefs that each function makes tensors of.
	lent map[*syntax.Op][]*syntax.Value
	// shadowed holds the values whose names an unknown op may declare anew for its regions.
	shadowed map[*syntax.Value]bool
	// storesTensors says whether any op stores a tensor in a global, whose memory those loaded from it share.
	storesTensors bool

	scopes []scope
}

// A scope is the values of one region, by name.
type scope struct {
	values  map[string]*syntax.Value
	ordered bool // whether a use must follow its definition in the text
}

func newIndex(parts []*syntax.Part) *index {
	x := &index{
		parent: map[*syntax.Op]*syntax.Op{}, block: map[*syntax.Op]*syntax.Block{},
		functions: map[string][]*syntax.Op{}, calls: map[string][]*syntax.Op{},
		referrers: map[string]*syntax.Op{}, lent: map[*syntax.Op][]*syntax.Value{}, shadowed: map[*syntax.Value]bool{},
		def: map[*syntax.Value]*syntax.Op{}, owner: map[*syntax.Value]*syntax.Op{}, users: map[*syntax.Value][]*syntax.Op{},
	}
	for _, part := range parts {
		x.region(syntax.Region{{Ops: part.Ops}}, nil)
	}
	return x
}

// region finds uses by name, and not by what the parser made of them: it does
// not connect a use to a later block's definition, or see all of an opaque op's.
func (x *index) region(region syntax.Region, parent *syntax.Op) {
	names := map[string]*syntax.Value{}
	for _, block := range region {
		for _, op := range block.Ops {
			x.parent[op], x.block[op] = parent, block
			for _, v := range op.Results {
				x.def[v], names[canonical(v.Name)] = op, v
			}
		}
	}
	x.scopes = append(x.scopes, scope{names, len(region) == 1})
	for _, block := range region {
		for _, op := range block.Ops {
			x.op(op)
		}
	}
	x.scopes = x.scopes[:len(x.scopes)-1]
}

func canonical(name string) string { return strings.TrimSuffix(name, "#0") }

func (x *index) op(op *syntax.Op) {
	x.storesTensors = x.storesTensors || op.Name == "ml_program.global_store"
	for _, name := range op.Mentions() {
		for _, s := range x.scopes {
			if v := s.values[canonical(name)]; v != nil && name != "" && (!s.ordered || x.def[v].Span.End <= op.Span.Start) {
				x.users[v] = append(x.users[v], op)
			}
		}
	}
	for _, v := range op.Operands {
		if x.owner[v] != nil {
			x.users[v] = append(x.users[v], op)
		}
	}
	for _, name := range op.Symbols() {
		if op.Name == "func.call" {
			x.calls[name] = append(x.calls[name], op)
		} else {
			x.referrers[name] = op
		}
	}
	switch {
	case op.Name == "func.func":
		if x.functions[translate.Name(op)] = append(x.functions[translate.Name(op)], op); len(op.Regions) > 0 && len(op.Regions[0]) > 0 {
			for _, v := range op.Regions[0][0].Args {
				x.owner[v] = op
			}
		}
	case op.Name == "bufferization.to_tensor":
		x.lent[x.function(op)] = append(x.lent[x.function(op)], op.Operands...)
	case op.Opaque && len(op.Regions) > 0 && op.Dialect() != "scf": // those of scf see the names outside them
		for _, v := range op.Operands {
			x.shadowed[v] = true
		}
	}
	for _, region := range op.Regions {
		x.region(region, op)
	}
}

// function returns the function that holds an op, or nil.
func (x *index) function(op *syntax.Op) *syntax.Op {
	return x.enclosing(op, func(op *syntax.Op) bool { return op.Name == "func.func" })
}

func (x *index) callsOf(function *syntax.Op) []*syntax.Op { return x.calls[translate.Name(function)] }

// isPassedAround reports whether the file may call a function in a way that shows no arguments.
func (x *index) isPassedAround(function *syntax.Op) bool {
	return x.referrers[translate.Name(function)] != nil
}

// within returns the op of a block that is or holds op, or nil.
func (x *index) within(block *syntax.Block, op *syntax.Op) *syntax.Op {
	for op != nil && x.block[op] != block {
		op = x.parent[op]
	}
	return op
}

// enclosing returns the nearest op around op that passes a test, or nil.
func (x *index) enclosing(op *syntax.Op, test func(*syntax.Op) bool) *syntax.Op {
	for op = x.parent[op]; op != nil && !test(op); {
		op = x.parent[op]
	}
	return op
}

// isolator returns the nearest op around op that may hide the names outside it.
func (x *index) isolator(op *syntax.Op) *syntax.Op {
	return x.enclosing(op, func(op *syntax.Op) bool { return op.Dialect() != "scf" && op.Dialect() != "affine" })
}

var (
	serialLoops = []string{"scf.for", "scf.while", "affine.for"}
	branches    = []string{"scf.if", "scf.index_switch", "affine.if"}
)

// outermostLoop returns the outermost of the serial loops around op, short of
// anything that may run it on several threads. Without one, it returns op.
func (x *index) outermostLoop(op *syntax.Op) *syntax.Op {
	for around := x.parent[op]; around != nil; around = x.parent[around] {
		if slices.Contains(serialLoops, around.Name) {
			op = around
		} else if !slices.Contains(branches, around.Name) {
			break
		}
	}
	return op
}
