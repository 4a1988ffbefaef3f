package nn

import "math"

// Adam is the optimizer of that name, with decoupled weight decay and a limit on the gradient's norm.
type Adam struct {
	params         Params
	decay          float64
	means, squares [][]float32
	steps          float64
}

const (
	meanMemory, squareMemory = 0.9, 0.999
	longestGradient          = 5
)

// NewAdam gives the parameters gradients, and returns their optimizer.
func NewAdam(params Params, decay float64) *Adam {
	a := &Adam{params: params, decay: decay}
	for _, p := range params {
		p.Grad = make([]float32, len(p.Data))
		a.means, a.squares = append(a.means, make([]float32, len(p.Data))), append(a.squares, make([]float32, len(p.Data)))
	}
	return a
}

// Step moves the parameters against their gradients, and clears those.
func (a *Adam) Step(rate float64) {
	norm := 0.0
	for _, p := range a.params {
		for _, g := range p.Grad {
			norm += float64(g * g)
		}
	}
	a.steps++
	clip, keep := float32(min(longestGradient/math.Sqrt(norm), 1)), float32(1-rate*a.decay)
	step := float32(rate * math.Sqrt(1-math.Pow(squareMemory, a.steps)) / (1 - math.Pow(meanMemory, a.steps)))
	for i, p := range a.params {
		means, squares := a.means[i], a.squares[i]
		for j, g := range p.Grad {
			const floor = 1e-16 // which keeps the moments of an idle weight from becoming subnormal, and slow
			g = g*clip + floor
			means[j] += (1 - meanMemory) * (g - means[j])
			squares[j] += (1 - squareMemory) * (g*g + floor - squares[j])
			p.Data[j] = keep*p.Data[j] - step*means[j]/float32(math.Sqrt(float64(squares[j]))+1e-8)
		}
		clear(p.Grad)
	}
}
