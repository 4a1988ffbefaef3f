package costpolicy

import (
	"context"

	"github.com/lawloom/lawloom/realize"
)

// A Measurer checks and times the plans of one program.
type Measurer interface {
	// Measure returns a measurement for each plan. Each is timed by turns with
	// the baseline, for that many rounds, and its results are compared with the
	// baseline's. A plan that fails is no error: its measurement says why.
	// With no rounds, the caller needs the times of the two only roughly.
	Measure(ctx context.Context, baseline realize.Plan, plans []realize.Plan, rounds int) ([]Measurement, error)
}

// A Measurement is what became of one plan. A machine's speed drifts, so only
// the ratio of its two times compares with that of another measurement.
type Measurement struct {
	Seconds         float64 `json:"seconds"` // of a warm call
	BaselineSeconds float64 `json:"baseline_seconds"`
	CodeBytes       int     `json:"code_bytes"`
	// Shares divides Seconds among the kernels, by the names of their last stages. It may be nil.
	Shares map[string]float64 `json:"shares,omitempty"`
	// Failure tells of a wrong result, a crash or a time-out. If it is set, nothing else is.
	Failure string `json:"failure,omitempty"`
}

// Speedup returns how many times as fast as the baseline the plan was, or 0 if it failed.
func (m Measurement) Speedup() float64 {
	if m.Failure != "" {
		return 0
	}
	return m.BaselineSeconds / m.Seconds
}
