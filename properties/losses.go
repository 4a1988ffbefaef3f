package properties

import "github.com/lawloom/lawloom/properties/accuracy"

// Loss says how a law loses accuracy in the type that it is stated in, with a witness, or
// returns "". It is read from left to right, or backwards.
func (l *Law) Loss(backwards bool) string {
	direction, rewrite := "from left to right", accuracy.Rewrite{From: l.Left, To: l.Right, When: l.When}
	if backwards {
		direction, rewrite.From, rewrite.To = "from right to left", l.Right, l.Left
	}
	loss := rewrite.Loss()
	if loss == nil {
		return ""
	}
	return "loses accuracy " + direction + ": " + loss.Describe(func(i int) string { return l.Vars[i].Name })
}

// losses describes each direction in which a law over the reals loses accuracy, in the first type that shows it.
func (l *Law) losses() (all []string) {
	if l.Exact || l.Right.Key() == isTrue.Key() {
		return nil
	}
	for _, backwards := range []bool{false, true} {
		for _, t := range typesNamed["float"] {
			law := l.For(t)
			if law == nil {
				continue
			}
			if loss := law.Loss(backwards); loss != "" {
				all = append(all, loss)
				break
			}
		}
	}
	return all
}
