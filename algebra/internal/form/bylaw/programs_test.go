package bylaw_test

import (
	"fmt"
	"strings"
)

// A program is a function under construction. Each letter that names a loop has one size throughout.
type program struct {
	elem        string
	args, lines []string
}

var sizes = map[rune]int{'b': 3, 'i': 12, 'j': 12, 'k': 6, 'l': 5, 't': 2}

type value struct{ name, typ string }

func (p *program) typeOf(shape ...int) string {
	var text strings.Builder
	for _, size := range shape {
		fmt.Fprintf(&text, "%dx", size)
	}
	return "tensor<" + text.String() + p.elem + ">"
}

func shapeOf(loops string) (shape []int) {
	for _, loop := range loops {
		shape = append(shape, sizes[loop])
	}
	return shape
}

func (p *program) arg(loops string) value { return p.sized(shapeOf(loops)...) }

func (p *program) sized(shape ...int) value {
	v := value{fmt.Sprint("%a", len(p.args)), p.typeOf(shape...)}
	p.args = append(p.args, v.name+": "+v.typ)
	return v
}

// op adds a line whose result has the shape of some loops, and is TYPE in the text.
func (p *program) op(loops, format string, args ...any) value {
	v := value{fmt.Sprint("%r", len(p.lines)), p.typeOf(shapeOf(loops)...)}
	p.lines = append(p.lines, v.name+" = "+strings.ReplaceAll(fmt.Sprintf(format, args...), "TYPE", v.typ))
	return v
}

func (p *program) number(text string) string {
	switch {
	case text == "-inf":
		return map[string]string{"f32": "0xFF800000", "f64": "0xFFF0000000000000"}[p.elem]
	case p.elem[0] == 'f':
		return text + ".0"
	}
	return text
}

func (p *program) filled(loops, number string) value {
	return p.op(loops, "arith.constant dense<%s> : TYPE", p.number(number))
}

// generic adds an op such as "bi,bj->b". A dimension in brackets is an index expression. In the body, ? ends the
// name of an op of the element type, %x0 is the first input, each loop has its index, and the last line is yielded.
func (p *program) generic(spec, start, body string, ins ...value) value {
	operands, out, _ := strings.Cut(spec, "->")
	var loops, iterators, maps, names, types, block, lines []string
	for _, loop := range "bijklt" {
		if strings.ContainsRune(spec, loop) {
			lines = append(lines, fmt.Sprintf("%%%c = linalg.index %d : index", loop, len(loops)))
			loops = append(loops, string(loop))
			iterators = append(iterators, map[bool]string{true: `"parallel"`, false: `"reduction"`}[strings.ContainsRune(out, loop)])
		}
	}
	for _, operand := range append(strings.Split(operands, ","), out) {
		plain, rest, _ := strings.Cut(strings.TrimSuffix(operand, "]"), "[")
		dims := strings.Fields(strings.Join(strings.Split(plain, ""), " ") + " " + rest)
		maps = append(maps, fmt.Sprintf("affine_map<(%s) -> (%s)>", strings.Join(loops, ", "), strings.Join(dims, ", ")))
	}
	for i, in := range ins {
		names, types, block = append(names, in.name), append(types, in.typ), append(block, fmt.Sprintf("%%x%d: %s, ", i, p.elem))
	}
	steps := strings.Split("%identity = arith.constant "+p.number(start)+";"+strings.ReplaceAll(body, "?", p.elem[:1]), ";")
	steps[len(steps)-1] = "%y = " + steps[len(steps)-1]
	for _, step := range steps {
		if !strings.Contains(step, " : ") {
			step += " : ELEM"
		}
		lines = append(lines, strings.ReplaceAll(step, "ELEM", p.elem))
	}
	return p.op(out, "linalg.generic {indexing_maps = [%s], iterator_types = [%s]} ins(%s : %s) outs(%s : TYPE) {\n^bb0(%s%%acc: %s):\n%s\nlinalg.yield %%y : %[7]s\n} -> TYPE",
		strings.Join(maps, ", "), strings.Join(iterators, ", "), strings.Join(names, ", "), strings.Join(types, ", "), p.filled(out, start).name,
		strings.Join(block, ""), p.elem, strings.Join(lines, "\n"))
}

