package realize_test

// Random scans, each in several spellings. A scale lengthens the axis, and changes nothing else.

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// An operand is a tensor whose dimensions are named by letters.
type operand struct{ name, dims string }

// A text is a function under construction, all of whose tensors have one element type.
type text struct {
	elem        string
	sizes       map[rune]int
	args, lines []string
}

func (p *text) shape(dims string) (shape string) {
	for _, d := range dims {
		shape += fmt.Sprint(p.sizes[d], "x")
	}
	return shape + p.elem
}

func (p *text) arg(name, dims string) operand {
	p.args = append(p.args, fmt.Sprintf("%%%s: tensor<%s>", name, p.shape(dims)))
	return operand{"%" + name, dims}
}

// add appends lines, in which T is the element type, # the letter of its arithmetic, and @ a new name, which it returns.
func (p *text) add(format string, args ...any) string {
	name := fmt.Sprintf("%%n%d", len(p.lines))
	p.lines = append(p.lines, strings.NewReplacer("@", name, " T", " "+p.elem, "#", p.elem[:1], ";", "\n").Replace(fmt.Sprintf(format, args...)))
	return name
}

// generic adds an op whose body makes %out of %acc, %a0, %a1, … and the loops' letters. A dimension W is indexed by i + u.
func (p *text) generic(dims, over, start, body string, ins ...operand) operand {
	letters := func(dims string) string {
		return strings.ReplaceAll(strings.Join(strings.Split(dims, ""), ", "), "W", "i + u")
	}
	var maps, names, types, params, indices []string
	for i, in := range ins {
		names, types, params = append(names, in.name), append(types, "tensor<"+p.shape(in.dims)+">"), append(params, fmt.Sprintf("%%a%d: T, ", i))
	}
	for _, in := range append(ins, operand{dims: dims}) {
		maps = append(maps, fmt.Sprintf("affine_map<(%s) -> (%s)>", letters(dims+over), letters(in.dims)))
	}
	for i, d := range dims + over {
		indices = append(indices, fmt.Sprintf("%%%c = linalg.index %d : index;", d, i))
	}
	kinds := strings.TrimSuffix(strings.Repeat(`"parallel",`, len(dims))+strings.Repeat(`"reduction",`, len(over)), ",")
	inputs := ""
	if ins != nil {
		inputs = fmt.Sprintf("ins(%s : %s)", strings.Join(names, ", "), strings.Join(types, ", "))
	}
	return operand{p.add(`@s = arith.constant dense<%s> : tensor<%s>;@ = linalg.generic {indexing_maps = [%s], iterator_types = [%s]} %s outs(@s : tensor<%[2]s>) {;^bb0(%[6]s%%acc: T):;%s%s;linalg.yield %%out : T;} -> tensor<%[2]s>`,
		start, p.shape(dims), strings.Join(maps, ", "), kinds, inputs, strings.Join(params, ""), strings.Join(indices, ""), body), dims}
}

// loops adds statements that store to a buffer %y, which starts as a copy of an operand, and returns what they leave there.
func (p *text) loops(start operand, body string) operand {
	shape := p.shape(start.dims)
	return operand{p.add(`%%y = memref.alloc() : memref<%s>;linalg.copy ins(%s : tensor<%[1]s>) outs(%%y : memref<%[1]s>);%[3]s;@ = bufferization.to_tensor %%y : memref<%[1]s> to tensor<%[1]s>`,
		shape, start.name, strings.ReplaceAll(body, "MEMREF", "memref<"+shape+">")), start.dims}
}

func (p *text) result(y operand) string {
	return fmt.Sprintf("func.func @main(%s) -> tensor<%s> {\n%s\nreturn %s : tensor<%[2]s>\n}", strings.Join(p.args, ", "), p.shape(y.dims), strings.Join(p.lines, "\n"), y.name)
}

// literal returns a whole number as a constant of a type.
func literal(elem string, n int) string {
	if elem[0] == 'f' {
		return fmt.Sprint(n, ".0")
	}
	return fmt.Sprint(n)
}

