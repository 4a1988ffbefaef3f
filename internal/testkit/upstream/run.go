package upstream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
)

// Run returns the results of a function. A function without results yields the
// final contents of its arguments. A scalar is an array of rank 0.
func Run(t testing.TB, text, entry string, args ...*ir.Array) []*ir.Array {
	t.Helper()
	return RunAll(t, text, []Call{{entry, args}})[0]
}

// A Call is a function's name and its arguments.
type Call struct {
	Entry string
	Args  []*ir.Array
}

// RunAll is [Run] for many calls into one module, which is compiled once.
func RunAll(t testing.TB, text string, calls []Call) [][]*ir.Array {
	t.Helper()
	signatures := Signatures(t, text)
	var driver, input bytes.Buffer
	driver.WriteString(driverStart)
	for _, call := range calls {
		signature, ok := signatures[call.Entry]
		if !ok || !slices.EqualFunc(signature.Args, call.Args, Type.admits) {
			t.Fatalf("no function @%s takes these arguments", call.Entry)
		}
		writeCall(&driver, call.Entry, signature, "%s")
		for _, a := range call.Args {
			writeArray(&input, a)
		}
	}
	driver.WriteString("}\n")

	output, err := pipe(t, compile(t, text, driver.String(), "-O1"), input.String())
	must(t, err)
	results, stream := make([][]*ir.Array, len(calls)), strings.NewReader(output)
	for i, call := range calls {
		for _, want := range signatures[call.Entry].yields() {
			a, err := readArray(stream, want)
			must(t, err)
			results[i] = append(results[i], a)
		}
	}
	return results
}

func (s Signature) yields() []Type {
	if len(s.Results) == 0 {
		return s.Args
	}
	return s.Results
}

// driverStart opens the C program that makes the calls. Arrays travel over its
// standard streams, each as its sizes and then its elements.
const driverStart = `
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { char *base, *data; int64_t offset, dims[]; } memref;

__attribute__((noinline)) static void get(memref *m, int rank, int size) {
  int64_t count = 1;
  fread(m->dims, 8, rank, stdin);
  for (int d = rank - 1; d >= 0; d--) {
    m->dims[rank + d] = count;
    count *= m->dims[d];
  }
  m->base = m->data = aligned_alloc(64, (count * size + 63) & -64);
  m->offset = 0;
  fread(m->data, size, count, stdin);
}

__attribute__((noinline)) static void put(memref *m, int rank, int size) {
  int64_t count = 1;
  for (int d = 0; d < rank; d++) count *= m->dims[d];
  fwrite(m->dims, 8, rank, stdout);
  fwrite(m->data + m->offset * size, size, count, stdout);
}

__attribute__((optnone)) int main(void) {
`

// writeCall writes the block of the driver that makes a call, within the code around a %s.
func writeCall(w io.Writer, entry string, s Signature, around string) {
	var types, operands []string
	pass := func(cType, operand string) { types, operands = append(types, cType), append(operands, operand) }
	transfer := func(scalar, memref, stream, name string, t Type) {
		if t.Scalar {
			fmt.Fprintf(w, "%s(&%s, %d, 1, %s);\n", scalar, name, t.Elem.Size(), stream)
		} else {
			fmt.Fprintf(w, "%s((memref *)&%s, %d, %d);\n", memref, name, len(t.Shape), t.Elem.Size())
		}
	}

	fmt.Fprint(w, "{\nstatic struct {")
	for i, t := range s.Results {
		fmt.Fprintf(w, " %s r%d;", t.c(), i)
	}
	fmt.Fprint(w, " } out;\n")
	returned, assign, yielded := "void", "", "out.r%d"
	switch {
	case len(s.Results) == 0:
		yielded = "a%d"
	case len(s.Results) == 1 && s.Results[0].Scalar:
		returned, assign = s.Results[0].c(), "out.r0 = "
	default:
		pass("void *", "&out")
	}
	for i, t := range s.Args {
		name := fmt.Sprintf("a%d", i)
		fmt.Fprintf(w, "static %s %s;\n", t.c(), name)
		transfer("fread", "get", "stdin", name, t)
		if t.Scalar {
			pass(t.c(), name)
		} else {
			pass("void *", "&"+name)
		}
	}
	function := fmt.Sprintf("f%x", entry)
	fmt.Fprintf(w, "extern %s %s(%s) __asm__(%q);\n", returned, function, strings.Join(types, ", "), "_mlir_ciface_"+entry)
	fmt.Fprintf(w, around, fmt.Sprintf("%s%s(%s);\n", assign, function, strings.Join(operands, ", ")))
	for i, t := range s.yields() {
		transfer("fwrite", "put", "stdout", fmt.Sprintf(yielded, i), t)
	}
	fmt.Fprint(w, "}\n")
}

func writeArray(w *bytes.Buffer, a *ir.Array) {
	for _, size := range a.Shape {
		w.Write(binary.LittleEndian.AppendUint64(nil, uint64(size)))
	}
	w.Write(a.Data)
}

func readArray(r io.Reader, t Type) (*ir.Array, error) {
	var shape []int
	for range t.Shape {
		var size int64
		if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
			return nil, err
		}
		shape = append(shape, int(size))
	}
	a := ir.NewArray(t.Elem, shape...)
	_, err := io.ReadFull(r, a.Data)
	if t.Elem == ir.I1 { // LLVM leaves the other bits of the byte unspecified
		for i := range a.Data {
			a.Data[i] &= 1
		}
	}
	return a, err
}
