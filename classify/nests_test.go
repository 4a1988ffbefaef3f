package classify_test

import (
	"encoding/json"
	"testing"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/randomnest"
	"github.com/lawloom/lawloom/properties"
)

func TestRandomNestsAreReportedWhole(t *testing.T) {
	theory, statements := properties.Prelude(), 0
	for seed := range uint64(20) {
		text := randomnest.New(seed).Text
		r := report(t, theory, text)
		if _, err := json.Marshal(r); err != nil || r.String() == "" {
			t.Fatal(err)
		}
		for _, op := range r.Ops {
			if _, err := r.Explain(op.Line); err != nil || op.Skipped != "" {
				t.Fatalf("line %d: %v%s\n%s", op.Line, err, op.Skipped, text)
			}
			if op.Statement != nil {
				statements++
				checkWitnesses(t, op)
			}
		}
	}
	if statements < 50 {
		t.Errorf("only %d statements are reported", statements)
	}
}

// checkWitnesses holds a statement's loops to the distances that are reported beside them.
func checkWitnesses(t *testing.T, op *classify.Op) {
	for _, d := range op.Statement.Dependences {
		for loop, distance := range d.Distance {
			if distance.String() == "0" {
				continue
			}
			if *distance.Min < 1 || op.Statement.Loops[loop] == "parallel" {
				t.Errorf("line %d has the loops %v and %s", op.Line, op.Statement.Loops, d)
			}
			break
		}
	}
}
