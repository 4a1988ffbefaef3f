package syntax

import "slices"

// Segments is the attribute that says how many operands each group of an op has.
const Segments = "operandSegmentSizes"

// structured reads any Linalg op that has ins and outs. Their forms differ only
// in which attributes stand before and after those, and in how the body is given.
func (f *customParser) structured() {
	op := f.op
	if f.at("(") && (op.Name == "linalg.fill" || op.Name == "linalg.copy") {
		f.positional()
		return
	}
	if !f.at("{") && !f.at("#") && !isLetter(f.peek()) {
		f.opaqueForm(op)
		return
	}
	var payload *Op
	if (op.Name == "linalg.map" || op.Name == "linalg.reduce") && f.accept("{") {
		start := f.pos
		payload = &Op{Name: f.word(), NameSpan: f.since(start), Attrs: f.optionalDict(), Span: f.since(start)}
		f.expect("}")
	}
	for !f.at("ins") && !f.at("outs") {
		if !f.clause() {
			f.expected("'ins' or 'outs'")
		}
	}
	ins, outs := f.operandGroup("ins"), f.operandGroup("outs")
	op.Operands = slices.Concat(ins, outs)
	op.set(Segments, List{intAttr(len(ins)), intAttr(len(outs))})
	for more := true; more; {
		more = !f.at("#") && f.clause() // an alias here starts a definition
	}
	switch {
	case payload != nil:
		op.Regions = []Region{shortBody(payload, ins, outs, op.Name == "linalg.reduce")}
	case f.at("("):
		op.Regions = []Region{f.region(f.arguments())}
	case f.at("{"):
		op.Regions = []Region{f.region(nil)}
	}
	if f.accept("->") {
		f.directive("RESULTS")
		return
	}
	for _, out := range outs {
		if out.Type.IsTensor() {
			op.addResults(out.Type)
		}
	}
}

func (f *customParser) operandGroup(keyword string) (values []*Value) {
	if f.accept(keyword) {
		f.expect("(")
		values = f.typedUses()
		f.expect(")")
	}
	return values
}

// clause reads attributes in any of the spellings {a = 1}, #alias, a = 1 and a(1).
func (f *customParser) clause() bool {
	name, ahead := "attrs", f.scanner
	ahead.advance(len(ahead.peekWord()))
	var value Attr
	switch start := f.pos; {
	case f.at("#") || f.at("{") && !f.startsRegion():
		if value = f.attr(); !isDict(value) {
			f.failAt(f.since(start), "expected a dictionary of attributes")
		}
	case !isLetter(f.peek()):
		return false
	case ahead.at("="):
		name = f.word()
		f.expect("=")
		value = f.attr()
	case ahead.at("(") && f.op.Operands == nil:
		name = f.word()
		f.expect("(")
		value = f.attr()
		f.expect(")")
	default:
		return false
	}
	if dict, ok := value.(Dict); ok && name == "attrs" {
		f.op.Attrs = append(f.op.Attrs, dict...)
	} else {
		f.op.set(name, value)
	}
	return true
}

func isDict(a Attr) bool {
	_, ok := a.(Dict)
	return ok
}

// shortBody returns the region that { arith.addf } stands for. A reduction
// passes its running value first.
func shortBody(payload *Op, ins, outs []*Value, reduces bool) Region {
	block := &Block{}
	for _, v := range slices.Concat(ins, outs) {
		block.Args = append(block.Args, &Value{Type: v.Type.Element()})
	}
	elements, running := block.Args[:len(ins)], block.Args[len(ins):]
	if payload.Operands = elements; reduces {
		payload.Operands = slices.Concat(running, elements)
	}
	for _, v := range running {
		payload.addResults(v.Type)
	}
	block.Ops = []*Op{payload, {Name: "linalg.yield", Span: payload.Span, NameSpan: payload.NameSpan, Operands: payload.Results}}
	return Region{block}
}

// pack reads a pack or an unpack, whose destination is the second operand but is written last.
func (f *customParser) pack() {
	op := f.op
	f.follow("%")
	op.Operands = append(op.Operands, f.operandGroup("padding_value")...)
	for !f.accept("into") {
		name := f.word()
		f.expect("=")
		if name == "inner_tiles" {
			op.set("static_inner_tiles", f.mixedList("[", "]"))
		} else {
			op.set(name, f.attr())
		}
	}
	op.Operands = slices.Insert(op.Operands, 1, f.use())
	f.follow("{}")
	f.expect(":")
	f.directive("FIRST")
	f.expect("->")
	if f.directive("SECOND"); f.last.IsTensor() {
		op.addResults(f.last)
	}
}
