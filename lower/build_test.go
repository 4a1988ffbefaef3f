package lower_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower"
)

func (b *builder) signature(name string) lower.Signature {
	s := lower.Signature{Name: name}
	for i, a := range b.args {
		s.Args = append(s.Args, lower.Port{Position: i, Type: a.Type, Shape: []int{a.Len()}})
	}
	for i, r := range b.results {
		s.Results = append(s.Results, lower.Port{Position: i, Type: r.Type, Shape: []int{r.Len}})
	}
	return s
}

func build(t *testing.T, b *builder, target ir.Target, name string) (object, header []byte) {
	t.Helper()
	object, header, err := lower.Build(b.Program, target, b.signature(name))
	if err != nil {
		t.Fatal(err)
	}
	return object, header
}

// linkCaller builds the programs, and links them with testdata/caller.c.
func linkCaller(t *testing.T, programs []*builder, target ir.Target) string {
	if runtime.GOOS != "linux" {
		t.Skip("objects are ELF")
	}
	cc, folder := upstream.Installed(t, "cc"), t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	caller := filepath.Join(folder, "caller")
	command := []string{"-O1", "-pthread", "-I" + folder, "-o", caller, "testdata/caller.c"}
	var list, rows strings.Builder
	for i, b := range programs {
		name := fmt.Sprint("P", i)
		object, header := build(t, b, target, name)
		command = append(command, write(name+".o", object))
		args, results := b.buffers()
		var pointers, sizes string
		for j, data := range slices.Concat(args, results) {
			pointers, sizes = pointers+fmt.Sprintf("b[%d], ", j), sizes+fmt.Sprintf("%d, ", len(data))
		}
		fmt.Fprintf(&list, "%s\nstatic int %s(void **b, void *w, size_t n, const lawloom_parallel *p) { return %[2]s_run(%sw, n, p); }\n", header, name, pointers)
		fmt.Fprintf(&rows, "{%s, %[1]s_workspace_size, %[1]s_error, %[1]s_WORKSPACE_SIZE(7), %d, %d, (size_t[]){%s0}},\n",
			name, len(args), len(args)+len(results), sizes)
	}
	write("programs.h", fmt.Appendf(nil, `%s
struct program {
  int (*run)(void **, void *, size_t, const lawloom_parallel *);
  size_t (*workspace_size)(size_t);
  const char *(*error)(int);
  size_t size_for_7;
  int args, ports;
  size_t *bytes;
} programs[] = {%s{0}};
`, &list, &rows))
	if out, err := exec.CommandContext(t.Context(), cc, command...).CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("cc: %v\n%s", err, out)
	}
	return caller
}

// farIndices has steps whose indices are negative, divided, and beyond 32 bits, and loops that are empty.
func farIndices() *builder {
	const rounds, width, far = 15, 5, 3<<40 + 1<<31 + 1
	b := newBuilder(1)
	out := b.result(ir.I64, rounds*width)
	b.fold(ir.Fixed(-7), ir.Fixed(rounds-7), nil, func(i ir.Affine, _ []*loop.Value) []*loop.Value {
		b.add(&loop.Let{Var: 100, Op: ir.OpMax, Of: []ir.Affine{i.Times(far).FloorDiv(7), i.Plus(-far), i.FloorDiv(3).Mod(4).Plus(-far / 3)}})
		f := b.each(0, func(j ir.Affine) {
			b.store(out, i.Plus(7).Times(width).Add(j).Plus(2), 1, nil, b.ramp(ir.I64, ir.Var(100).Add(j), 0))
		})
		f.Lo, f.Hi, f.Parallel = i.Mod(3).Plus(-2), i.FloorDiv(3), true
		return nil
	})
	return b
}

// failing fails in the second of two kernels that can, far into a loop that would run for days.
func failing(parallel bool) *builder {
	file := &diag.File{Name: "f.mlir", Text: "one\ntwo"}
	b := newBuilder(1)
	b.Body = slices.Concat(endless(parallel, 9, file.Span(0, 3)).Body, endless(parallel, 70_000, file.Span(4, 7)).Body)
	b.Body[0].(*loop.For).Hi = ir.Fixed(9)
	return b
}

