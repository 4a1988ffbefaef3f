package lower

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// Quantum is about how many instructions run between two pauses.
const Quantum = quantum

// CompileRevisableWithQuantum is [CompileRevisable] for code that pauses more or less often.
func CompileRevisableWithQuantum(p *loop.Program, target ir.Target, quantum int) (*Executable, error) {
	return compile(p, target, settings{quantum: quantum, revisable: true})
}

// CompileWithQuantum is [Compile] for code that pauses more or less often.
func CompileWithQuantum(p *loop.Program, target ir.Target, quantum int) (*Executable, error) {
	return compile(p, target, settings{quantum: quantum})
}
