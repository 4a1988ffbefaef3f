package lawloom_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/ir"
)

// So many layers are written out once. Layer i multiplies by its own weights, and adds table[at[i]].
func TestEqualLayersKeepTheirOwnWeightsAndErrors(t *testing.T) {
	const layers, linesEach = 40, 4
	for _, rows := range []string{"3", "?"} {
		text, shape := "", "tensor<"+rows+"x2xi32>"
		for i := range layers {
			text += strings.NewReplacer("#", fmt.Sprint(i), "NEXT", fmt.Sprint(i+1), "T", shape).Replace(`
%w# = arith.constant dense<[[1, #], [0, 1]]> : tensor<2x2xi32> %c# = arith.constant # : index %i# = tensor.extract %at[%c#] : tensor<40xindex>
%b# = tensor.extract %table[%i#] : tensor<2xi32>
%f# = linalg.fill ins(%b# : i32) outs(%x# : T) -> T
%xNEXT = linalg.matmul ins(%x#, %w# : T, tensor<2x2xi32>) outs(%f# : T) -> T`)
		}
		program := compile(t, fmt.Sprintf("func.func @main(%%x0: %s, %%table: tensor<2xi32>, %%at: tensor<40xindex>) -> %[1]s {%s return %%x40 : %[1]s }", shape, text), lawloom.Options{})
		want, at := []int32{1, 2, 3, 4, 5, 6}, ir.NewArray(ir.I64, layers)
		inputs := []*lawloom.Array{lawloom.Wrap(slices.Clone(want), 3, 2), lawloom.Wrap([]int32{0, 7}, 2), at}
		for i := range int32(layers) {
			at.SetBits(int(i), uint64(i%2))
			for row := range slices.Chunk(want, 2) {
				row[0], row[1] = row[0]+i%2*7, row[0]*i+row[1]+i%2*7
			}
		}
		if got := lawloom.Elements[int32](must(program.Call(t.Context(), inputs...))[0]); !slices.Equal(got, want) {
			t.Errorf("%s rows give %v, want %v", rows, got, want)
		}
		at.SetBits(30, 2)
		_, err := program.Call(t.Context(), inputs...)
		if line := 0; err == nil || must(fmt.Sscanf(err.Error(), "test.mlir:%d", &line)) != 1 || (line-2)/linesEach != 30 {
			t.Errorf("with %s rows, a fault in layer 30 gives %v", rows, err)
		}
	}
}
