package loop

// All yields each statement of the block, and then those within it.
func (b Block) All(yield func(Stmt) bool) { b.walk(yield) }

func (b Block) walk(yield func(Stmt) bool) (more bool) {
	for _, s := range b {
		more = yield(s)
		switch s := s.(type) {
		case *For:
			more = more && s.Body.walk(yield)
		case *If:
			more = more && s.Then.walk(yield) && s.Else.walk(yield)
		}
		if !more {
			return false
		}
	}
	return true
}
