package analytic

import "github.com/lawloom/lawloom/realize/polyhedral"

// The effort that the plan of one loop nest may take. Once it is spent, the loops that are left stay as they are.
const (
	// These count the steps of questions about dependences.
	nestSteps, stepsEachStatement = 1 << 26, 1 << 19
	// stepsEachQuestion, times the depth cubed, is about what two accesses take to compare.
	stepsEachQuestion = 256
	// longestBody is the most statements in a loop that are compared at all.
	longestBody = 512
	// mostAlternatives is how many transformations are costed.
	mostAlternatives = 96
)

// An effort is what is left of that.
type effort struct {
	spent        func() int // on questions so far
	limit        int
	alternatives int
}

func effortFor(n *polyhedral.Schedule) *effort {
	return &effort{n.Steps, n.Steps() + nestSteps, mostAlternatives}
}

func (e *effort) left() int { return e.limit - e.spent() }

// allowStatement leaves enough for a statement that is alone in its loops, whatever the others have taken.
func (e *effort) allowStatement() { e.limit += max(stepsEachStatement-e.left(), 0) }

// affords reports whether enough is left to compare the statements of a loop once. Pairs that
// differ only by constants share their questions, unless the statements are to be moved apart.
func (e *effort) affords(at loopAt, apart bool) bool {
	members, depth := at.members(), 0
	if len(members) > longestBody || e.left() <= 0 {
		return false
	}
	for _, s := range members {
		depth = max(depth, s.Depth())
	}
	all, questions := at.Statements.Conflicts(members[0], at.depth)
	if apart {
		questions = all
	}
	return stepsEachQuestion*questions*depth*depth*depth <= e.left()
}