func (p *program) each(spec, body string, ins ...value) value {
	return p.generic(spec, "0", body, ins...)
}

func (p *program) sum(spec string, in value) value { return p.each(spec, "arith.add? %acc, %x0", in) }

func (p *program) dot(spec string, a, b value) value {
	return p.each(spec, "%p = arith.mul? %x0, %x1; arith.add? %acc, %p", a, b)
}

func (p *program) matmul(loops string, a, b value) value {
	return p.op(loops, "linalg.matmul ins(%s, %s : %s, %s) outs(%s : TYPE) -> TYPE", a.name, b.name, a.typ, b.typ, p.filled(loops, "0").name)
}

func (p *program) transposed(loops string, a value) value {
	return p.op(loops, "linalg.transpose ins(%s : %s) outs(%s : TYPE) permutation = [1, 0]", a.name, a.typ, p.filled(loops, "0").name)
}

// triangle returns a constant that is 1 above the diagonal, but for one element if it is to be flawed.
func (p *program) triangle(flawed bool) value {
	var rows []string
	for i := range sizes['i'] {
		var row []string
		for j := range sizes['j'] {
			row = append(row, p.number(map[bool]string{true: "1", false: "0"}[j > i && (!flawed || i != 3 || j != 7)]))
		}
		rows = append(rows, "["+strings.Join(row, ", ")+"]")
	}
	return p.op("ij", "arith.constant dense<[%s]> : TYPE", strings.Join(rows, ", "))
}

func textOf(elem string, build func(*program) value) string {
	p := &program{elem: elem}
	result := build(p)
	return fmt.Sprintf("func.func @main(%s) -> %s {\n%s\nreturn %s : %[2]s\n}", strings.Join(p.args, ", "), result.typ, strings.Join(p.lines, "\n"), result.name)
}

// under returns a body that adds %p where a comparison of i and j holds.
func under(comparison string) string {
	return "; %c = arith.cmpi " + comparison + ", %i, %j : index; %m = arith.select %c, %p, %identity; arith.add? %acc, %m"
}

// triangular returns the sum of products of pairs, in loops with these bounds.
func triangular(outer, inner string) func(*program) value {
	return func(p *program) value {
		x := p.arg("bi")
		p.lines = append(p.lines, strings.NewReplacer("OUTER", outer, "INNER", inner, "X", x.typ, "ELEM", p.elem).Replace(`
%zeros = arith.constant dense<0.0> : tensor<3xELEM>
%sums = memref.alloc() : memref<3xELEM>
bufferization.materialize_in_destination %zeros in writable %sums : (tensor<3xELEM>, memref<3xELEM>) -> ()
affine.for %b = 0 to 3 { affine.for %i = OUTER { affine.for %j = INNER {
  %p = tensor.extract %a0[%b, %i] : X
  %q = tensor.extract %a0[%b, %j] : X
  %old = affine.load %sums[%b] : memref<3xELEM>
  %new = math.fma %p, %q, %old : ELEM
  affine.store %new, %sums[%b] : memref<3xELEM>
} } }`))
		return p.op("b", "bufferization.to_tensor %%sums restrict : memref<3x%s> to TYPE", p.elem)
	}
}

const squaredDifference = "%d = arith.subf %x0, %x1; %p = arith.mulf %d, %d"

type spelling struct {
	law, name, elem string
	positive        bool // whether ordinary data is
	build           func(*program) value
}

