package polybench

import (
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// MLIR returns a function main of affine loops over static memrefs, spelled as
// Polygeist spells C: a scalar that changes is a memref of rank 0, and every loop counts up.
func (p *Program) MLIR() string {
	w := &mlirWriter{Program: p, typ: p.args[0].typ, memrefs: map[string]string{}, values: map[string]string{}, counters: map[string]sum{}}
	var params, results, resultTypes []string
	for _, v := range p.args {
		if v.shape == nil {
			w.values[v.name] = "%" + v.name
			params = append(params, fmt.Sprintf("%%%s: %v", v.name, v.typ))
		} else {
			w.memrefs[v.name] = v.memref()
			params = append(params, fmt.Sprintf("%%%s: %s", v.name, v.memref()))
		}
	}
	for _, position := range p.results {
		results, resultTypes = append(results, "%"+p.args[position].name), append(resultTypes, p.args[position].memref())
	}
	w.braces(fmt.Sprintf("func.func @main(%s) -> (%s)", commas(params), commas(resultTypes)), func() {
		for _, v := range p.scratch {
			w.memrefs[v.name] = v.memref()
			op := "alloc"
			if v.shape == nil {
				op = "alloca"
			}
			w.line("%%%s = memref.%s() : %s", v.name, op, v.memref())
		}
		w.statement(p.body)
		for _, v := range p.scratch {
			if v.shape != nil {
				w.line("memref.dealloc %%%s : %s", v.name, v.memref())
			}
		}
		w.line("return %s : %s", commas(results), commas(resultTypes))
	})
	return w.String()
}

func (v variable) memref() string {
	return "memref<" + strings.Join(append(each(v.shape, strconv.Itoa), v.typ.String()), "x") + ">"
}

func commas(list []string) string { return strings.Join(list, ", ") }

type mlirWriter struct {
	*Program
	text
	typ      ir.DType
	memrefs  map[string]string // the type of each
	values   map[string]string // scalar arguments, and what := has named
	counters map[string]sum    // in terms of the loops' own variables
	known    map[string]string // the ops of this statement, so that none is written twice
	count    int
}

func (w *mlirWriter) statement(s ast.Stmt) {
	switch s := s.(type) {
	case *ast.BlockStmt:
		for _, inner := range s.List {
			w.statement(inner)
		}
	case *ast.ForStmt, *ast.RangeStmt:
		l := loopOf(s)
		low, high, own := w.index(l.low), w.index(l.high), sum{l.counter: 1}
		if l.down {
			own = low.plus(1, high).plus(-1, sum{l.counter: 1, "": 1})
		}
		w.counters[l.counter] = own
		w.braces(fmt.Sprintf("affine.for %%%s = %s to %s", l.counter, low.bound(), high.bound()), func() { w.statement(l.body) })
	case *ast.IfStmt:
		w.braces("affine.if "+applied("affine_set", ":", " >= 0", w.constraints(s.Cond)), func() { w.statement(s.Body) })
		if s.Else != nil {
			w.braces("else", func() { w.statement(s.Else) })
		}
	case *ast.AssignStmt:
		w.known = map[string]string{}
		value := w.value(assigned(s))
		if s.Tok == token.DEFINE {
			w.values[s.Lhs[0].(*ast.Ident).Name] = value
		} else {
			w.line("affine.store %s, %s", value, w.place(s.Lhs[0]))
		}
	}
}

// constraints returns the sums that a test keeps from being negative.
func (w *mlirWriter) constraints(e ast.Expr) []sum {
	test := e.(*ast.BinaryExpr)
	switch test.Op {
	case token.LAND:
		return append(w.constraints(test.X), w.constraints(test.Y)...)
	case token.LSS:
		return []sum{w.index(test.Y).plus(-1, w.index(test.X)).plus(-1, sum{"": 1})}
	case token.GEQ:
		return []sum{w.index(test.X).plus(-1, w.index(test.Y))}
	}
	panic("polybench: an if cannot test " + test.Op.String())
}

func (w *mlirWriter) place(e ast.Expr) string {
	name, indices := subscripts(e)
	return fmt.Sprintf("%%%s[%s] : %s", name, commas(each(indices, func(e ast.Expr) string { return w.index(e).show("%") })), w.memrefs[name])
}

var (
	floatOps = map[token.Token]string{token.ADD: "addf", token.SUB: "subf", token.MUL: "mulf", token.QUO: "divf", token.LEQ: "cmpf ole,"}
	intOps   = map[token.Token]string{token.ADD: "addi", token.EQL: "cmpi eq,", token.LSS: "cmpi slt,", token.GEQ: "cmpi sge,"}
)

func (w *mlirWriter) value(e ast.Expr) string {
	if x, ok := w.number(e); ok {
		if w.typ.IsFloat() {
			return w.op("arith.constant %.17e : %v", x, w.typ)
		}
		return w.op("arith.constant %d : %v", int(x), w.typ)
	}
	switch e := e.(type) {
	case *ast.ParenExpr:
		return w.value(e.X)
	case *ast.UnaryExpr:
		return w.op("arith.negf %s : %v", w.value(e.X), w.typ)
	case *ast.BinaryExpr:
		ops := intOps
		if w.typ.IsFloat() {
			ops = floatOps
		}
		return w.op("arith.%s %s, %s : %v", ops[e.Op], w.value(e.X), w.value(e.Y), w.typ)
	case *ast.CallExpr:
		switch name, args := callOf(e); name {
		case "pick":
			return w.op("arith.select %s : %v", commas(each(args, w.value)), w.typ)
		case "one":
			return w.op("arith.extui %s : i1 to %v", w.value(args[0]), w.typ)
		default:
			return w.op("math.%s %s : %v", strings.Replace(name, "pow", "powf", 1), commas(each(args, w.value)), w.typ)
		}
	}
	if name, _ := subscripts(e); w.values[name] != "" {
		return w.values[name]
	}
	return w.op("affine.load %s", w.place(e))
}

// callOf returns a call's function and arguments, with min and max as the picks that they are in C.
func callOf(e *ast.CallExpr) (string, []ast.Expr) {
	name := e.Fun.(*ast.Ident).Name
	if test, ok := map[string]token.Token{"min": token.LSS, "max": token.GEQ}[name]; ok {
		return "pick", []ast.Expr{binary(e.Args[0], test, e.Args[1]), e.Args[0], e.Args[1]}
	}
	return name, e.Args
}

func (w *mlirWriter) op(format string, args ...any) string {
	op := fmt.Sprintf(format, args...)
	if w.known[op] == "" {
		w.known[op] = fmt.Sprint("%", w.count)
		w.count++
		w.line("%s = %s", w.known[op], op)
	}
	return w.known[op]
}

// A sum is an affine expression: the factor of each loop, and of "" for the constant.
type sum map[string]int

func (w *mlirWriter) index(e ast.Expr) sum {
	if x, ok := w.number(e); ok {
		return sum{"": int(x)}
	}
	if b, ok := ast.Unparen(e).(*ast.BinaryExpr); ok {
		return w.index(b.X).plus(map[token.Token]int{token.ADD: 1, token.SUB: -1}[b.Op], w.index(b.Y))
	}
	return w.counters[ast.Unparen(e).(*ast.Ident).Name]
}

func (s sum) plus(factor int, other sum) sum {
	total := maps.Clone(s)
	for name, n := range other {
		total[name] += factor * n
	}
	return total
}

func (s sum) loops() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return name == "" || s[name] == 0 })
}

