package polybench

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

var cTypes = map[ir.DType]string{ir.F64: "double", ir.F32: "float", ir.I32: "int"}

// C returns a whole program with the same loops, whose sizes are constants and
// whose arrays are declared not to overlap.
//
// It reads the arguments' bytes from its input, and calls the kernel until the
// seconds on its command line have passed, restoring the arguments each time. It
// writes the results' bytes, and then the seconds of each call as doubles.
func (p *Program) C() string {
	w := &cWriter{Program: p, typ: p.args[0].typ}
	w.WriteString(cStart)
	params := each(p.args, func(v variable) string { return strings.Replace(v.declaration(), "[", "[restrict ", 1) })
	w.braces(fmt.Sprintf("__attribute__((noinline)) void kernel(%s)", commas(params)), func() {
		for _, v := range p.scratch {
			if v.shape == nil {
				w.line("%s;", v.declaration())
			} else {
				w.line("static _Alignas(64) %s;", v.declaration())
			}
		}
		w.statement(p.body)
	})
	w.braces("static void call(void **args)", func() {
		var args []string
		for position, v := range p.args {
			arg := fmt.Sprintf("args[%d]", position)
			if v.shape == nil {
				arg = fmt.Sprintf("*(%s *)%s", cTypes[v.typ], arg)
			}
			args = append(args, arg)
		}
		w.line("kernel(%s);", commas(args))
	})
	w.braces("static const struct { size_t bytes; int written; } layout[] =", func() {
		for position, v := range p.args {
			w.line("{%d, %t},", v.typ.Size()*(&ir.Array{Shape: v.shape}).Len(), slices.Contains(p.results, position))
		}
	})
	return w.String() + ";\n" + cMain
}

const cStart = `#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

`

const cMain = `
static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

int main(int argc, char **argv) {
  enum { count = sizeof layout / sizeof *layout, most = 10000 };
  static double times[most];
  void *given[count], *args[count];
  for (int a = 0; a < count; a++) {
    given[a] = args[a] = aligned_alloc(64, (layout[a].bytes + 63) / 64 * 64);
    if (layout[a].written) args[a] = aligned_alloc(64, (layout[a].bytes + 63) / 64 * 64);
    if (fread(given[a], 1, layout[a].bytes, stdin) != layout[a].bytes) return 1;
  }
  int calls = 0;
  double end = now() + atof(argv[1]);
  do {
    for (int a = 0; a < count; a++)
      if (layout[a].written) memcpy(args[a], given[a], layout[a].bytes);
    double start = now();
    call(args);
    times[calls++] = now() - start;
  } while (now() < end && calls < most);
  for (int a = 0; a < count; a++)
    if (layout[a].written) fwrite(args[a], 1, layout[a].bytes, stdout);
  fwrite(times, sizeof *times, calls, stdout);
}
`

// Results returns arrays of zeros with the types of the results.
func (p *Program) Results() []*ir.Array {
	var results []*ir.Array
	for _, position := range p.results {
		results = append(results, ir.NewArray(p.args[position].typ, p.args[position].shape...))
	}
	return results
}

func (v variable) declaration() string {
	return cTypes[v.typ] + " " + v.name + strings.Join(each(v.shape, func(n int) string { return fmt.Sprintf("[%d]", n) }), "")
}

type cWriter struct {
	*Program
	text
	typ ir.DType
}

func (w *cWriter) statement(s ast.Stmt) {
	switch s := s.(type) {
	case *ast.BlockStmt:
		for _, inner := range s.List {
			w.statement(inner)
		}
	case *ast.ForStmt, *ast.RangeStmt:
		l, head := loopOf(s), "for (int %[1]s = %[2]s; %[1]s < %[3]s; %[1]s++)"
		if l.down {
			head = "for (int %[1]s = %[3]s - 1; %[1]s >= %[2]s; %[1]s--)"
		}
		w.braces(fmt.Sprintf(head, l.counter, w.index(l.low), w.index(l.high)), func() { w.statement(l.body) })
	case *ast.IfStmt:
		w.braces("if ("+w.index(s.Cond)+")", func() { w.statement(s.Body) })
		if s.Else != nil {
			w.braces("else", func() { w.statement(s.Else) })
		}
	case *ast.AssignStmt:
		target := w.value(s.Lhs[0], w.typ)
		if s.Tok == token.DEFINE {
			target = cTypes[w.typ] + " " + target
		}
		w.line("%s = %s;", target, w.value(assigned(s), w.typ))
	}
}

func (w *cWriter) index(e ast.Expr) string { return w.value(e, ir.I32) }

// value writes an expression whose numbers have the type.
func (w *cWriter) value(e ast.Expr, typ ir.DType) string {
	if x, ok := w.number(e); ok {
		if typ.IsFloat() {
			return fmt.Sprintf("(%s)%.17e", cTypes[typ], x)
		}
		return fmt.Sprint(int(x))
	}
	inner := func(e ast.Expr) string { return w.value(e, typ) }
	switch e := e.(type) {
	case *ast.ParenExpr:
		return inner(e.X)
	case *ast.UnaryExpr:
		return "(-" + inner(e.X) + ")"
	case *ast.BinaryExpr:
		return fmt.Sprintf("(%s %v %s)", inner(e.X), e.Op, inner(e.Y))
	case *ast.IndexExpr:
		return inner(e.X) + "[" + w.index(e.Index) + "]"
	case *ast.CallExpr:
		switch name, args := callOf(e); {
		case name == "pick":
			return fmt.Sprintf("(%s ? %s : %s)", inner(args[0]), inner(args[1]), inner(args[2]))
		case name == "one":
			return inner(args[0])
		case typ == ir.F32:
			return name + "f(" + commas(each(args, inner)) + ")"
		default:
			return name + "(" + commas(each(args, inner)) + ")"
		}
	}
	return e.(*ast.Ident).Name
}
