package properties

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
)

func theoryOf(t *testing.T, base *Theory, text string) *Theory {
	t.Helper()
	th, err := LoadText(base, "x.laws", []byte(text))
	if err != nil {
		t.Fatal(diag.Render(err))
	}
	return th
}

// inFolder moves to a new folder with these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNothingLoadsAsAnEmptyTheory(t *testing.T) {
	th, err := Load(nil)
	if err != nil || len(th.Laws) > 0 || th.Fact(ir.OpAdd, ir.F32, Associative) != nil {
		t.Errorf("got %+v, %v", th, err)
	}
}

func TestImportsAreRelativeAndReadOnce(t *testing.T) {
	inFolder(t, map[string]string{
		"top.laws":     "import \"sub/one.laws\"\nimport \"shared.laws\"\npattern p = one then shared",
		"sub/one.laws": "import \"../shared.laws\"\nclass one = shared & streamable",
		"shared.laws":  "class shared = mergeable\nlaw l(a: float): a = a",
	})
	th, err := Load(nil, "top.laws", "./shared.laws", "top.laws")
	if err != nil {
		t.Fatal(diag.Render(err))
	}
	if len(th.Laws) != 1 || len(th.Classes) != 3 || th.Classes[2].Formula.Args[1].Class != th.Classes[0] {
		t.Errorf("got %d laws and the classes %v", len(th.Laws), th.Classes)
	}
}

func TestFilesThatCannotBeLoaded(t *testing.T) {
	files := map[string]string{
		"a.laws": `import "b.laws"`, "b.laws": `import "a.laws"`, "self.laws": `import "./self.laws"`,
		"missing.laws": "import \"gone.laws\"\nclass c = from_gone", "folder.laws": `import "."`,
		"one.laws": "class c = mergeable", "two.laws": "class c = streamable", "user.laws": "class d = c",
		"false.laws": "law l(a: float): a = -a", "wide.laws": "law l(a: i8): a + 200 = 200 + a",
		"broken.laws": "class c = nonsense", "after.laws": "import \"broken.laws\"\npolicy p for c {}",
	}
	for i := range maxFiles + 1 {
		files[fmt.Sprint(i)] = fmt.Sprintf(`import "%d"`, i+1)
	}
	for i := range 9 {
		files["doubling.laws"] += fmt.Sprintf("class c%d = c%d & c%[2]d\n", i+1, i)
	}
	files["doubling.laws"] = "class c0 = preserve\n" + files["doubling.laws"]
	inFolder(t, files)
	for paths, want := range map[string]string{
		"a.laws":             "b.laws:1:8: error: imports form a cycle: a.laws imports b.laws imports a.laws",
		"self.laws":          "cycle: self.laws imports self.laws",
		"missing.laws":       "missing.laws:1:8: error: cannot read gone.laws",
		"folder.laws":        "cannot read .",
		"absent.laws":        "cannot read absent.laws",
		"one.laws two.laws":  `two.laws:1:7: error: class "c" is declared twice`,
		"one.laws user.laws": `unknown property or class "c"`,
		"false.laws":         "law l is false for a = 1",
		"wide.laws":          "a number that its type cannot hold",
		"after.laws":         `"nonsense"`,
		"doubling.laws":      "c9 has more than 1024 parts",
		"0":                  "more than 256 law files",
	} {
		th, err := Load(Prelude(), strings.Fields(paths)...)
		if th != nil || err == nil {
			t.Errorf("%s was loaded", paths)
		} else if got := diag.Render(err); !strings.Contains(got, want) || strings.Count(got, "error:") != 1 {
			t.Errorf("%s gives\n%swant only %s", paths, got, want)
		}
	}
}

func TestAFileMayReuseThePreludesNames(t *testing.T) {
	before := slices.Clone(Prelude().Classes)
	th := theoryOf(t, Prelude(), "class tile_local = tile_local & preserve\nlaw exp_of_sum(a: float): a = a")
	last := th.Classes[len(th.Classes)-1]
	if len(th.Classes) != len(before) || !slices.Contains(before, last.Formula.Args[0].Class) {
		t.Errorf("the class is %s, among %d", last.Formula, len(th.Classes))
	}
	if !slices.Equal(before, Prelude().Classes) || len(th.Laws) != len(Prelude().Laws)+1 {
		t.Error("the prelude changed, or a law was lost")
	}
}

func TestEveryOpIsAFunction(t *testing.T) {
	for _, op := range ir.ScalarOps() {
		if op.IsDot() || slices.Contains([]ir.Op{ir.OpScale, ir.OpConvert, ir.OpConvertU, ir.OpBitcast}, op) {
			continue
		}
		operands := map[ir.Op]string{ir.OpPowI: "a, 2", ir.OpSelect: "a < a, a, a"}[op]
		if operands == "" {
			operands = "a, a, a"[:3*op.Arity()-2]
		}
		l := newLoader(nil)
		l.text("x.laws", fmt.Appendf(nil, "law f(a: float): %s(%s) = %[1]s(%[2]s)\nlaw i(a: int): %[1]s(%[2]s) = %[1]s(%[2]s)", op, operands))
		if len(l.theory.Laws) == 0 || l.theory.Laws[0].Left.Op != op {
			t.Errorf("%s cannot be written:\n%s", op, diag.Render(l.err()))
		}
	}
}