var spellings = []spelling{
	{"pairwise", "one op", "f32", false, func(p *program) value {
		x := p.arg("i")
		return p.each("i,j->", squaredDifference+"; arith.addf %p, %acc", x, x)
	}},
	{"pairwise", "four ops in a batch, with a power", "f32", false, func(p *program) value {
		x := p.each("ib->ib", "math.absf %x0", p.arg("ib"))
		squares := p.each("bij->bij", "%two = arith.constant 2.0; math.powf %x0, %two", p.each("jb,ib->bij", "arith.subf %x0, %x1", x, x))
		return p.sum("bj->b", p.sum("bij->bj", squares))
	}},
	{"pairwise", "of points, scaled, onto a start", "f32", false, func(p *program) value {
		x := p.arg("ik")
		return p.generic("ik,jk,k->", "3", squaredDifference+"; %w = math.absf %x2; %q = arith.divf %p, %w; arith.addf %acc, %q", x, x, p.arg("k"))
	}},
	{"pairwise", "wide", "f64", false, func(p *program) value {
		x := p.arg("bi")
		return p.each("bi,bj->b", squaredDifference+"; arith.addf %acc, %p", x, x)
	}},
	{"uncentred", "two arrays", "f32", false, func(p *program) value {
		return p.each("bi,k->b", "%d = arith.addf %x1, %x0; math.fma %d, %d, %acc", p.arg("bi"), p.arg("k"))
	}},
	{"interactions", "a factorization machine", "f32", false, func(p *program) value {
		x, v := p.arg("bi"), p.arg("ik")
		gram := p.matmul("ij", v, p.transposed("ki", v))
		return p.each("bj,ij,bi->b", "%q = arith.mulf %x0, %x1; %p = arith.mulf %x2, %q"+under("slt"), x, gram, x)
	}},
	{"interactions", "a mask that multiplies", "f32", false, func(p *program) value {
		x := p.arg("bi")
		masked := p.each("bi,bj->bij", "%c = arith.cmpi sge, %j, %i : index; %t = arith.constant 1 : i1; %n = arith.xori %c, %t : i1;"+
			"%m = arith.uitofp %n : i1 to ELEM; %p = arith.mulf %x0, %x1; arith.mulf %m, %p", x, x)
		return p.sum("bij->b", masked)
	}},
	{"interactions", "a constant mask", "f32", false, func(p *program) value {
		x := p.arg("bi")
		return p.dot("bj,bj->b", p.matmul("bj", x, p.triangle(false)), x)
	}},
	{"others", "off the diagonal", "f32", false, func(p *program) value {
		x := p.arg("bi")
		return p.each("bi,bj->b", "%p = arith.mulf %x0, %x1"+under("ne"), x, x)
	}},
	{"earlier", "a prefix", "f32", false, func(p *program) value {
		return p.each("bi,bj->b", "%p = arith.mulf %x0, %x1"+under("sgt"), p.arg("bi"), p.arg("bj"))
	}},
	{"later", "a suffix", "i32", false, func(p *program) value {
		return p.each("bi,j->b", "%p = arith.muli %x0, %x1"+under("sgt"), p.arg("bi"), p.arg("j"))
	}},
	{"spread", "two maxima", "f32", false, func(p *program) value {
		differences := p.each("bi,kb->bik", "arith.subf %x0, %x1", p.arg("bi"), p.arg("kb"))
		const most = "arith.maximumf %acc, %x0"
		return p.generic("bk->b", "-inf", most, p.generic("bik->bk", "-inf", most, differences))
	}},
	{"drawdown", "a masked maximum", "f32", false, func(p *program) value {
		x := p.arg("bi")
		return p.generic("bi,bj->b", "-inf", "%p = arith.subf %x0, %x1"+strings.Replace(under("sle"), "add?", "maximumf", 1), x, x)
	}},
	{"telescope", "backwards", "i16", false, func(p *program) value {
		x := p.sized(3, 13)
		return p.each("i,b[-i+11],b[-i+12]->b", "%d = arith.subi %x1, %x2; arith.addi %acc, %d", p.arg("i"), x, x)
	}},
	{"net_change", "of floats", "f32", false, func(p *program) value {
		x := p.sized(3, 13)
		later := p.op("bi", "tensor.extract_slice %s[0, 1] [3, 12] [1, 1] : %s to TYPE", x.name, x.typ)
		earlier := p.op("bi", "tensor.extract_slice %s[0, 0] [3, 12] [1, 1] : %s to TYPE", x.name, x.typ)
		return p.sum("bi->b", p.each("bi,bi->bi", "arith.subf %x0, %x1", later, earlier))
	}},
	{"box", "a window", "i32", false, func(p *program) value {
		return p.each("k,b[i+k]->bi", "arith.addi %acc, %x1", p.arg("k"), p.sized(3, 17))
	}},
	{"float_box", "a padded window", "f32", false, func(p *program) value {
		x := p.arg("bi")
		padded := p.op("", "tensor.pad %s low[0, 5] high[0, 0] {\n^bb0(%%r: index, %%c: index):\n%%o = arith.constant 0.0 : %s\ntensor.yield %%o : %[2]s\n} : %s to %s", x.name, p.elem, x.typ, p.typeOf(3, 17))
		return p.each("k,b[i+k]->bi", "arith.addf %acc, %x1", p.arg("k"), value{padded.name, p.typeOf(3, 17)})
	}},
	{"kronecker", "a stored product", "f32", false, func(p *program) value {
		return p.dot("kl,ijkl->ij", p.arg("kl"), p.each("ik,jl->ijkl", "arith.mulf %x0, %x1", p.arg("ik"), p.arg("jl")))
	}},
	{"trace", "of a matmul", "f32", false, func(p *program) value { return p.sum("ii->", p.matmul("ij", p.arg("ik"), p.arg("kj"))) }},
	{"gram", "a matmul", "f32", false, func(p *program) value {
		a := p.arg("ki")
		g := p.matmul("ij", p.transposed("ik", a), a)
		return p.dot("ij,ij->", g, g)
	}},
	{"gram", "a broadcast product", "f32", false, func(p *program) value {
		a := p.arg("bik")
		g := p.sum("bijk->bij", p.each("bjk,bik->bijk", "arith.mulf %x0, %x1", a, a))
		return p.sum("bij->b", p.each("bij->bij", "arith.mulf %x0, %x0", g))
	}},
	{"logs", "a condition on the data", "f32", true, func(p *program) value {
		x := p.arg("bi")
		return p.each("bi,bj->b", "%p = arith.mulf %x0, %x1; %q = math.log %p; arith.addf %acc, %q", x, x)
	}},
	{"one_log", "a product", "f32", true, func(p *program) value { return p.each("bi->b", "%q = math.log %x0; arith.addf %acc, %q", p.arg("bi")) }},
	{"norms", "a map on top", "f32", false, func(p *program) value {
		outer := p.each("bi,k->bik", "arith.mulf %x0, %x1", p.arg("bi"), p.arg("k"))
		return p.each("b->b", "math.sqrt %x0", p.dot("bik,bik->b", outer, outer))
	}},
	{"inner_product", "a matmul", "i8", false, func(p *program) value { return p.matmul("il", p.arg("ik"), p.arg("kl")) }},
	{"strassen", "a matmul", "i32", false, func(p *program) value { return p.matmul("ij", p.arg("ik"), p.arg("kj")) }},
	{"rows_first", "a box filter", "f32", true, func(p *program) value {
		return p.each("kl,b[i+k j+l]->bij", "arith.addf %acc, %x1", p.arg("kl"), p.sized(3, 17, 16))
	}},
	{"interactions", "loops from the diagonal", "f32", false, triangular("0 to 11", "affine_map<(i) -> (i + 1)>(%i) to 12")},
	{"interactions", "loops to the diagonal", "f32", false, triangular("1 to 12", "0 to affine_map<(i) -> (i)>(%i)")},
	{"apart", "a difference", "f32", false, func(p *program) value {
		return p.each("bi,bi->b", "%d = arith.subf %x0, %x1; arith.addf %acc, %d", p.arg("bi"), p.arg("bi"))
	}},
	{"karatsuba", "a convolution", "i32", false, func(p *program) value { return p.dot("lkt,bk[i+t]->bli", p.arg("lkt"), p.sized(3, 6, 13)) }},
}
