package nn

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Small whole numbers make every order of the sum exact.
func TestProductsOfEveryWidth(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	random := func(rows, cols int) view {
		m := &Matrix{Rows: rows, Cols: cols}
		for range rows * cols {
			m.Data = append(m.Data, float32(rng.IntN(9)-4))
		}
		return m.view(m.Data)
	}
	for cols := 1; cols < 200; cols++ {
		rows, terms := 1+rng.IntN(4), 1+rng.IntN(4)
		for _, a := range []view{random(rows, terms), random(terms, rows).transposed()} {
			y, b := random(rows, cols), random(cols, terms).transposed().dense()
			want := slices.Clone(y.data)
			for at := range want {
				for k := range terms {
					want[at] += a.data[at/cols*a.down+k*a.across] * b.data[k*cols+at%cols]
				}
			}
			if addProduct(y, a, b); !slices.Equal(y.data, want) {
				t.Errorf("%d x %d x %d: got %v, want %v", rows, terms, cols, y.data, want)
			}
		}
	}
}
