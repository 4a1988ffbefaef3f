package syntax

import (
	"slices"
	"strings"
)

// oldNames gives the present name of each op that has had another. Most were in
// the standard dialect, whose ops were written without it.
var oldNames = func() map[string]string {
	names := map[string]string{"builtin.func": "func.func", "math.abs": "math.absf"}
	for dialect, ops := range map[string]string{
		"func":   "func",
		"cf":     "assert br cond_br",
		"arith":  "addf subf mulf divf remf negf cmpf addi subi muli cmpi select index_cast sitofp fptosi",
		"memref": "alloc alloca dealloc load store",
	} {
		for op := range strings.FieldsSeq(ops) {
			names[op] = dialect + "." + op
		}
	}
	return names
}()

// presentName returns the full name of an op in custom form, which has just been read.
func (p *parser) presentName(name string) string {
	switch {
	case name == "constant" && !p.at("@") && p.opaque == 0:
		return "arith.constant"
	case shortNames[name] != "":
		return shortNames[name]
	case oldNames[name] != "" && (p.opaque == 0 || name == "func" || strings.Contains(name, ".")): // an unknown op may have a dialect of its own for bare names
		return oldNames[name]
	}
	return name
}

// initTensor reads linalg.init_tensor [4, %n], which tensor.empty replaced in MLIR 16.
func (f *customParser) initTensor() {
	f.op.Name = "tensor.empty"
	f.mixedList("[", "]")
}

// positional reads fill(%value, %out) and copy(%in, %out), as they were written before MLIR 15.
func (f *customParser) positional() {
	op := f.op
	f.expect("(")
	op.Operands = f.uses()
	f.expect(")")
	f.follow("{}")
	f.expect(":")
	start := f.pos
	f.annotate(op.Operands, f.typeList(), start)
	if f.accept("->") {
		f.directive("RESULT")
	}
	if slices.ContainsFunc(op.Attrs, func(a NamedAttr) bool { return strings.HasSuffix(a.Name, "putPermutation") }) {
		f.failAt(op.NameSpan, "a copy with a permutation is not supported")
	}
}