func TestObjectsAgreeWithTheEvaluator(t *testing.T) {
	const settings = 6 // of the parallel-for, in caller.c
	onEachISA(t, func(t *testing.T, target ir.Target) {
		programs := []*builder{pipeline(1), farIndices(), failing(false), failing(true), newBuilder(1)}
		for seed := range 8 {
			programs = append(programs, generate(seed, target.ISA))
		}
		var input, stderr bytes.Buffer
		for _, b := range programs {
			args, _ := b.buffers()
			input.Write(bytes.Join(args, nil))
		}
		command := exec.CommandContext(t.Context(), linkCaller(t, programs, target))
		command.Stdin, command.Stderr = &input, &stderr
		printed, err := command.Output()
		if err != nil {
			t.Fatalf("%v\n%s", err, &stderr)
		}
		output := bytes.NewBuffer(printed)
		for i, b := range programs {
			args, want := b.buffers()
			for j := range want {
				want[j] = slices.Repeat([]byte{1}, len(want[j]))
			}
			wantMessage, failure := "no error", evaluate(b.Program, args, want)
			if failure != nil {
				wantMessage = failure.Error()
			}
			for setting := range settings {
				if message, _ := output.ReadString('\n'); message != wantMessage+"\n" {
					t.Fatalf("program %d, setting %d: got %q, want %q", i, setting, message, wantMessage)
				}
				for j, r := range b.results {
					got := &ir.Array{Type: r.Type, Data: output.Next(len(want[j]))}
					if err := differ(got, &ir.Array{Type: r.Type, Data: want[j]}, r.Len); err != nil && failure == nil {
						t.Errorf("program %d, setting %d: %s%v", i, setting, r.Name, err)
					}
				}
			}
		}
	})
}

func openELF(t *testing.T, object []byte) *elf.File {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestObjectIsPlainELF(t *testing.T) {
	object, _ := build(t, pipeline(1), ir.Target{ISA: ir.AVX2}, "2nd.model")
	f := openELF(t, object)
	if f.Type != elf.ET_REL || f.Machine != elf.EM_X86_64 || f.Class != elf.ELFCLASS64 {
		t.Errorf("the header is %+v", f.FileHeader)
	}
	flags := map[string]elf.SectionFlag{}
	for _, s := range f.Sections[1:] {
		flags[s.Name] = s.Flags
	}
	if diff := cmp.Diff(map[string]elf.SectionFlag{
		".text": elf.SHF_ALLOC | elf.SHF_EXECINSTR, ".rodata": elf.SHF_ALLOC,
		".rela.text": elf.SHF_INFO_LINK, ".symtab": 0, ".strtab": 0, ".note.GNU-stack": 0,
	}, flags); diff != "" {
		t.Error(diff)
	}
	symbols, err := f.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	byBinding := map[elf.SymBind][]string{}
	for _, s := range symbols {
		if binding := elf.ST_BIND(s.Info); binding != elf.STB_LOCAL {
			byBinding[binding] = slices.Sorted(slices.Values(append(byBinding[binding], s.Name)))
		}
	}
	if diff := cmp.Diff(map[elf.SymBind][]string{
		elf.STB_GLOBAL: {
			"__assert_fail", "_mlir_ciface_2nd.model", "_mlir_ciface_f2nd_model", "closedir", "eventfd_write",
			"f2nd_model_error", "f2nd_model_run", "f2nd_model_supported", "f2nd_model_workspace_size", "strdup",
		},
		elf.STB_WEAK: {"abort", "free", "malloc", "strlen", "write"},
	}, byBinding); diff != "" {
		t.Error(diff)
	}
}

// The packed vector is the constant plus 1, whether native code or the evaluator made it.
func TestObjectsHoldOnlyWhatTheBodyReads(t *testing.T) {
	b := pipeline(1)
	constant, packed := randomArray(seeded(0), ir.I32, 8), ir.NewArray(ir.I32, 8)
	for i := range packed.Len() {
		packed.SetBits(i, constant.Bits(i)+1)
	}
	b.buffer(loop.Packed, ir.F32, 1<<20, 0)
	for _, target := range []ir.Target{{ISA: ir.AVX2}, {ISA: ir.AVX512, BF16: true, VNNI: true}} {
		object, _ := build(t, b, target, "f")
		data, err := openELF(t, object).Section(".rodata").Data()
		if err != nil || !bytes.Contains(data, packed.Data) || bytes.Contains(data, constant.Data) || len(data) > 1000 {
			t.Errorf("%s: the constants are %.1000q (%v)", target.ISA, data, err)
		}
		if again, _ := build(t, b, target, "f"); !bytes.Equal(again, object) {
			t.Errorf("%s: a second build differs", target.ISA)
		}
	}
}

func TestBuildChecksTheSignature(t *testing.T) {
	b := pipeline(1)
	for want, change := range map[string]func(*lower.Signature){
		"has 0 arguments and 1 results, and the program 1 and 1": func(s *lower.Signature) { s.Args = nil },
		"has 1 arguments and 2 results":                          func(s *lower.Signature) { s.Args[0].Written = true },
		"has 12 bytes in the signature":                          func(s *lower.Signature) { s.Results[0].Shape = []int{3} },
	} {
		s := b.signature("f")
		change(&s)
		if _, _, err := lower.Build(b.Program, ir.Target{ISA: ir.AVX2}, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
