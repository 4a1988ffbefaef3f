// Package object writes generated functions as an ELF object and a C header.
//
// In process, Go calls the functions. Here that is done by a driver in machine
// code, in three layers: the entry follows the steps of the program, sweep deals
// the iterations of a loop to threads, and work calls a function for them. The
// entry of MLIR's C interface is a wrapper around the first.
//
// The driver is written for being plainly right, with its variables in its
// frame: it runs a few hundred instructions for each kernel. Calls share nothing
// but the state, if there is any, and take turns with that.
package object

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/isel"
)

// A Signature is a function as its callers see it.
type Signature struct {
	Name          string
	Args, Results []Port
	Notes         []string // for the head of the header
	// State holds the initial values of what is kept from one call to the next. The
	// program takes that after its arguments, and yields the new contents last of all.
	State []*ir.Array
	// Memory, unless it is 0, refuses the sizes at which the target's threads need more workspace.
	Memory int
}

// A Port is an argument or a result.
type Port struct {
	Position int    // in the source, which gives it its name in C
	Name     string // in the source, or ""
	Type     ir.DType
	Shape    []int
	// Sizes, unless it is nil, stands in place of Shape. Each symbol stands alone among those of some argument.
	Sizes     []ir.Affine
	SizeNames []string // nil, or what the source calls each
	Scalar    bool     // whether MLIR passes it by value
	// Written says that the function changes this argument. The program yields the
	// new contents of all such arguments, in order, after its results.
	Written bool
}

// A Program is all that goes into an object.
type Program struct {
	Signature
	Code   *loop.Program // for its symbols and arenas
	Target ir.Target
	Table  []Slot
	// Steps tells the driver what a call does, with that many index variables.
	Steps func(*Driver)
	Vars  int
	Width int // the most operands of a function
}

// A Function is generated code, with the convention of package isel.
type Function struct {
	Label  string
	Code   []byte
	Stack  int
	Errors []string // what it means by returning 1, 2, ...
	// Operands are the addresses that it is given, by the table.
	Operands []isel.Place
	// Same is nil, or the function whose code it shares.
	Same *Function

	symbol string
}

// A Slot is an entry in the table of addresses from which functions get their operands.
type Slot struct {
	Kind  loop.BufferKind
	Place int       // of an Argument or Result
	Read  bool      // whether anything reads this Argument
	Data  []byte    // of a Constant, or the Packed arena
	Start ir.Affine // in the Shared arena
}

// maxBytes keeps code and data within reach of 32-bit distances, with room for the caller's own.
const maxBytes = math.MaxInt32 - 256<<20

// A writer holds a program while it becomes a file.
type writer struct {
	*Program
	file
	prefix string // of every name in the header

	errors []string // by their code, from 1
	// The bytes of stack for all the routines of the driver together, and for the function that needs most.
	stack, functionStack int

	// The workspace has the shared arena, the new contents of arguments, and a lane for each thread.
	updates               map[int]ir.Affine // offsets, by the argument's index
	fixedBytes, laneBytes ir.Affine

	args, results []array
	derived       []loop.Size // the program's, and then those of the arrays
	conditions    []ir.Affine // on all the symbols
}

// Write returns the object and its header.
func Write(p *Program) (object, header []byte, err error) {
	w := &writer{Program: p, prefix: identifier(p.Name), errors: []string{"the workspace is null or too small"}}
	w.derived, w.conditions = slices.Clone(p.Code.Derived), slices.Clone(p.Code.Assumes)
	w.args, w.results = w.arrays(p.Args), w.arrays(p.Results)
	w.layOutWorkspace()
	if p.Code.Symbols > 0 {
		w.errors = append(w.errors, "the sizes are outside those that the function was built for")
		w.derive()
		w.resultShape()
	}
	w.work()
	w.sweep()
	w.run()
	w.workspaceSize()
	w.errorText()
	w.supported()
	w.cInterface()
	if size := len(w.text) + len(w.rodata) + w.zeroBytes; size > maxBytes {
		return nil, nil, fmt.Errorf("the object would have %d bytes of code, constants and state, and the limit is %d", size, maxBytes)
	}
	return w.elf(), w.header(), nil
}

var notInIdentifier = regexp.MustCompile(`[^A-Za-z0-9_]`)

// identifier makes a name fit for C.
func identifier(name string) string {
	if name == "" || '0' <= name[0] && name[0] <= '9' {
		name = "f" + name
	}
	return notInIdentifier.ReplaceAllString(name, "_")
}

// local returns a name for a symbol that only profilers and debuggers see.
func (w *writer) local(name string) string { return w.prefix + "." + name }

// add adds a function. It returns its address, and what to add to its error codes.
func (w *writer) add(f *Function) (_ address, firstError int) {
	const longestLabel = 48
	code := cmp.Or(f.Same, f)
	if code.symbol == "" {
		code.symbol = w.local(fmt.Sprintf("kernel%d.%.*s", len(w.symbols), longestLabel, notInIdentifier.ReplaceAllString(code.Label, "_")))
		w.define(symbol{name: code.symbol}, code.Code, nil)
	}
	firstError = len(w.errors)
	w.errors, w.functionStack = append(w.errors, f.Errors...), max(w.functionStack, code.Stack)
	return address(named(code.symbol)), firstError
}

const cacheLine = 64

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

func wholeLines(bytes ir.Affine) ir.Affine {
	return bytes.Plus(cacheLine - 1).FloorDiv(cacheLine).Times(cacheLine)
}

func (w *writer) layOutWorkspace() {
	shared, private := ir.Fixed(w.Code.SharedBytes), ir.Fixed(w.Code.PrivateBytes)
	if w.Code.Symbols > 0 {
		shared, private = w.Code.SharedEnd, w.Code.PrivateEnd
	}
	w.updates, w.fixedBytes = map[int]ir.Affine{}, wholeLines(shared)
	for _, slot := range w.Table {
		// A result may overlap nothing that is read.
		if slot.Kind == loop.Argument && slot.Read && slot.Place < len(w.Args) && w.Args[slot.Place].Written {
			w.updates[slot.Place] = w.fixedBytes
			w.fixedBytes = w.fixedBytes.Add(wholeLines(w.args[slot.Place].bytes))
		}
	}
	w.laneBytes = wholeLines(private).Plus(lanePrivate)
	w.limit(shared, loop.MostBytes)
	if w.limit(private, loop.MostBytes); w.Memory > 0 {
		w.limit(w.baseBytes().Add(w.laneBytes.Times(max(w.Target.Threads, 1))), w.Memory)
	}
}

// baseBytes is the size of a workspace without its lanes, with slack to align it.
func (w *writer) baseBytes() ir.Affine { return w.fixedBytes.Plus(cacheLine) }

// written returns the indices of the arguments that the function changes.
func (w *writer) written() (args []int) {
	for i, p := range w.Args {
		if p.Written {
			args = append(args, i)
		}
	}
	return args
}
