package driver_test

import (
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

// A tile of one vector and 15 rows would keep a sum in memory, with or without a mask.
func TestANarrowProductKeepsItsSumsInRegisters(t *testing.T) {
	for _, columns := range []int{6, 8} {
		f := builder.New("main")
		file, err := mlir.Parse("test.mlir", []byte(f.Return(f.Arg(ir.F32, 900, 320).Matmul(f.Arg(ir.F32, 320, columns)))))
		if err != nil {
			t.Fatal(err)
		}
		g, err := file.Graph("", nil)
		if err != nil {
			t.Fatal(err)
		}
		options, err := driver.Request{Policy: "analytic", Threads: 1, ISA: ir.AVX2}.Options()
		if err != nil {
			t.Fatal(err)
		}
		listing, err := driver.Print(g, options, "asm")
		if err != nil || !strings.Contains(listing, "vfmadd") {
			t.Fatal(err, listing)
		}
		for line := range strings.Lines(listing) {
			if strings.Contains(line, "vfmadd") && strings.Contains(line, "rsp") {
				t.Fatalf("%d columns have %s", columns, line)
			}
		}
	}
}
