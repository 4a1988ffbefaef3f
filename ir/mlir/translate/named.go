package translate

import (
	"math"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// A namedOp is a Linalg op that folds its inputs into one output.
//
// Its notation lists the loops, outermost first, and then the index of each
// operand, with a letter for each loop. A dot is a scalar. Z, Y and X are the
// windows stride*z + dilation*d, stride*y + dilation*h and stride*x + dilation*w.
type namedOp struct {
	notation string
	// fold is the function that adds the first input to the output. Without
	// one, the output gains the product of the first two inputs, each less its
	// zero point if those follow.
	fold string
}

var namedOps = map[string]namedOp{
	"dot":                      {notation: "k: k k ."},
	"matvec":                   {notation: "mk: mk k m"},
	"vecmat":                   {notation: "nk: k kn n"},
	"matmul":                   {notation: "mnk: mk kn mn"},
	"matmul_unsigned":          {notation: "mnk: mk kn mn"},
	"matmul_transpose_a":       {notation: "mnk: km kn mn"},
	"matmul_transpose_b":       {notation: "mnk: mk nk mn"},
	"quantized_matmul":         {notation: "mnk: mk kn . . mn"},
	"mmt4d":                    {notation: "mnkijl: mkil nkjl mnij"},
	"batch_matvec":             {notation: "bmk: bmk bk bm"},
	"batch_vecmat":             {notation: "bnk: bk bkn bn"},
	"batch_matmul":             {notation: "bmnk: bmk bkn bmn"},
	"batch_matmul_transpose_a": {notation: "bmnk: bkm bkn bmn"},
	"batch_matmul_transpose_b": {notation: "bmnk: bmk bnk bmn"},
	"batch_reduce_matmul":      {notation: "bmnk: bmk bkn mn"},
	"quantized_batch_matmul":   {notation: "bmnk: bmk bkn . . bmn"},
	"batch_mmt4d":              {notation: "bmnkijl: bmkil bnkjl bmnij"},

	"conv_1d":               {notation: "xw: X w x"},
	"conv_2d":               {notation: "yxhw: YX hw yx"},
	"conv_3d":               {notation: "zyxdhw: ZYX dhw zyx"},
	"conv_1d_nwc_wcf":       {notation: "nxfwc: nXc wcf nxf"},
	"conv_1d_ncw_fcw":       {notation: "nfxcw: ncX fcw nfx"},
	"conv_2d_nhwc_hwcf":     {notation: "nyxfhwc: nYXc hwcf nyxf"},
	"conv_2d_nhwc_hwcf_q":   {notation: "nyxfhwc: nYXc hwcf . . nyxf"},
	"conv_2d_nhwc_fhwc":     {notation: "nyxfhwc: nYXc fhwc nyxf"},
	"conv_2d_nhwc_fhwc_q":   {notation: "nyxfhwc: nYXc fhwc . . nyxf"},
	"conv_2d_nchw_fchw":     {notation: "nfyxchw: ncYX fchw nfyx"},
	"conv_2d_nchw_fchw_q":   {notation: "nfyxchw: ncYX fchw . . nfyx"},
	"conv_2d_ngchw_fgchw":   {notation: "ngfyxchw: ngcYX fgchw ngfyx"},
	"conv_2d_ngchw_gfchw":   {notation: "ngfyxchw: ngcYX gfchw ngfyx"},
	"conv_2d_ngchw_gfchw_q": {notation: "ngfyxchw: ngcYX gfchw . . ngfyx"},
	"conv_2d_nhwgc_gfhwc":   {notation: "nyxgfhwc: nYXgc gfhwc nyxgf"},
	"conv_2d_nhwgc_gfhwc_q": {notation: "nyxgfhwc: nYXgc gfhwc . . nyxgf"},
	"conv_3d_ndhwc_dhwcf":   {notation: "nzyxfdhwc: nZYXc dhwcf nzyxf"},
	"conv_3d_ndhwc_dhwcf_q": {notation: "nzyxfdhwc: nZYXc dhwcf . . nzyxf"},
	"conv_3d_ncdhw_fcdhw":   {notation: "nfzyxcdhw: ncZYX fcdhw nfzyx"},

	"depthwise_conv_1d_nwc_wc":      {notation: "nxcw: nXc wc nxc"},
	"depthwise_conv_1d_ncw_cw":      {notation: "nxcw: ncX cw ncx"},
	"depthwise_conv_1d_nwc_wcm":     {notation: "nxcmw: nXc wcm nxcm"},
	"depthwise_conv_2d_nhwc_hwc":    {notation: "nyxchw: nYXc hwc nyxc"},
	"depthwise_conv_2d_nhwc_hwc_q":  {notation: "nyxchw: nYXc hwc . . nyxc"},
	"depthwise_conv_2d_nchw_chw":    {notation: "nyxchw: ncYX chw ncyx"},
	"depthwise_conv_2d_nhwc_hwcm":   {notation: "nyxcmhw: nYXc hwcm nyxcm"},
	"depthwise_conv_2d_nhwc_hwcm_q": {notation: "nyxcmhw: nYXc hwcm . . nyxcm"},
	"depthwise_conv_3d_ndhwc_dhwc":  {notation: "nzyxdhwc: nZYXc dhwc nzyxc"},
	"depthwise_conv_3d_ncdhw_cdhw":  {notation: "nzyxdhwc: ncZYX cdhw nczyx"},
	"depthwise_conv_3d_ndhwc_dhwcm": {notation: "nzyxmdhwc: nZYXc dhwcm nzyxcm"},

	"pooling_nwc_sum":           {"nxcw: nXc w nxc", "add"},
	"pooling_nwc_max":           {"nxcw: nXc w nxc", "max"},
	"pooling_nwc_min":           {"nxcw: nXc w nxc", "min"},
	"pooling_nwc_max_unsigned":  {"nxcw: nXc w nxc", "max_unsigned"},
	"pooling_nwc_min_unsigned":  {"nxcw: nXc w nxc", "min_unsigned"},
	"pooling_ncw_sum":           {"ncxw: ncX w ncx", "add"},
	"pooling_ncw_max":           {"ncxw: ncX w ncx", "max"},
	"pooling_nhwc_sum":          {"nyxchw: nYXc hw nyxc", "add"},
	"pooling_nhwc_max":          {"nyxchw: nYXc hw nyxc", "max"},
	"pooling_nhwc_min":          {"nyxchw: nYXc hw nyxc", "min"},
	"pooling_nhwc_max_unsigned": {"nyxchw: nYXc hw nyxc", "max_unsigned"},
	"pooling_nhwc_min_unsigned": {"nyxchw: nYXc hw nyxc", "min_unsigned"},
	"pooling_nchw_sum":          {"ncyxhw: ncYX hw ncyx", "add"},
	"pooling_nchw_max":          {"ncyxhw: ncYX hw ncyx", "max"},
	"pooling_ndhwc_sum":         {"nzyxcdhw: nZYXc dhw nzyxc", "add"},
	"pooling_ndhwc_max":         {"nzyxcdhw: nZYXc dhw nzyxc", "max"},
	"pooling_ndhwc_min":         {"nzyxcdhw: nZYXc dhw nzyxc", "min"},
}

// windows gives the position and the tap of each window.
var windows = map[rune]string{'Z': "zd", 'Y': "yh", 'X': "xw"}

// A function is what an elementwise op computes on each kind of element.
// A zero op is one that the kind does not have.
type function struct{ float, integer, boolean ir.Op }

// functions go by the names of the elementwise ops, and of the cases of their attributes.
var functions = map[string]function{
	"abs": {float: ir.OpAbs}, "ceil": {float: ir.OpCeil}, "erf": {float: ir.OpErf}, "exp": {float: ir.OpExp},
	"floor": {float: ir.OpFloor}, "log": {float: ir.OpLog}, "negf": {float: ir.OpNeg}, "round": {float: ir.OpRound},
	"rsqrt": {float: ir.OpRsqrt}, "sqrt": {float: ir.OpSqrt}, "tanh": {float: ir.OpTanh}, "powf": {float: ir.OpPow},

	"add":          {ir.OpAdd, ir.OpAdd, ir.OpOr},
	"sub":          {ir.OpSub, ir.OpSub, 0},
	"mul":          {ir.OpMul, ir.OpMul, ir.OpAnd},
	"div":          {ir.OpDiv, ir.OpDiv, 0},
	"div_unsigned": {0, ir.OpDivU, 0},
	"max":          {ir.OpMax, ir.OpMax, ir.OpMax},
	"max_signed":   {ir.OpMax, ir.OpMax, ir.OpMax},
	"max_unsigned": {ir.OpMax, ir.OpMaxU, ir.OpMaxU},
	"min":          {ir.OpMin, ir.OpMin, ir.OpMin},
	"min_signed":   {ir.OpMin, ir.OpMin, ir.OpMin},
	"min_unsigned": {ir.OpMin, ir.OpMinU, ir.OpMinU},
	"select":       {ir.OpSelect, ir.OpSelect, ir.OpSelect},

	// These two lack an operand, which decoder.function supplies.
	"square":     {float: ir.OpMul},
	"reciprocal": {float: ir.OpDiv},
}

// function applies one of the functions by name.
func (o decoder) function(name string, args ...*ir.Expr) *ir.Expr {
	f, ok := functions[name]
	if !ok || len(args) == 0 {
		o.fail("there is no function %q of %d operands", name, len(args))
	}
	t := args[len(args)-1].Type
	switch name {
	case "square":
		args = append(args, args[0])
	case "reciprocal":
		args = append([]*ir.Expr{ir.Number(t, 1)}, args...)
	}
	op := f.integer
	if t.IsFloat() {
		op = f.float
	} else if t == ir.I1 {
		op = f.boolean
	}
	if op == 0 {
		o.fail("%s does not apply to %s", name, t)
	}
	o.checkSignature("btt"[3-op.Arity():], args)
	return ir.Apply(op, args...)
}

// Any op may carry any attribute, but these two mean something only on the ops that define them.
// MLIR 22 defines a cast on batch_reduce_matmul too, and builds its body without it.
var (
	withCast = strings.Fields(`linalg.copy linalg.contract linalg.matmul linalg.batch_matmul
		linalg.matmul_transpose_a linalg.matmul_transpose_b linalg.elemwise_unary linalg.elemwise_binary`)
	withMaps = strings.Fields("linalg.elementwise linalg.matmul linalg.batch_matmul linalg.batch_reduce_matmul")
)

// mapsAttribute returns the attribute that would replace a named op's own maps.
// Upstream keeps those of the ops that take none in a cache, which it prints and believes.
func (o decoder) mapsAttribute() string {
	if slices.Contains(withMaps, o.Name) {
		return indexingMaps
	}
	return "linalg.memoized_indexing_maps"
}

func (o decoder) castsUnsigned() bool {
	return slices.Contains(withCast, o.Name) && o.Attrs.Word("cast") == "cast_unsigned" || strings.HasSuffix(o.Name, "_unsigned")
}

// promote returns the inputs among elements in the type of the last, the output.
func (o decoder) promote(elements []*ir.Expr) []*ir.Expr {
	op, last := ir.OpConvert, len(elements)-1
	if o.castsUnsigned() {
		op = ir.OpConvertU
	}
	return each(elements[:last], func(e *ir.Expr) *ir.Expr { return build.Convert(op, elements[last].Type, e) })
}

// accumulate is the payload of a contraction.
func (o decoder) accumulate(elements []*ir.Expr) *ir.Expr {
	x := o.promote(elements)
	if len(x) == 4 {
		x[0], x[1] = o.function("sub", x[0], x[2]), o.function("sub", x[1], x[3])
	}
	return o.function("add", elements[len(x)], o.function("mul", x[0], x[1]))
}

// linalgNamed translates an op by its name alone.
func linalgNamed(tr *translator) []value {
	name := strings.TrimPrefix(tr.op.Name, "linalg.")
	var n *structured
	if row, ok := namedOps[name]; ok {
		n = readNamed(tr, row)
	} else if name == "fill" || name == "copy" {
		n = readWithInputs(tr, 1).over(tr.operand(1)).broadcastScalars()
		n.payload = func(elements []*ir.Expr) *ir.Expr { return tr.op.promote(elements)[0] }
	} else if _, ok := functions[name]; ok {
		n = readStructured(tr, 1)
		n.over(n.outs[0]).broadcastScalars()
		n.payload = func(elements []*ir.Expr) *ir.Expr { return tr.op.function(name, elements[:len(n.ins):len(n.ins)]...) }
	} else {
		panic(tr.op.unsupported())
	}
	return emitStructured(tr, n)
}

// broadcastScalars lets inputs of rank 0 stand for every element.
func (n *structured) broadcastScalars() *structured {
	for i, in := range n.ins {
		if len(shapeOf(in)) == 0 {
			n.maps[i] = nil
		}
	}
	return n
}

func readNamed(tr *translator, row namedOp) *structured {
	loops, rest, _ := strings.Cut(row.notation, ":")
	operands := strings.Fields(rest)
	n := readWithInputs(tr, len(operands)-1)
	n.loops, n.payload = len(loops), tr.op.accumulate
	if row.fold != "" {
		n.payload = func(elements []*ir.Expr) *ir.Expr {
			return tr.op.function(row.fold, elements[2], tr.op.promote(elements)[0])
		}
	}
	if name := tr.op.mapsAttribute(); tr.op.Attrs.Get(name) != nil {
		tr.op.readMaps(n, name)
		return n
	}
	loop := func(letter byte) ir.Affine { return ir.Var(strings.IndexByte(loops, letter)) }
	spatial := strings.Map(func(r rune) rune {
		if windows[r] == "" {
			return -1
		}
		return r
	}, operands[0])
	strides, dilations := tr.op.steps("strides", len(spatial)), tr.op.steps("dilations", len(spatial))
	for _, letters := range operands {
		var index []ir.Affine
		for _, letter := range strings.Trim(letters, ".") {
			if i := strings.IndexRune(spatial, letter); i >= 0 {
				index = append(index, loop(windows[letter][0]).Times(strides[i]).Add(loop(windows[letter][1]).Times(dilations[i])))
			} else {
				index = append(index, loop(byte(letter)))
			}
		}
		n.maps = append(n.maps, index)
	}
	return n
}

// steps returns the strides or dilations of n windows, which are 1 unless given.
func (o decoder) steps(name string, n int) []int {
	// The three convolutions without a layout in their name take neither.
	if o.Attrs.Get(name) == nil || n == 0 || strings.Count(o.Name, "_") == 1 {
		return []int{1, 1, 1}
	}
	steps := o.ints(name)
	if len(steps) != n || !all(steps, func(step int) bool { return 0 <= step && step <= math.MaxInt32 }) {
		o.fail("%s must be %d small numbers that are not negative, but is %v", name, n, steps)
	}
	return steps
}

func linalgContract(tr *translator) []value {
	n := readWithInputs(tr, 2)
	tr.op.readMaps(n, indexingMaps)
	n.payload = tr.op.accumulate
	return emitStructured(tr, n)
}

// linalgElementwise translates linalg.elementwise, and the elemwise ops that it
// replaced, which cast their inputs and have a default function.
func linalgElementwise(tr *translator) []value {
	n := readStructured(tr, 1)
	n.over(n.outs[0]).broadcastScalars()
	if name := tr.op.mapsAttribute(); tr.op.Attrs.Get(name) != nil {
		tr.op.readMaps(n, name)
	}
	n.payload = func(elements []*ir.Expr) *ir.Expr {
		if tr.op.Name == "linalg.elementwise" {
			return tr.op.function(tr.op.Attrs.Word("kind"), elements[:len(n.ins):len(n.ins)]...)
		}
		name := tr.op.Attrs.Word("fun")
		if name == "" {
			name = map[string]string{"linalg.elemwise_unary": "exp", "linalg.elemwise_binary": "add"}[tr.op.Name]
		}
		return tr.op.function(name, tr.op.promote(elements)...)
	}
	return emitStructured(tr, n)
}

// fillRandom translates fill_rng_2d: two steps of a linear congruential
// generator on the seed and the position, scaled to lie between two bounds.
func fillRandom(tr *translator) []value {
	n := readWithInputs(tr, 3)
	n.loops, n.maps = 2, [][]ir.Affine{nil, nil, nil, ir.Vars(2)}
	n.payload = func(x []*ir.Expr) *ir.Expr {
		lo, hi, state := tr.scalar(0, ir.F64), tr.scalar(1, ir.F64), tr.scalar(2, ir.I32)
		for id := range n.loops {
			state = ir.Apply(ir.OpAdd, ir.Cast(ir.OpConvert, ir.I32, ir.IndexValue(ir.Var(id))), state)
			state = ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, state, ir.Const(ir.I32, 1103515245)), ir.Const(ir.I32, 12345))
		}
		scale := ir.Apply(ir.OpMul, ir.Apply(ir.OpSub, hi, lo), ir.Number(ir.F64, 2.3283064e-10))
		offset := ir.Apply(ir.OpAdd, ir.Number(ir.F64, math.MaxInt32), ir.Cast(ir.OpConvert, ir.F64, state))
		return ir.Cast(ir.OpConvert, x[3].Type, ir.Apply(ir.OpAdd, ir.Apply(ir.OpMul, offset, scale), lo))
	}
	return emitStructured(tr, n)
}

