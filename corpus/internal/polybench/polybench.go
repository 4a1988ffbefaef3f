// Package polybench writes the 30 computations of PolyBench 4.2 at any size, as
// affine MLIR and as the same loops in C.
//
// Each is written once, in kernels.txt, in a notation that Go's parser reads.
// Parameters are arguments, and those that are written are also the results.
// `var` is scratch memory, `:=` names a value, and `const` names a number that
// follows from the sizes. The name of an element type also says how inputs are
// drawn. Besides sqrt, exp, pow, min and max, there are pick(test, yes, no), and
// one(test), which is 1 or 0. A kernel computes in the type of its first argument.
package polybench

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

//go:embed kernels.txt
var notation string

// Datasets names the standard sizes, from the smallest.
var Datasets = []string{"MINI", "SMALL", "MEDIUM", "LARGE"}

// A Kernel is a computation whose sizes are left open.
type Kernel struct {
	Name  string
	Sizes []Size

	decl *ast.FuncDecl
}

// A Size is a parameter of a kernel.
type Size struct {
	Name     string
	Standard []int // for each of the Datasets
}

// Kernels returns all 30, in order of name.
func Kernels() []Kernel {
	var kernels []Kernel
	for _, decl := range must(parser.ParseFile(token.NewFileSet(), "kernels.txt", notation, parser.ParseComments)).Decls {
		f := decl.(*ast.FuncDecl)
		k := Kernel{Name: strings.ReplaceAll(strings.TrimPrefix(f.Name.Name, "_"), "_", "-"), decl: f}
		for _, field := range strings.Fields(f.Doc.List[len(f.Doc.List)-1].Text)[1:] {
			name, values, _ := strings.Cut(field, "=")
			size := Size{Name: name}
			for value := range strings.SplitSeq(values, ",") {
				size.Standard = append(size.Standard, must(strconv.Atoi(value)))
			}
			k.Sizes = append(k.Sizes, size)
		}
		kernels = append(kernels, k)
	}
	return kernels
}

// Standard returns the kernel at the sizes of one of the [Datasets].
func (k Kernel) Standard(dataset string) *Program {
	var sizes []int
	for _, size := range k.Sizes {
		sizes = append(sizes, size.Standard[slices.Index(Datasets, dataset)])
	}
	return k.At(sizes...)
}

// A Program is a kernel whose sizes are fixed.
type Program struct {
	body          *ast.BlockStmt
	numbers       map[string]float64 // sizes and constants
	args, scratch []variable
	results       []int // positions among the arguments
}

// A variable is an array, or a scalar if it has no shape.
type variable struct {
	name  string
	shape []int
	element
}

// At returns the kernel with a positive value for each of its sizes.
func (k Kernel) At(sizes ...int) *Program {
	p := &Program{body: k.decl.Body, numbers: map[string]float64{}}
	for i, size := range k.Sizes {
		p.numbers[size.Name] = float64(sizes[i])
	}
	for _, field := range k.decl.Type.Params.List {
		p.args = append(p.args, p.variables(field.Names, field.Type)...)
	}
	written := map[string]bool{}
	for node := range ast.Preorder(p.body) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			name, _ := subscripts(node.Lhs[0])
			written[name] = true
		case *ast.ValueSpec:
			if node.Type != nil {
				p.scratch = append(p.scratch, p.variables(node.Names, node.Type)...)
			}
			for i, value := range node.Values {
				p.numbers[node.Names[i].Name], _ = p.number(value)
			}
		}
	}
	for position, arg := range p.args {
		if written[arg.name] {
			p.results = append(p.results, position)
		}
	}
	return p
}

func (p *Program) variables(names []*ast.Ident, typ ast.Expr) []variable {
	var shape []int
	for array, ok := typ.(*ast.ArrayType); ok; array, ok = typ.(*ast.ArrayType) {
		size, _ := p.number(array.Len)
		shape, typ = append(shape, int(size)), array.Elt
	}
	var list []variable
	for _, name := range names {
		list = append(list, variable{name.Name, shape, elements[typ.(*ast.Ident).Name]})
	}
	return list
}

// number evaluates an expression, if it is made of literals, sizes and constants.
func (p *Program) number(e ast.Expr) (float64, bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.BasicLit:
		return must(strconv.ParseFloat(e.Value, 64)), true
	case *ast.Ident:
		x, ok := p.numbers[e.Name]
		return x, ok
	case *ast.UnaryExpr:
		x, ok := p.number(e.X)
		return -x, ok
	case *ast.BinaryExpr:
		x, left := p.number(e.X)
		y, right := p.number(e.Y)
		z, ok := map[token.Token]float64{token.ADD: x + y, token.SUB: x - y, token.MUL: x * y, token.QUO: x / y}[e.Op]
		return z, left && right && ok
	}
	return 0, false
}

// subscripts takes A[i][j] apart. A plain name has none.
func subscripts(e ast.Expr) (name string, indices []ast.Expr) {
	if index, ok := e.(*ast.IndexExpr); ok {
		name, indices = subscripts(index.X)
		return name, append(indices, index.Index)
	}
	return e.(*ast.Ident).Name, nil
}

// A loop counts from low up to high-1, or down from high-1 to low.
type loop struct {
	counter   string
	low, high ast.Expr
	down      bool
	body      *ast.BlockStmt
}

func loopOf(s ast.Stmt) loop {
	if r, ok := s.(*ast.RangeStmt); ok {
		return loop{counter: r.Key.(*ast.Ident).Name, low: literal(0), high: r.X, body: r.Body}
	}
	f := s.(*ast.ForStmt)
	first, test := f.Init.(*ast.AssignStmt).Rhs[0], f.Cond.(*ast.BinaryExpr)
	l := loop{counter: test.X.(*ast.Ident).Name, low: first, high: test.Y, body: f.Body}
	switch test.Op {
	case token.LEQ:
		l.high = binary(test.Y, token.ADD, literal(1))
	case token.GEQ:
		l.low, l.high, l.down = test.Y, binary(first, token.ADD, literal(1)), true
	}
	return l
}

// assigned returns what a statement stores: x + y for x += y.
func assigned(s *ast.AssignStmt) ast.Expr {
	if s.Tok == token.ASSIGN || s.Tok == token.DEFINE {
		return s.Rhs[0]
	}
	return binary(s.Lhs[0], s.Tok-token.ADD_ASSIGN+token.ADD, s.Rhs[0])
}

func literal(n int) ast.Expr { return &ast.BasicLit{Value: strconv.Itoa(n)} }

func binary(x ast.Expr, op token.Token, y ast.Expr) ast.Expr {
	return &ast.BinaryExpr{X: x, Op: op, Y: &ast.ParenExpr{X: y}}
}

// text is indented lines.
type text struct {
	strings.Builder
	depth int
}

func (t *text) line(format string, args ...any) {
	t.WriteString(strings.Repeat("  ", t.depth) + fmt.Sprintf(format, args...) + "\n")
}

// braces writes the head, and the lines of the body within braces.
func (t *text) braces(head string, body func()) {
	t.line("%s {", head)
	t.depth++
	body()
	t.depth--
	t.line("}")
}

func each[T any](list []T, show func(T) string) []string {
	var texts []string
	for _, x := range list {
		texts = append(texts, show(x))
	}
	return texts
}

func must[T any](x T, err error) T {
	if err != nil {
		panic(err)
	}
	return x
}
