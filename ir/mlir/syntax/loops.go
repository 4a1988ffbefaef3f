package syntax

import "slices"

// A Set is an integer set: the points at which every result of a map is >= 0.
type Set struct{ *Map }

// integerSet reads (d0)[s0] : (d0 - s0 >= 0, d0 == 2).
func (p *parser) integerSet() Set {
	m := p.mapHead()
	p.expect(":")
	p.list("(", ")", func() {
		left := m.sum()
		atLeast, atMost := p.at(">") || p.at("="), p.at("<") || p.at("=")
		if !atLeast && !atMost {
			p.expected("'>=', '<=' or '=='")
		}
		p.advance(1)
		p.expect("=")
		excess := m.keep(left.Sub(m.sum()), true)
		if atLeast {
			m.Results = append(m.Results, excess)
		}
		if atMost {
			m.Results = append(m.Results, excess.Times(-1))
		}
	})
	return Set{m.Map}
}

// valueMap starts a map that is written in values, as in [%i, symbol(%n) - 1].
// Those in the next brackets become its dimensions, and operands of the op.
func (f *customParser) valueMap(opening string) mapParser {
	m, start := mapParser{f.parser, &Map{}, map[string]int{}}, f.scanner
	if !f.at(opening) {
		f.expect(opening)
	}
	end := f.skipGroup().End
	for f.scanner = start; f.pos < end; {
		if !f.at("%") {
			f.skipToken()
			continue
		}
		at := f.scanner
		name, _ := f.reference()
		if _, listed := m.vars[name]; !listed {
			f.scanner = at
			m.vars[name] = len(m.vars)
			f.indexOperands(f.use())
		}
	}
	f.scanner, m.Dims = start, len(m.vars)
	return m
}

// operandName reads %i or symbol(%n) in a map of values, or else a bare name.
func (m mapParser) operandName() string {
	if m.at("%") {
		name, _ := m.reference()
		return name
	}
	name := m.word()
	if name == "symbol" && m.accept("(") {
		name, _ = m.reference()
		m.expect(")")
	}
	return name
}

func (f *customParser) indexOperands(values ...*Value) {
	f.annotate(values, slices.Repeat([]*Type{f.namedType("index")}, len(values)), f.end)
	f.op.Operands = append(f.op.Operands, values...)
}

// indexList reads (%i, %j), and returns its length.
func (f *customParser) indexList(opening, closing string) (n int) {
	f.list(opening, closing, func() {
		f.indexOperands(f.use())
		n++
	})
	return n
}

func (f *customParser) subscripts() {
	m := f.valueMap("[")
	f.list("[", "]", func() { m.Results = append(m.Results, m.sum()) })
	f.op.set("map", m.Map)
}

// applied reads a map or a set with its operands. A dump of one function may lack the alias.
func (f *customParser) applied(name string) {
	if f.at("#") {
		f.op.set(name, f.aliases[f.name('#')])
	} else {
		f.op.set(name, f.attr())
	}
	if f.indexList("(", ")"); f.at("[") {
		f.indexList("[", "]")
	}
}

// variable reads the name of a block's argument.
func (f *customParser) variable() *Value {
	start := f.pos
	v := &Value{Name: f.name('%'), Span: f.since(start), Type: f.namedType("index")}
	f.skipLocation()
	return v
}

func (f *customParser) variables() (vars []*Value) {
	f.list("(", ")", func() { vars = append(vars, f.variable()) })
	return vars
}

// carried reads iter_args(%a = %x) -> (f32), if the keyword is there.
func (f *customParser) carried(keyword string) (args []*Value) {
	if !f.accept(keyword) {
		return nil
	}
	var initial []*Value
	f.list("(", ")", func() {
		args = append(args, f.variable())
		f.expect("=")
		initial = append(initial, f.use())
	})
	for i, t := range f.typedResults(initial) {
		args[i].Type = t
	}
	return args
}

// typedResults reads the types of a loop's results, whose initial values become operands.
func (f *customParser) typedResults(initial []*Value) []*Type {
	f.expect("->")
	start := f.pos
	types := f.resultTypes()
	f.annotate(initial, types, start)
	f.op.Operands = append(f.op.Operands, initial...)
	f.op.addResults(types...)
	return types
}

func (f *customParser) affineFor() {
	v := f.variable()
	f.expect("=")
	f.affineBound("lowerBoundMap", "max")
	f.expect("to")
	f.affineBound("upperBoundMap", "min")
	step := 1
	if f.accept("step") {
		step = f.integer()
	}
	f.op.set("step", intAttr(step))
	f.body(append([]*Value{v}, f.carried("iter_args")...), "affine.yield")
}

func (f *customParser) affineBound(name, keyword string) {
	switch f.accept(keyword); {
	case f.at("%"):
		f.indexOperands(f.use())
		f.op.set(name, identityMap)
	case f.at("-") || isDigit(f.peek()):
		m := mapParser{parser: f.parser, Map: &Map{}}
		m.Results = append(m.Results, m.atom())
		f.op.set(name, m.Map)
	default:
		f.applied(name)
	}
}