// linalgSoftmax adds the four stages into which upstream decomposes the op.
func linalgSoftmax(tr *translator) []value {
	n := readWithInputs(tr, 1)
	t, shape := describe(tr.array(0))
	if tr.graph.SameShape(shape, shapeOf(n.outs[0])); !t.IsFloat() {
		tr.fail("its elements must be floats")
	}
	name, axis := tr.resultName(0), tr.op.dimension("dimension", len(shape))
	row := without(len(shape), []int{axis})
	fold := func(suffix string, op ir.Op, init float64, term *ir.Expr) *ir.Expr {
		out := tr.graph.NewTensor(name+suffix, t, ir.SubstAll(row, shape))
		output := ir.Output{Tensor: out, Index: row, Value: ir.Apply(op, term, ir.Acc(t, 0)), Init: ir.Number(t, init)}
		tr.graph.Emit(&ir.Stage{Loops: ir.Box(shape...), Outputs: []ir.Output{output}})
		return ir.Read(out, row...)
	}
	x := readAll(n.ins[0])
	largest := fold(".max", ir.OpMaxNum, math.NaN(), x)
	power := readAll(tr.graph.Define(name+".exp", shape, ir.Apply(ir.OpExp, ir.Apply(ir.OpSub, x, largest))))
	sum := fold(".sum", ir.OpAdd, 0, power)
	return tr.deliver(n.outs[0], ir.Apply(ir.OpDiv, power, sum))
}
