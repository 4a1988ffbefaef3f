package browser

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/tools/report"
	"github.com/lawloom/lawloom/ir"
)

var stencil, unsupported, calledTwice = testdata("stencil.mlir"), testdata("unsupported.mlir"), testdata("called-twice.mlir")

func testdata(name string) string {
	text, err := os.ReadFile("../../../tools/report/testdata/" + name)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func program(text string) driver.Request {
	return driver.Request{Name: "test.mlir", Text: []byte(text), Threads: 2}
}

func sample(name string, sizes ...int) driver.Request {
	return program(corpus.MustFind(name).At(sizes...).Text)
}

func attention() driver.Request { return sample("attention", 2, 64, 512, 32) }

// spreadAttention is one kernel that runs in four parts, which are then joined.
func spreadAttention(t *testing.T) driver.Request {
	request := attention()
	request.Plan = planOf(t, "online %14#0 %36 %48 d2\nfuse %4 %6 %14#0:s1\nstream %14#0:s1 d2=64\nspread %14#0:s1 d2=128\n")
	return request
}

func emptyPlan(t *testing.T) string { return planOf(t, "") }

func planOf(t *testing.T, steps string) string {
	path := filepath.Join(t.TempDir(), "test.plan")
	check(t, os.WriteFile(path, []byte("lawloom plan 1\n"+steps), 0o666))
	return path
}

func pageOf(t *testing.T, request driver.Request, duration time.Duration) *report.Page {
	t.Helper()
	if duration > 0 && !ir.AVX2.Runs() {
		t.Skip("this machine runs no generated code")
	}
	p, err := report.Make(t.Context(), request, report.Options{Time: duration})
	check(t, err)
	return p
}