// show writes the sum with a prefix on each loop's name.
func (s sum) show(prefix string) string {
	terms := each(s.loops(), func(name string) string {
		switch s[name] {
		case 1:
			return prefix + name
		case -1:
			return "-" + prefix + name
		}
		return fmt.Sprintf("%s%s * %d", prefix, name, s[name])
	})
	if s[""] != 0 || len(terms) == 0 {
		terms = append(terms, strconv.Itoa(s[""]))
	}
	return strings.ReplaceAll(strings.Join(terms, " + "), "+ -", "- ")
}

func (s sum) bound() string {
	if len(s.loops()) == 0 {
		return s.show("")
	}
	return applied("affine_map", "->", "", []sum{s})
}

// applied writes a map or a set of the sums, applied to the loops that they use.
func applied(kind, arrow, suffix string, sums []sum) string {
	var loops []string
	for _, s := range sums {
		loops = append(loops, s.loops()...)
	}
	loops = slices.Compact(slices.Sorted(slices.Values(loops)))
	rows := each(sums, func(s sum) string { return s.show("") + suffix })
	operands := each(loops, func(name string) string { return "%" + name })
	return fmt.Sprintf("%s<(%s) %s (%s)>(%s)", kind, commas(loops), arrow, commas(rows), commas(operands))
}
