package nn

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// A view is a matrix whose element i, j is data[i*down+j*across]. One of those strides is 1.
type view struct {
	data                     []float32
	rows, cols, down, across int
}

func (m *Matrix) view(data []float32) view { return view{data, m.Rows, m.Cols, m.Cols, 1} }

func (v view) transposed() view { return view{v.data, v.cols, v.rows, v.across, v.down} }

// dense returns a copy whose rows are contiguous.
func (v view) dense() view {
	data := make([]float32, 0, len(v.data))
	for i := range v.rows {
		for j := range v.cols {
			data = append(data, v.data[i*v.down+j*v.across])
		}
	}
	return view{data, v.rows, v.cols, v.cols, 1}
}

// addProduct adds a·b to y. The rows of y and of b are contiguous.
//
// The networks run while a program compiles, on a row or two at a time. There BLAS in Go is
// several times too slow, so it is left only the columns that do not fill a vector.
func addProduct(y, a, b view) {
	done := addVectors(y, a, b)
	if done == y.cols {
		return
	}
	turn, left := blas.NoTrans, blas32.General{Rows: a.rows, Cols: a.cols, Stride: a.down, Data: a.data}
	if a.across != 1 || a.down < a.cols {
		turn, left = blas.Trans, blas32.General{Rows: a.cols, Cols: a.rows, Stride: a.across, Data: a.data}
	}
	rest := func(v view) blas32.General {
		return blas32.General{Rows: v.rows, Cols: v.cols - done, Stride: v.down, Data: v.data[done:]}
	}
	blas32.Gemm(turn, blas.NoTrans, 1, left, rest(b), 1, rest(y))
}
