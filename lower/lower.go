// Package lower turns loop IR into x86-64 machine code, and runs it.
//
// [Compile] returns an [Executable] for AVX-512 or AVX2. Each primitive is
// computed exactly as written, so the results are the interpreter's, bit for
// bit, apart from the payloads of NaNs. [Build] writes the same code as an object
// file, [Listing] shows it, and [Peak] measures what the machine can do at best.
//
// The loops around parallel ones run in Go. What lies within them is cut into
// tasks, and each task becomes one position-independent function, which equal tasks
// share. It pauses often, so that neither a context nor the garbage collector waits for it.
package lower

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// ErrNotNative is what [Compile] returns, wrapped, if this machine does not run the target's instruction set.
var ErrNotNative = errors.New("this machine cannot run the generated code")

// Compile generates the program's code and runs its prologue. The data of the
// constants that the body reads are not copied, and must not change afterwards.
func Compile(p *loop.Program, target ir.Target) (*Executable, error) {
	return compile(p, target, settings{quantum: quantum})
}

func compile(p *loop.Program, target ir.Target, s settings) (*Executable, error) {
	if !target.Runs() {
		return nil, fmt.Errorf("%w, which needs x86-64 with %s and the target's extensions", ErrNotNative, target.ISA)
	}
	g, err := generate(p, target, s)
	if err != nil {
		return nil, err
	}
	var functions []*Function
	if s.revisable {
		functions = g.revisable()
	}
	m, err := load(p, g, min(max(target.Threads, 1), runtime.GOMAXPROCS(0)))
	if err != nil {
		return nil, err
	}
	e := &Executable{machine: m, body: g.body, ports: portsOf(p), functions: functions}
	for _, u := range g.units {
		e.size += len(u.code)
	}
	g.units = nil // and with them the loop IR, unless the caller keeps that
	ram.MakeRoom(g.packedBytes)
	if err := m.prepare(g); err != nil {
		m.close()
		return nil, err
	}
	e.cleanup = runtime.AddCleanup(e, (*machine).close, m)
	return e, nil
}

// Listing returns the program's functions in Intel's assembly syntax. It works on any machine.
func Listing(p *loop.Program, target ir.Target) (string, error) {
	g, err := generate(p, target, settings{quantum: quantum, listed: true})
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, u := range g.units {
		if u.original != u {
			fmt.Fprintf(&out, "# %s: the function of %s\n\n", u.name, u.original.name)
			continue
		}
		fmt.Fprintf(&out, "# %s: %d bytes of code and constants, %d of stack\n", u.name, len(u.code), u.stack)
		for _, in := range u.insts {
			if in.Op == x86.Mark {
				continue
			}
			line := in.String()
			if !strings.HasSuffix(line, ":") {
				line = "    " + line
			}
			out.WriteString(line + "\n")
		}
		out.WriteString("\n")
	}
	return out.String(), nil
}

// A port is what a call needs to know of an argument or a result.
type port struct {
	name        string
	place, size int
	shape       []ir.Affine // unless it is nil, size is that of one element
	result      bool
	inPlace     bool
}

func (p port) bytes(sizes []int) int {
	n := p.size
	for _, size := range p.shape {
		n = loop.Product(n, size.At(sizes))
	}
	return n
}

func portsOf(p *loop.Program) []port {
	var ports []port
	for _, b := range p.Buffers {
		if slices.Contains([]loop.BufferKind{loop.Argument, loop.Result}, b.Kind) {
			size := b.Type.Size()
			if b.Shape == nil {
				size *= b.Len
			}
			ports = append(ports, port{b.Name, b.Place, size, b.Shape, b.Kind == loop.Result, b.InPlace})
		}
	}
	return ports
}
