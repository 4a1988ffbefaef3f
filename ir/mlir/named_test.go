package mlir_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// namedOps gives each named op of MLIR 22 with its attributes and its operands'
// shapes. Upstream verifies them, so they owe nothing to the reader's table.
const namedOps = `
dot: 5 5 .
matvec: 2x3 3 2
vecmat: 3 3x4 4
matmul: 2x3 3x4 2x4
matmul {cast = #linalg.type_fn<cast_unsigned>}: 2x3 3x4 2x4
matmul indexing_maps = [affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]: 3 4x3 2x4
contract indexing_maps = [affine_map<(k, m, l) -> (l, m, k)>, affine_map<(k, m, l) -> (k, l)>, affine_map<(k, m, l) -> (m)>]: 2x3x4 4x2 3
quantized_matmul: 2x3 3x4 s s 2x4
mmt4d: 2x3x4x5 6x3x7x5 2x6x4x7
batch_matvec: 5x2x3 5x3 5x2
batch_vecmat: 5x3 5x3x4 5x4
batch_matmul: 5x2x3 5x3x4 5x2x4
batch_reduce_matmul: 5x2x3 5x3x4 2x4
quantized_batch_matmul: 5x2x3 5x3x4 s s 5x2x4
batch_mmt4d: 8x2x3x4x5 8x6x3x7x5 8x2x6x4x7
conv_1d: 30 2 4
conv_2d: 30x31 2x3 4x5
conv_3d: 30x31x32 2x3x6 4x5x7
conv_1d_nwc_wcf 1: 9x30x8 2x8x10 9x4x10
conv_1d_ncw_fcw 1: 9x8x30 10x8x2 9x10x4
conv_2d_nhwc_hwcf 2: 9x30x31x8 2x3x8x10 9x4x5x10
conv_2d_nhwc_hwcf_q 2: 9x30x31x8 2x3x8x10 s s 9x4x5x10
conv_2d_nhwc_fhwc 2: 9x30x31x8 10x2x3x8 9x4x5x10
conv_2d_nhwc_fhwc_q 2: 9x30x31x8 10x2x3x8 s s 9x4x5x10
conv_2d_nchw_fchw 2: 9x8x30x31 10x8x2x3 9x10x4x5
conv_2d_nchw_fchw_q 2: 9x8x30x31 10x8x2x3 s s 9x10x4x5
conv_2d_ngchw_fgchw 2: 9x11x8x30x31 10x11x8x2x3 9x11x10x4x5
conv_2d_ngchw_gfchw 2: 9x11x8x30x31 11x10x8x2x3 9x11x10x4x5
conv_2d_ngchw_gfchw_q 2: 9x11x8x30x31 11x10x8x2x3 s s 9x11x10x4x5
conv_2d_nhwgc_gfhwc 2: 9x30x31x11x8 11x10x2x3x8 9x4x5x11x10
conv_2d_nhwgc_gfhwc_q 2: 9x30x31x11x8 11x10x2x3x8 s s 9x4x5x11x10
conv_3d_ndhwc_dhwcf 3: 9x30x31x62x8 2x3x6x8x10 9x4x5x7x10
conv_3d_ndhwc_dhwcf_q 3: 9x30x31x62x8 2x3x6x8x10 s s 9x4x5x7x10
conv_3d_ncdhw_fcdhw 3: 9x8x30x31x62 10x8x2x3x6 9x10x4x5x7
depthwise_conv_1d_nwc_wc 1: 9x30x8 2x8 9x4x8
depthwise_conv_1d_ncw_cw 1: 9x8x30 8x2 9x8x4
depthwise_conv_1d_nwc_wcm 1: 9x30x8 2x8x10 9x4x8x10
depthwise_conv_2d_nhwc_hwc 2: 9x30x31x8 2x3x8 9x4x5x8
depthwise_conv_2d_nhwc_hwc_q 2: 9x30x31x8 2x3x8 s s 9x4x5x8
depthwise_conv_2d_nchw_chw 2: 9x8x30x31 8x2x3 9x8x4x5
depthwise_conv_2d_nhwc_hwcm 2: 9x30x31x8 2x3x8x10 9x4x5x8x10
depthwise_conv_2d_nhwc_hwcm_q 2: 9x30x31x8 2x3x8x10 s s 9x4x5x8x10
depthwise_conv_3d_ndhwc_dhwc 3: 9x30x31x62x8 2x3x6x8 9x4x5x7x8
depthwise_conv_3d_ncdhw_cdhw 3: 9x8x30x31x62 8x2x3x6 9x8x4x5x7
depthwise_conv_3d_ndhwc_dhwcm 3: 9x30x31x62x8 2x3x6x8x10 9x4x5x7x8x10
pooling_nwc_sum|pooling_nwc_max|pooling_nwc_min|pooling_nwc_max_unsigned|pooling_nwc_min_unsigned 1: 9x30x8 2 9x4x8
pooling_ncw_sum|pooling_ncw_max 1: 9x8x30 2 9x8x4
pooling_nhwc_sum|pooling_nhwc_max|pooling_nhwc_min|pooling_nhwc_max_unsigned|pooling_nhwc_min_unsigned 2: 9x30x31x8 2x3 9x4x5x8
pooling_nchw_sum|pooling_nchw_max 2: 9x8x30x31 2x3 9x8x4x5
pooling_ndhwc_sum|pooling_ndhwc_max|pooling_ndhwc_min 3: 9x30x31x62x8 2x3x6 9x4x5x7x8
copy: 2x3 2x3
copy {cast = #linalg.type_fn<cast_unsigned>}: 2x3 2x3
`

