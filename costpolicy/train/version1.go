package train

import (
	"encoding/json"
	"errors"
	"os"
	"slices"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/realize"
	"github.com/lawloom/lawloom/realize/directive"
)

// A wholePlans is a line of version 1, which timed no kernel apart.
type wholePlans struct {
	Seed     uint64  `json:"seed"`
	Program  string  `json:"program"`
	Machine  machine `json:"machine"`
	Baseline string  `json:"baseline"`
	Trials   []struct {
		Plan string `json:"plan"`
		costpolicy.Measurement
	} `json:"trials"`
}

// readVersion1 adds the records of a file, each as one heat of whole plans.
func (l *log) readVersion1(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return l.parse(path, text, "lawloom measurements 1\n", func(text []byte) (*record, error) {
		var old wholePlans
		if err := json.Unmarshal(text, &old); err != nil {
			return nil, err
		}
		var baselines []float64
		for _, t := range old.Trials {
			if t.Failure == "" && min(t.Seconds, t.BaselineSeconds) <= 0 {
				return nil, errors.New("a time is impossible")
			} else if t.Failure == "" {
				baselines = append(baselines, t.BaselineSeconds)
			}
		}
		r := &record{Seed: old.Seed, Machine: old.Machine, Trials: len(old.Trials), Contests: []heat{{Share: 1}}, data: []byte(old.Program)}
		if seconds := usual(baselines); seconds > 0 {
			err := r.addPlan(old.Baseline, seconds)
			for _, t := range old.Trials {
				if t.Failure == "" && t.Plan != old.Baseline && t.BaselineSeconds <= disturbed*seconds {
					err = errors.Join(err, r.addPlan(t.Plan, seconds/t.Speedup()))
				}
			}
			return r, err
		}
		return r, nil
	})
}

func (r *record) addPlan(text string, seconds float64) error {
	plan, err := realize.ParsePlan("<plan>", []byte(text))
	kernels := len(plan)
	if i := slices.IndexFunc(plan, func(s directive.Step) bool { return s.Verb == "fuse" }); i >= 0 {
		kernels = i
	}
	r.Contests[0].Entries = append(r.Contests[0].Entries, entry{Graph: len(r.Graphs), Steps: textOf(plan[kernels:]), Seconds: seconds})
	r.Graphs = append(r.Graphs, textOf(plan[:kernels]))
	return err
}
