package learned

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/costpolicy/internal/feature"
	"github.com/lawloom/lawloom/costpolicy/internal/nn"
)

// A Scale standardizes vectors, by the mean and the range of each feature in the training data.
type Scale struct{ mean, spread, low, high []float32 }

// slack is by how many standard deviations a feature may leave its range. The networks disagree
// more about what they have not seen, which is how a proposal comes to count for less there.
const slack = 2

func newScale(width int) Scale {
	return Scale{make([]float32, width), slices.Repeat([]float32{1}, width), slices.Repeat([]float32{-math.MaxFloat32}, width), slices.Repeat([]float32{math.MaxFloat32}, width)}
}

func (s Scale) numbers() [][]float32 { return [][]float32{s.mean, s.spread, s.low, s.high} }

// Fit sets the scale to that of some vectors.
func (s Scale) Fit(vectors []feature.Vector) {
	if len(vectors) == 0 {
		return
	}
	column := make([]float64, len(vectors))
	for j := range s.mean {
		s.low[j], s.high[j] = math.MaxFloat32, -math.MaxFloat32
		zeros := 0
		for i, v := range vectors {
			if column[i], s.low[j], s.high[j] = float64(v[j]), min(s.low[j], v[j]), max(s.high[j], v[j]); v[j] == 0 {
				zeros++
			}
		}
		mean, spread := stat.PopMeanStdDev(column, nil)
		// A feature that is often zero stays so, as the products skip zeros. One that is rare is not blown up.
		if 3*zeros > len(vectors) {
			mean, spread = 0, math.Hypot(mean, spread)
		}
		s.mean[j], s.spread[j] = float32(mean), float32(max(spread, 0.25))
	}
}

// Strangeness returns by how many standard deviations a nest leaves the range of the training data. A machine's
// own features do not count: the others are given against its caches and registers, and carry over.
func (s Scale) Strangeness(nest feature.Vector) float64 {
	most := float32(0)
	for j, x := range nest {
		if beyond := max(s.low[j]-x, x-s.high[j]); beyond > 0 && !feature.IsOfMachine(j) {
			most = max(most, beyond/s.spread[j])
		}
	}
	return float64(most)
}

// Stack returns vectors as the rows of a network's input, each feature held near its range. A nil vector is all zeros.
func (s Scale) Stack(vectors ...feature.Vector) *nn.Matrix {
	m := &nn.Matrix{Rows: len(vectors), Cols: len(s.mean), Data: make([]float32, len(vectors)*len(s.mean))}
	for i, v := range vectors {
		row := m.Row(i)
		for j, x := range v {
			if room := slack * s.spread[j]; x < s.low[j]-room {
				x = s.low[j] - room
			} else if x > s.high[j]+room {
				x = s.high[j] + room
			}
			row[j] = (x - s.mean[j]) / s.spread[j]
		}
	}
	return m
}