var windowAttributes = map[string]string{
	"1": "{strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}",
	"2": "{strides = dense<[2, 3]> : vector<2xi64>, dilations = dense<[4, 5]> : vector<2xi64>}",
	"3": "{strides = dense<[2, 3, 4]> : tensor<3xi64>, dilations = dense<[5, 6, 7]> : tensor<3xi64>}",
}

// function returns a function that applies an op to arguments of these types, the last being its output.
func function(name, op string, types ...string) string {
	var params, names []string
	for i, t := range types {
		names, params = append(names, fmt.Sprintf("%%arg%d", i)), append(params, fmt.Sprintf("%%arg%d: %s", i, t))
	}
	last := len(types) - 1
	return fmt.Sprintf("func.func @%s(%s) -> %[6]s {\n%%0 = linalg.%[3]s ins(%s : %s) outs(%[7]s : %[6]s) -> %[6]s\nreturn %%0 : %[6]s\n}\n",
		name, strings.Join(params, ", "), op, strings.Join(names[:last], ", "), strings.Join(types[:last], ", "), types[last], names[last])
}

func typesOf(shapes, in, out string) (types []string) {
	fields := strings.Fields(shapes)
	for i, shape := range fields {
		if i == len(fields)-1 {
			in = out
		}
		types = append(types, map[bool]string{true: "i32", false: "tensor<" + strings.TrimPrefix(shape+"x", ".x") + in + ">"}[shape == "s"])
	}
	return types
}

var positionOrName = regexp.MustCompile(` *# line \d+|%[\w#.]+`)

// graphs prints the graphs of a text, which must have no skipped op, without
// positions and with the tensors numbered in order.
func graphs(t *testing.T, text string) (printed []string) {
	t.Helper()
	for _, g := range parse(t, text).Graphs() {
		for _, skipped := range g.Skipped {
			t.Errorf("@%s: %s: %s", g.Name, skipped.Source.Op, skipped.Reason)
		}
		names := map[string]string{}
		printed = append(printed, positionOrName.ReplaceAllStringFunc(g.String(), func(old string) string {
			if old[0] == '%' && names[old] == "" {
				names[old] = fmt.Sprint("t", len(names))
			}
			return names[old]
		}))
	}
	return printed
}

func TestNamedOpsAreWhatUpstreamGeneralizesThemTo(t *testing.T) {
	var text strings.Builder
	add := func(op string, types ...string) {
		text.WriteString(function(fmt.Sprintf("%s.%d", strings.Fields(op)[0], text.Len()), op, types...))
	}
	for line := range strings.Lines(strings.TrimSpace(namedOps)) {
		head, shapes, _ := strings.Cut(line, ": ")
		names, attributes, _ := strings.Cut(head, " ")
		if text := windowAttributes[attributes]; text != "" {
			attributes = text
		}
		for name := range strings.SplitSeq(names, "|") {
			add(name+" "+attributes, typesOf(shapes, "i8", "i32")...)
			if !strings.HasSuffix(name, "_unsigned") {
				add(name+" "+attributes, typesOf(shapes, "f16", "f32")...)
			}
		}
	}
	add("matmul", typesOf("2x3 3x4 2x4", "i1", "i1")...)
	add("matmul", typesOf("2x3 3x4 2x4", "f32", "i16")...)
	add("fill", "f32", "tensor<2x3xf32>")
	const f, i = "tensor<2x3xf32>", "tensor<2x3xi32>"
	for name := range strings.FieldsSeq("abs ceil erf exp floor log negf reciprocal round rsqrt sqrt square tanh") {
		add(name, f, f)
		add("elementwise kind=#linalg.elementwise_kind<"+name+">", f, f)
	}
	for name := range strings.FieldsSeq("add sub mul div max min") {
		add(name, f, f, f)
		add(name, i, i, i)
	}
	for name := range strings.FieldsSeq("add sub mul div div_unsigned max_signed min_signed max_unsigned min_unsigned") {
		add("elementwise kind=#linalg.elementwise_kind<"+name+">", i, i, i)
	}
	add("powf", f, f, f)
	add("div_unsigned", i, i, i)
	add("select", "tensor<2x3xi1>", f, f, f)
	add("elementwise kind=#linalg.elementwise_kind<exp> indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]", "tensor<3xf32>", f)

	generalized := opt(t, text.String(), "--linalg-generalize-named-ops")
	want := graphs(t, generalized)
	if n := strings.Count(generalized, "linalg.generic"); n != len(want) {
		t.Fatalf("upstream generalized %d of %d ops", n, len(want))
	}
	for _, spelling := range spellings(t, text.String()) {
		if diff := cmp.Diff(want, graphs(t, spelling)); diff != "" {
			t.Error(diff)
		}
	}
}