func lowest(elem string) string {
	return map[string]string{"f32": "0xFF800000", "f64": "0xFFF0000000000000", "i32": "-2147483648"}[elem]
}

// between is a body's lines that make %live of lo <= j - i <= hi.
func between(lo, hi int) string {
	return fmt.Sprintf(`%%gap = arith.subi %%j, %%i : index;%%lo = arith.constant %d : index;%%hi = arith.constant %d : index
%%early = arith.cmpi slt, %%gap, %%lo : index;%%late = arith.cmpi sgt, %%gap, %%hi : index;%%dead = arith.ori %%early, %%late : i1
%%true = arith.constant true;%%live = arith.xori %%dead, %%true : i1;`, lo, hi)
}

// asNumber is a body's lines that make a number %out of %live.
func asNumber(elem string) string {
	if elem[0] == 'f' {
		return "%out = arith.uitofp %live : i1 to T"
	}
	return "%out = arith.extui %live : i1 to T"
}

// movingFolds returns the spellings of a fold over a prefix, a suffix or a window.
func movingFolds(r *rand.Rand, scale int) (spellings []string) {
	elem, n, dims := pick(r, "f32", "f32", "f64", "i32"), pick(r, 70+r.IntN(60), 449+r.IntN(40)), pick(r, "bi", "bi", "ib")
	rows, op, identity := pick(r, 1, 2, 3), "arith.add#", literal(elem, 0)
	if n < 200 {
		rows = pick(r, 5, 19)
	}
	n *= scale
	if r.IntN(3) == 0 {
		op, identity = map[byte]string{'f': "arith.maximumf", 'i': "arith.maxsi"}[elem[0]], lowest(elem)
	}
	shift := pick(r, 0, 0, -1, 3)
	ends := pick(r, [2]int{-n, shift}, [2]int{-n, shift}, [2]int{-shift, n}, [2]int{(-30 - r.IntN(9)) * scale, shift})
	lo, hi, along := ends[0], ends[1], strings.ReplaceAll(dims, "i", "j")
	term, start := pick(r, "%term = arith.mul# %a0, %a0 : T;", "%term = arith.add# %a0, %a0 : T;"), pick(r, identity, literal(elem, 2))
	spell := func(write func(p *text, x operand) operand) {
		p := &text{elem: elem, sizes: map[rune]int{'b': rows, 'i': n, 'j': n, 'u': hi - lo + 1, 'W': n + hi - lo}}
		p.add("%%none = arith.constant %s : T", identity)
		spellings = append(spellings, p.result(write(p, p.arg("x", along))))
	}
	terms := func(p *text, x operand) operand {
		return p.generic(along, "", identity, strings.ReplaceAll(term, "%term", "%out"), x)
	}
	spell(func(p *text, x operand) operand {
		return p.generic(dims, "j", start, between(lo, hi)+term+"%new = "+op+" %acc, %term : T;%out = arith.select %live, %new, %acc : T", x)
	})
	spell(func(p *text, x operand) operand {
		if op != "arith.add#" {
			masked := p.generic("bij", "", identity, between(lo, hi)+"%out = arith.select %live, %a0, %none : T", terms(p, x))
			return p.generic(dims, "j", start, "%out = "+op+" %acc, %a0 : T", masked)
		}
		ones := p.generic("ij", "", identity, between(lo, hi)+asNumber(elem))
		return p.generic(dims, "j", start, "%term = arith.mul# %a0, %a1 : T;%out = arith.add# %acc, %term : T", ones, terms(p, x))
	})
	if lo <= 0 && hi >= 0 {
		spell(func(p *text, x operand) operand {
			wide, pad := strings.ReplaceAll(dims, "i", "W"), func(n int) string {
				return strings.NewReplacer("b", "0", "i", fmt.Sprint(n)).Replace(dims[:1] + ", " + dims[1:])
			}
			padded := p.add("@ = tensor.pad %s low[%s] high[%s] {;^bb0(%%p: index, %%q: index):;tensor.yield %%none : T;} : tensor<%s> to tensor<%s>",
				terms(p, x).name, pad(-lo), pad(hi), p.shape(along), p.shape(wide))
			window := p.add("@ = tensor.empty() : tensor<%s>", p.shape("u"))
			return p.generic(dims, "u", start, "%out = "+op+" %acc, %a0 : T", operand{padded, wide}, operand{window, "u"})
		})
	}
	spell(func(p *text, x operand) operand {
		at := "%" + dims[:1] + ", %" + dims[1:]
		return p.loops(p.generic(dims, "", start, "%out = arith.constant "+start+" : T"), fmt.Sprintf(`affine.for %%b = 0 to %d {;affine.for %%i = 0 to %d {
affine.for %%j = max affine_map<(i) -> (0, i + %d)>(%%i) to min affine_map<(i) -> (%[2]d, i + %[4]d)>(%%i) {
%%a0 = tensor.extract %%x[%s] : tensor<%s>;%s%%acc = affine.load %%y[%s] : MEMREF;%%out = %s %%acc, %%term : T;affine.store %%out, %%y[%[8]s] : MEMREF;};};}`,
			rows, n, lo, hi+1, strings.ReplaceAll(at, "i", "j"), p.shape(x.dims), term, at, op))
	})
	return spellings
}

