package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/tinyonnx"
	"github.com/lawloom/lawloom/internal/tools/report"
	"github.com/lawloom/lawloom/ir"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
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

func tinyModel(t *testing.T) driver.Request {
	folder := t.TempDir()
	check(t, tinyonnx.Write(folder))
	text, err := os.ReadFile(filepath.Join(folder, "model.onnx"))
	check(t, err)
	return driver.Request{Name: "model.onnx", Text: text, Dir: folder, Shape: []string{"batch=5"}}
}

// titled returns the selector and the line of the last node with a title.
func titled(p *report.Page, title string) (selector string, line int) {
	for _, n := range p.Nodes {
		if n.Title == title {
			selector, line = fmt.Sprint("#n", n.Box), n.Line
		}
	}
	return selector, line
}