// Upstream ignores an attribute on an op that does not define it.
func TestNamedOpsTakeOnlyTheirOwnAttributes(t *testing.T) {
	const (
		unsigned   = "cast = #linalg.type_fn<cast_unsigned>"
		transposed = "indexing_maps = [affine_map<(m, k) -> (k, m)>, affine_map<(m, k) -> (k)>, affine_map<(m, k) -> (m)>]"
	)
	var text strings.Builder
	add := func(op string, types ...string) {
		text.WriteString(function(fmt.Sprint("f", text.Len()), op, types...))
	}
	for line := range strings.Lines(strings.TrimSpace(namedOps)) {
		head, shapes, _ := strings.Cut(line, ": ")
		if names, attributes, _ := strings.Cut(head, " "); attributes == "" || windowAttributes[attributes] != "" {
			for name := range strings.SplitSeq(names, "|") {
				add(name+" {"+unsigned+"}", typesOf(shapes, "i8", "i32")...)
			}
		}
	}
	add("contract indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>] {"+unsigned+"}", typesOf("3 3 .", "i8", "i32")...)
	add("matvec {"+transposed+"}", typesOf("3x3 3 3", "f32", "f32")...)
	add("matvec {linalg.memoized_"+transposed+"}", typesOf("3x3 3 3", "f32", "f32")...)
	add("conv_1d {strides = dense<2> : tensor<1xi64>}", typesOf("30 2 4", "f32", "f32")...)
	add("exp {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>]}", typesOf("3x3 3x3", "f32", "f32")...)
	if diff := cmp.Diff(graphs(t, opt(t, text.String(), "--linalg-generalize-named-ops")), graphs(t, text.String())); diff != "" {
		t.Error(diff)
	}
}

func TestRemovedOpsAreTheirSuccessors(t *testing.T) {
	const transposed = " indexing_maps = [affine_map<(%[1]sm, n, k) -> (%[1]s%[2]s)>, affine_map<(%[1]sm, n, k) -> (%[1]s%[3]s)>, affine_map<(%[1]sm, n, k) -> (%[1]sm, n)>]"
	for _, c := range []struct{ old, now, shapes, in string }{
		{"matmul_unsigned", "matmul {cast = #linalg.type_fn<cast_unsigned>}", "2x3 3x4 2x4", "i8"},
		{"matmul_transpose_a", "matmul" + fmt.Sprintf(transposed, "", "k, m", "k, n"), "3x2 3x4 2x4", "i8"},
		{"matmul_transpose_b", "matmul" + fmt.Sprintf(transposed, "", "m, k", "n, k"), "2x3 4x3 2x4", "i8"},
		{"batch_matmul_transpose_a", "batch_matmul" + fmt.Sprintf(transposed, "b, ", "k, m", "k, n"), "5x3x2 5x3x4 5x2x4", "i8"},
		{"batch_matmul_transpose_b", "batch_matmul" + fmt.Sprintf(transposed, "b, ", "m, k", "n, k"), "5x2x3 5x4x3 5x2x4", "i8"},
		{"elemwise_unary", "exp", "2 2", "f32"},
		{"elemwise_unary {fun = #linalg.unary_fn<negf>}", "negf", "2 2", "f32"},
		{"elemwise_binary", "add", "2 2 2", "f32"},
		{"elemwise_binary {fun = #linalg.binary_fn<max_signed>}", "max", "2 2 2", "f32"},
	} {
		types := typesOf(c.shapes, c.in, "f32")
		if diff := cmp.Diff(graphs(t, function("f", c.now, types...)), graphs(t, function("f", c.old, types...))); diff != "" {
			t.Errorf("%s: %s", c.old, diff)
		}
	}
}