// causalProducts returns the spellings of a masked product of three operands, with some decay or none.
func causalProducts(r *rand.Rand, scale int) (spellings []string) {
	elem, n := pick(r, "f32", "f32", "f32", "f64", "i32"), scale*pick(r, 64, 96, 67+r.IntN(40))
	extra := pick(r, 0, 0, 21, -5)
	ends := pick(r, [2]int{-2 * n, extra}, [2]int{-2 * n, extra - 1}, [2]int{0, 2 * n})
	sizes := map[rune]int{'b': pick(r, 1, 2), 'i': n, 'j': n + extra, 'e': pick(r, 2, 5, 17), 'd': pick(r, 1, 3, 16)}
	mask, zero := between(ends[0], ends[1]), literal(elem, 0)
	distance := "%far = arith.subi %i, %j : index;%whole = arith.index_cast %far : index to i32;%real = arith.sitofp %whole : i32 to T;"
	rate := map[bool]string{true: "-0.03", false: "0.03"}[ends[0] < 0]
	exponent, function := "", "%decay = math.exp %power : T;"
	switch kind := r.IntN(5); {
	case elem == "i32" || kind == 0:
		exponent, function = "%power = arith.constant "+zero+" : T;", "%decay = arith.constant "+literal(elem, 1)+" : T;"
	case kind == 1:
		exponent = distance + "%rate = arith.constant " + rate + " : T;%power = arith.mulf %real, %rate : T;"
	case kind == 2:
		exponent, function = strings.ReplaceAll(distance, "%real", "%power"), "%base = arith.constant 0.97 : T;%decay = math.powf %base, %power : T;"
	default:
		exponent = "%power = arith.subf %a0, %a1 : T;"
	}
	spell := func(write func(p *text, q, k, v, from, to operand) operand) {
		p := &text{elem: elem, sizes: sizes}
		p.add("%%zero = arith.constant %s : T;%%none = arith.constant %s : T", zero, lowest(elem))
		spellings = append(spellings, p.result(write(p, p.arg("q", "bie"), p.arg("k", "bje"), p.arg("v", "bjd"), p.arg("logi", "bi"), p.arg("logj", "bj"))))
	}
	const dot = "%term = arith.mul# %a0, %a1 : T;%out = arith.add# %acc, %term : T"
	spell(func(p *text, q, k, v, from, to operand) operand {
		body := mask + exponent + function + "%weight = arith.mul# %a2, %decay : T;%out = arith.select %live, %weight, %zero : T"
		if strings.Contains(function, "exp") {
			body = mask + strings.ReplaceAll(exponent, "%power", "%open") + "%power = arith.select %live, %open, %none : T;" + function + "%out = arith.mul# %a2, %decay : T"
		}
		return p.generic("bid", "j", zero, dot, p.generic("bij", "", zero, body, from, to, p.generic("bij", "e", zero, dot, q, k)), v)
	})
	spell(func(p *text, q, k, v, from, to operand) operand {
		ones, decays := p.generic("ij", "", zero, mask+asNumber(elem)), p.generic("bij", "", zero, exponent+strings.ReplaceAll(function, "%decay", "%out"), from, to)
		weights := p.generic("bij", "", zero, "%m = arith.mul# %a0, %a1 : T;%out = arith.mul# %a2, %m : T", ones, decays, p.generic("bij", "e", zero, dot, k, q))
		return p.generic("bdi", "j", zero, dot, v, weights)
	})
	spell(func(p *text, q, k, v, from, to operand) operand {
		decays := p.generic("bij", "", zero, mask+exponent+function+"%out = arith.select %live, %decay, %zero : T", from, to)
		return p.generic("bid", "j", zero, dot, v, p.generic("bij", "e", zero, "%qk = arith.mul# %a1, %a2 : T;"+strings.ReplaceAll(dot, "%a1", "%qk"), decays, q, k))
	})
	spell(func(p *text, q, k, v, from, to operand) operand {
		return p.generic("bid", "je", literal(elem, 1), mask+exponent+function+`%qk = arith.mul# %a2, %a3 : T;%w = arith.mul# %qk, %decay : T
%term = arith.mul# %w, %a4 : T;%new = arith.add# %acc, %term : T;%out = arith.select %live, %new, %acc : T`, from, to, q, k, v)
	})
	return spellings
}

