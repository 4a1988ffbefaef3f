package pipeline

import (
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

type arg struct {
	Type  ir.DType
	Shape []int
	Span  diag.Span
}

func signature(file *mlir.File, entry string) (name string, args []arg, err error) {
	g, err := file.Graph(entry, nil)
	if err != nil {
		return "", nil, err
	}
	for _, port := range g.Args {
		a := arg{Type: port.Tensor.Type, Shape: make([]int, len(port.Shape))}
		for d, size := range port.Shape {
			if a.Shape[d] = size.Const; !size.IsFixed() {
				a.Shape[d] = -1
			}
		}
		args = append(args, a)
	}
	return g.Name, args, nil
}
