package upstream

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// decompose is there because linalg.softmax has no lowering to loops.
const decompose = `
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %ops = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %new = transform.structured.decompose_interface %ops : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}`

var toLoops = []string{
	"--llvm-request-c-wrappers",
	"--transform-interpreter",
	// With copy-before-write, bufferizing a call crashes or hangs at random.
	"--inline=default-pipeline=",
	"--convert-elementwise-to-linalg",
	"--lower-vector-mask",
	// Copying before every write keeps the answer independent of in-place analysis.
	"--one-shot-bufferize=bufferize-function-boundaries copy-before-write function-boundary-type-conversion=identity-layout-map",
	"--convert-bufferization-to-memref",
	"--convert-linalg-to-loops",
	"--scf-forall-to-for",
	"--lower-vector-multi-reduction",
	"--convert-vector-to-scf=full-unroll",
	"--expand-strided-metadata",
	"--lower-affine",
	"--convert-math-to-funcs",
	"--mlir-print-op-generic",
}

var toIntrinsics = []string{"--allow-unregistered-dialect", "--convert-math-to-llvm"}

var toLLVM = []string{
	"--convert-math-to-libm",
	"--convert-scf-to-cf",
	"--convert-vector-to-llvm",
	"--convert-arith-to-llvm", // not --arith-expand, whose maximumf ignores the sign of zero
	"--convert-to-llvm",
	"--reconcile-unrealized-casts",
}

// inexactIntrinsics are the ops that toIntrinsics would compute as exp(x) - 1
// and log(1 + x). The libm lowering cannot go first: it rejects ops that it lacks.
var inexactIntrinsics = regexp.MustCompile(`"math\.(expm1|log1p)"`)

// compile links the module with a driver in C, and returns the executable's path.
func compile(t testing.TB, text, driver string, flags ...string) string {
	t.Helper()
	folder := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(folder, name)
		must(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	run := func(tool, input string, args ...string) string {
		t.Helper()
		out, err := pipe(t, Tool(t, tool), input, args...)
		must(t, err)
		return out
	}

	preload := "--transform-preload-library=transform-library-paths=" + write("decompose.mlir", decompose)
	text = run("mlir-opt", text, append([]string{preload}, toLoops...)...)
	text = run("mlir-opt", inexactIntrinsics.ReplaceAllString(text, `"hidden.$1"`), toIntrinsics...)
	text = run("mlir-opt", strings.ReplaceAll(text, `"hidden.`, `"math.`), toLLVM...)
	text = run("mlir-translate", text, "--mlir-to-llvmir")
	// LLVM may split an fmuladd in two, and the driver has a main of its own.
	text = strings.NewReplacer("llvm.fmuladd", "llvm.fma", "@main(", "@mlir.main(").Replace(text)

	// MLIR's runtime library has the strided copy and the bf16 conversions.
	opt, err := filepath.EvalSymlinks(Tool(t, "mlir-opt"))
	must(t, err)
	libraries, executable := filepath.Join(filepath.Dir(opt), "..", "lib"), filepath.Join(folder, "driver")
	run("clang", "", append(flags, "-ffp-contract=off", "-w", write("module.ll", text), write("driver.c", driver),
		"-o", executable, "-L"+libraries, "-Wl,-rpath,"+libraries, "-lmlir_c_runner_utils", "-lmlir_float16_utils", "-lm")...)
	return executable
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