func (f *customParser) affineParallel() {
	vars := f.variables()
	f.expect("=")
	f.boundGroups("lowerBounds", "max")
	f.expect("to")
	f.boundGroups("upperBounds", "min")
	steps, reductions := slices.Repeat(List{intAttr(1)}, len(vars)), List{}
	if f.accept("step") {
		steps = f.mixedList("(", ")")
	}
	if f.accept("reduce") {
		f.list("(", ")", func() { reductions = append(reductions, Word(f.str())) })
	}
	f.op.set("steps", steps)
	f.op.set("reductions", reductions)
	if f.accept("->") {
		f.op.addResults(f.resultTypes()...)
	}
	f.body(vars, "affine.yield")
}

// boundGroups reads (0, max(%i, 1)) as one map, and how many of its results each loop has.
func (f *customParser) boundGroups(name, keyword string) {
	m, groups := f.valueMap("("), List{}
	result := func() { m.Results = append(m.Results, m.sum()) }
	f.list("(", ")", func() {
		before := len(m.Results)
		if f.accept(keyword) {
			f.list("(", ")", result)
		} else {
			result()
		}
		groups = append(groups, intAttr(len(m.Results)-before))
	})
	f.op.set(name+"Map", m.Map)
	f.op.set(name+"Groups", groups)
}

func (f *customParser) scfFor() {
	if f.accept("unsigned") {
		f.op.set("unsignedCmp", Other{})
	}
	v := f.variable()
	for _, before := range []string{"=", "to", "step"} {
		f.expect(before)
		f.follow("%")
	}
	args, start := f.carried("iter_args"), f.pos
	if f.accept(":") {
		v.Type = f.typ()
	}
	f.annotate(f.op.Operands[:3], []*Type{v.Type, v.Type, v.Type}, start)
	f.body(append([]*Value{v}, args...), "scf.yield")
}

func (f *customParser) scfParallel() {
	vars := f.variables()
	for _, before := range []string{"=", "to", "step"} {
		f.expect(before)
		if start := f.pos; f.indexList("(", ")") != len(vars) {
			f.failAt(f.since(start), "expected a value for each of %d loops", len(vars))
		}
	}
	if f.accept("init") {
		f.expect("(")
		initial := f.uses()
		f.expect(")")
		f.typedResults(initial)
	}
	f.body(vars, "scf.reduce", "scf.yield")
}

func (f *customParser) scfReduce() {
	if f.accept("(") {
		values := f.uses()
		if f.op.Operands = values; !f.accept(")") {
			f.expect(":")
			start := f.pos
			f.annotate(values, f.typeList(), start)
			f.expect(")")
		} else if f.accept(":") { // as before MLIR 18
			f.typeOf(values)
		}
		for more := true; more; more = f.accept(",") {
			f.directive("REGION")
		}
	}
}

func (f *customParser) scfForall() {
	vars := f.variables()
	if f.accept("in") {
		f.op.set("staticLowerBound", slices.Repeat(List{intAttr(0)}, len(vars)))
		f.op.set("staticUpperBound", f.mixedList("(", ")"))
		f.op.set("staticStep", slices.Repeat(List{intAttr(1)}, len(vars)))
	} else {
		for _, part := range [][2]string{{"=", "staticLowerBound"}, {"to", "staticUpperBound"}, {"step", "staticStep"}} {
			f.expect(part[0])
			f.op.set(part[1], f.mixedList("(", ")"))
		}
	}
	f.body(append(vars, f.carried("shared_outs")...), "scf.forall.in_parallel")
}

// scfWhile reads (%a = %x) : (f32) -> f32 { … } do { … }.
func (f *customParser) scfWhile() {
	var args []*Value
	if f.at("(") {
		f.list("(", ")", func() {
			args = append(args, f.variable())
			f.expect("=")
			f.follow("%")
		})
	}
	f.expect(":")
	f.signature(f.op)
	for i, arg := range args {
		arg.Type = f.op.Operands[i].Type
	}
	f.op.Regions = append(f.op.Regions, f.region(args))
	f.expect("do")
	f.directive("REGION")
}

// body reads a region whose terminator, the first of these, may be left out.
func (f *customParser) body(args []*Value, terminators ...string) {
	region := f.region(args)
	if len(region) == 0 {
		region = Region{{Args: args}}
	}
	if block := region[0]; len(block.Ops) == 0 || !slices.Contains(terminators, block.Ops[len(block.Ops)-1].Name) {
		end := f.file.Span(f.end-1, f.end)
		block.Ops = append(block.Ops, &Op{Name: terminators[0], Span: end, NameSpan: end})
	}
	f.op.Regions = append(f.op.Regions, region)
}

// loopDirective follows a directive of a loop's form.
func (f *customParser) loopDirective(name string) {
	switch name {
	case "SUBSCRIPTS":
		f.subscripts()
	case "CONDITION":
		f.applied("condition")
	case "AFFINE_BRANCH":
		f.body(nil, "affine.yield")
	case "AFFINE_FOR":
		f.affineFor()
	case "AFFINE_PARALLEL":
		f.affineParallel()
	case "FOR":
		f.scfFor()
	case "PARALLEL":
		f.scfParallel()
	case "REDUCE":
		f.scfReduce()
	case "WHILE":
		f.scfWhile()
	case "PASSED":
		f.op.Operands = append(f.op.Operands, f.typedUses()...)
	case "FORALL":
		f.scfForall()
	default:
		panic("syntax: unknown directive " + name)
	}
}
