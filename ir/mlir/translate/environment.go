package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// An environment says what the SSA values of the open function stand for. A copy
// of one marks a point to which it can be unwound.
type environment struct {
	values map[*syntax.Value]value
	calls  []*syntax.Op // the functions that are open
	undo   []func()     // of the values that were rebound
}

// function returns the innermost open function, or nil.
func (env *environment) function() *syntax.Op {
	if len(env.calls) == 0 {
		return nil
	}
	return env.calls[len(env.calls)-1]
}

// enter opens a function, which sees none of its caller's values.
func (env *environment) enter(function *syntax.Op) (caller environment) {
	caller = *env
	env.values, env.calls = map[*syntax.Value]value{}, append(env.calls, function)
	return caller
}

// rebind gives a value another meaning until the environment is unwound.
func (env *environment) rebind(v *syntax.Value, to value) {
	values, old := env.values, env.values[v]
	values[v], env.undo = to, append(env.undo, func() { values[v] = old })
}

// unwind leaves the functions that were entered since a mark, and undoes the rebinding.
func (env *environment) unwind(mark environment) {
	for _, undo := range slices.Backward(env.undo[len(mark.undo):]) {
		undo()
	}
	*env = mark
}

// forget drops the values that a block defines.
func (env *environment) forget(block *syntax.Block) {
	for _, arg := range block.Args {
		delete(env.values, arg)
	}
	for _, op := range block.Ops {
		for _, r := range op.Results {
			delete(env.values, r)
		}
	}
}
