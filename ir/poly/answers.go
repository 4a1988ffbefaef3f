package poly

import (
	"sync"

	"github.com/lawloom/lawloom/ir"
)

// An answer says whether a set is empty. Its steps count each time, so that no budget depends on what was asked before.
type answer struct {
	empty bool
	steps int
}

// answers holds the latest ones. The layers of a model have equal nests, and every pass asks the same of each.
var answers = struct {
	sync.Mutex
	of map[ir.Key]answer
}{of: map[ir.Key]answer{}}

// mostAnswers keeps them within a megabyte.
const mostAnswers = 1 << 14

func recall(set ir.Key) (answer, bool) {
	answers.Lock()
	defer answers.Unlock()
	a, known := answers.of[set]
	return a, known
}

func remember(set ir.Key, a answer) {
	answers.Lock()
	defer answers.Unlock()
	if len(answers.of) == mostAnswers {
		clear(answers.of)
	}
	answers.of[set] = a
}
