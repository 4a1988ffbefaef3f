package classify_test

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/testkit/randomnest"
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
		for loop, distance := range d.Distances {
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

// refusedLoops returns n pairs of loops that cannot be analyzed. The second of each holds a Linalg op.
func refusedLoops(n int) string {
	const pair = `  scf.while : () -> () { scf.condition(%go) } do { scf.yield }
  scf.while : () -> () { scf.condition(%go) } do {
    linalg.exp ins(%a : memref<8xf32>) outs(%b : memref<8xf32>)
    scf.yield
  }
`
	return "func.func @main(%go: i1, %a: memref<8xf32>, %b: memref<8xf32>) {\n" + strings.Repeat(pair, n) + "  return\n}"
}

func TestOnlyALoopWithoutLinalgHasAnEntryOfItsOwn(t *testing.T) {
	text := refusedLoops(3)
	var lines []int
	for _, op := range report(t, properties.Prelude(), text).Ops {
		lines = append(lines, op.Line)
	}
	if want := linesWith(text, `do \{ scf.yield|linalg.exp`); !slices.Equal(lines, want) {
		t.Errorf("got entries on lines %v, want %v", lines, want)
	}
}

// BenchmarkRefusedLoops should take ten times as long for ten times the loops.
func BenchmarkRefusedLoops(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			text := refusedLoops(n)
			for b.Loop() {
				report(b, properties.Prelude(), text)
			}
		})
	}
}