func TestLawsAreRestatedInEachType(t *testing.T) {
	laws := theoryOf(t, nil, `
law float(a, b: float): absf(a) * 0.1 = -0.1 * a when a <= 0 and b > a, b != 3
law ends(a: int): max(a, lowest) = min(a, highest)
law wide(a: int): a + 1000 = 1000 + a
law huge(a: float): a * 1e30 = 1e30 * a
law one(a: f32, p: bool): select(p, a, a) = a`).Laws
	half := laws[0].For(ir.F16)
	got := fmt.Sprint(half.Left, half.Right, half.When, half.Left.Type, half.Exact)
	if want := "abs(param0) * 0.099975586 -0.099975586 * param0 [param0 <= 0 param0 < param1 not(param1 == 3)] f16 false"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if ends := laws[1].For(ir.I16); fmt.Sprint(ends.Left, ends.Right, ends.Exact) != "max(param0, -32768) min(param0, 32767) true" {
		t.Errorf("got %+v", ends)
	}
	for i, want := range []string{"[f32 f64 f16 bf16]", "[i8 i16 i32 i64]", "[i16 i32 i64]", "[f32 f64 bf16]", "[f32]"} {
		if got := fmt.Sprintf("%v", laws[i].Types); got != want || laws[i].For(ir.I1) != nil {
			t.Errorf("law %s holds for %s, want %s", laws[i].Name, got, want)
		}
	}
}

func TestFacts(t *testing.T) {
	th := theoryOf(t, nil, `
operator addf: float is identity 0, exact identity -0, associative
operator max: int is identity lowest
operator exp: float is range (0, inf]`)
	if f := th.Fact(ir.OpAdd, ir.F32, Identity); !f.Exact || f.Value.Bits != 1<<31 {
		t.Errorf("the identity of add is %+v, want the exact one", f)
	}
	if th.Fact(ir.OpAdd, ir.F32, Associative).Exact || th.Fact(ir.OpAdd, ir.I32, Associative) != nil {
		t.Error("a fact spread to another, or to another type")
	}
	if f := th.Fact(ir.OpMax, ir.I8, Identity); f.Value.String() != "-128" || !f.Exact {
		t.Errorf("the identity of max is %+v", f)
	}
	if r := th.Fact(ir.OpExp, ir.BF16, Range).Range; fmt.Sprint(r) != "{0 +Inf true false}" {
		t.Errorf("the range of exp is %v", r)
	}
}

func TestSummaries(t *testing.T) {
	s := theoryOf(t, nil, `summary mean(x: float) {
  state n = 0, mean = 0
  step  mean = mean + (x - mean) / (n + 1), n = n + 1
  merge n = left.n + right.n, mean = (left.n * left.mean + right.n * right.mean) / (left.n + right.n)
}`).Summaries[0].For(ir.F32)
	if got, want := fmt.Sprint(s.State, s.Step), "[{n f32} {mean f32}] [acc0 + 1 acc1 + (param0 - acc1) / (acc0 + 1)]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if mean, err := interp.Eval(s.merge(s.Init, s.Init)[1]); mean != 0 || err != nil {
		t.Errorf("two empty pieces have the mean %#x, %v", mean, err)
	}
}

// holds evaluates a formula, given the text of the simple ones that are true.
func holds(f *Formula, given string) bool {
	switch f.Kind {
	case InClass:
		return holds(f.Class.Formula, given)
	case AllOf:
		return holds(f.Args[0], given) && holds(f.Args[1], given)
	case AnyOf:
		return holds(f.Args[0], given) || holds(f.Args[1], given)
	}
	return strings.Contains(given, f.String())
}

func TestFormulas(t *testing.T) {
	classes := theoryOf(t, nil, `
class small = mergeable & (bounded(state) | bounded(working_set))
class tropical = small & folds(minimumf, add)
pattern p = tropical then contraction beside elementwise within reduction`).Classes
	for asked, want := range map[string]bool{
		"mergeable bounded(state) folds(minimumf, add)": true, "mergeable bounded(working_set) folds(minimumf, add)": true,
		"mergeable folds(minimumf, add)": false, "mergeable bounded(state)": false,
	} {
		if got := holds(classes[1].Formula, asked); got != want {
			t.Errorf("given %s, the class holds: %v", asked, got)
		}
	}
	var kinds []FormulaKind
	var ops []ir.Op
	var walk func(*Formula)
	walk = func(f *Formula) {
		kinds, ops = append(kinds, f.Kind), append(ops, f.Ops...)
		for _, arg := range f.Args {
			walk(arg)
		}
	}
	walk(classes[1].Formula)
	walk(classes[2].Formula)
	if want := []FormulaKind{AllOf, InClass, Folds, Then, InClass, Beside, Folds, Within, Elementwise, Folds}; !slices.Equal(kinds, want) {
		t.Errorf("the kinds are %v, want %v", kinds, want)
	}
	if !slices.Equal(ops, []ir.Op{ir.OpMin, ir.OpAdd, ir.OpAdd, ir.OpMul}) || classes[1].Pattern || !classes[2].Pattern {
		t.Errorf("the operators are %v, or a class and a pattern are confused", ops)
	}
}

func TestPoliciesCombine(t *testing.T) {
	th := theoryOf(t, Prelude(), `
contract tight { drift 1e-5 }
pattern p = online_reducible then contraction
policy all { memory 4MiB, drift tight, prefer recompute, prefer latency }
policy loose { memory 1GB, drift 1e-2 }
policy small for p { memory 512KiB, prefer store }
policy strict for tile_local { drift reorder }
policy strictest for remat_admissible { drift exact }`)
	for classes, want := range map[string]string{
		"":                            "{4194304 1e-05 [recompute latency]}",
		"p":                           "{524288 1e-05 [latency store]}",
		"tile_local":                  "{4194304 reorder [recompute latency]}",
		"remat_admissible tile_local": "{4194304 exact [recompute latency]}",
	} {
		if diff := cmp.Diff(want, fmt.Sprint(th.Settings(strings.Fields(classes)...))); diff != "" {
			t.Errorf("for %q (-want +got):\n%s", classes, diff)
		}
	}
}