// runningLoops returns the spellings of a loop whose steps compose. Each makes %next of %last, %x0 and %gate0.
func runningLoops(r *rand.Rand, scale int) (spellings []string) {
	elem, n, dims := pick(r, "f32", "f32", "f64", "i32"), scale*(450+r.IntN(1500)), pick(r, "bi", "bi", "ib")
	steps := []string{
		"%next = arith.add# %last, %x0 : T",
		"%kept = arith.mul# %last, %gate0 : T;%next = arith.add# %kept, %x0 : T",
		"%gap = arith.sub# %x0, %last : T;%part = arith.mul# %gate0, %gap : T;%next = arith.add# %last, %part : T",
	}
	if elem != "i32" {
		steps = append(steps, "%next = arith.mulf %last, %gate0 : T", "%next = arith.maximumf %last, %x0 : T",
			"%edge = arith.constant 0.51 : T;%again = arith.cmpf olt, %gate0, %edge : T;%sum = arith.addf %last, %x0 : T;%next = arith.select %again, %x0, %sum : T")
	}
	rows, step, sign := pick(r, 1, 3, 18), pick(r, steps...), pick(r, 1, 1, -1)
	at := func(i string) string { return strings.Replace("%"+dims[:1]+", %"+dims[1:], "%i", i, 1) }
	spell := func(first int, before, inner, after string) {
		p := &text{elem: elem, sizes: map[rune]int{'b': rows, 'i': n}}
		x, _ := p.arg("x", dims), p.arg("gate", dims)
		p.add("%%start = arith.constant %s : T", literal(elem, 1))
		spellings = append(spellings, p.result(p.loops(x, fmt.Sprintf(`affine.for %%b = 0 to %d {;%s affine.for %%t = %d to %d %s
%%i = affine.apply affine_map<(t) -> (t * %d + %d)>(%%t);%%x0 = tensor.extract %%x[%s] : tensor<%s>;%%gate0 = tensor.extract %%gate[%[8]s] : tensor<%[9]s>;%s;};}`,
			rows, before, first, n, inner, sign, (n-1)*(1-sign)/2, at("%i"), p.shape(dims), strings.ReplaceAll(after, "STEP", step)))))
	}
	carried := "iter_args(%last = %start) -> T {"
	spell(0, "%end =", carried, "STEP;affine.store %next, %y["+at("%i")+"] : MEMREF;affine.yield %next : T")
	spell(0, "%end =", carried, "%twice = arith.add# %last, %last : T;affine.store %twice, %y["+at("%i")+"] : MEMREF;STEP;affine.yield %next : T")
	spell(1, "", "{", "%last = affine.load %y["+at(fmt.Sprint("%i + ", -sign))+"] : MEMREF;STEP;affine.store %next, %y["+at("%i")+"] : MEMREF")
	return spellings
}
