package nn

import "github.com/lawloom/lawloom/ir"

var hasVectors = ir.AVX2.Runs()

// addVectors is [addProduct] for the columns that fill vectors, and returns how many those are.
func addVectors(y, a, b view) (columns int) {
	if !hasVectors {
		return 0
	}
	const most = 10
	for columns+8 <= y.cols {
		vectors := min((y.cols-columns)/8, most)
		for i := range y.rows {
			addRow(&y.data[i*y.down+columns], &a.data[i*a.down], &b.data[columns], 4*a.across, 4*b.down, a.cols, vectors)
		}
		columns += 8 * vectors
	}
	return columns
}

// addRow adds to some vectors of y the sum of one or more terms a[k]·b[k]. The steps are in bytes.
//
//go:noescape
func addRow(y, a, b *float32, aStep, bStep, terms, vectors int)
