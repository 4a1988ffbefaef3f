package driver

import (
	"fmt"
	"os"

	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/onnx"
)

// MaxInputBytes is the size of the largest program that a reader takes.
const MaxInputBytes = mlir.MaxFileBytes

// readers has a row for each format. The first that claims an input reads it.
var readers = []struct {
	claims func(ir.Input) bool
	read   func(ir.Input) (ir.Module, error)
}{
	{onnx.Claims, onnx.Read},
	{func(ir.Input) bool { return true }, mlir.Read},
}

// ReadFile returns the bytes of a program. Those of a model may be borrowed, as [ram.Borrow] says:
// machine code keeps the few weights that it has not packed, but the interpreter would need them all.
func ReadFile(path string) ([]byte, error) {
	if onnx.Claims(ir.Input{Name: path}) && ir.Host().Runs() {
		return ram.Borrow(path)
	}
	return os.ReadFile(path)
}

// Parse reads the program, or the chosen part of it.
func (r Request) Parse() (module ir.Module, err error) {
	defer ram.Guard(&err)()
	in := r.input()
	for _, reader := range readers {
		if reader.claims(in) {
			module, err = reader.read(in)
			break
		}
	}
	if err != nil || r.Part == nil {
		return module, err
	}
	file, err := AsMLIR(module, "--part")
	if err != nil {
		return nil, err
	}
	return file.Part(*r.Part)
}

// DataFiles returns the files that the program itself names, relative to Dir. A program that cannot be read has none.
func (r Request) DataFiles() []string {
	return onnx.ExternalFiles(r.input())
}

func (r Request) input() ir.Input { return ir.Input{Name: r.Name, Data: r.Text, Dir: r.Dir} }

// AsMLIR returns a module as MLIR text, for a purpose that no other format serves.
func AsMLIR(module ir.Module, purpose string) (*mlir.File, error) {
	file, ok := module.(*mlir.File)
	if !ok {
		return nil, fmt.Errorf("%s needs a program in MLIR", purpose)
	}
	return file, nil
}
