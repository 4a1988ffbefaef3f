package lawloom_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/internal/testkit/tinyonnx"
)

func TestProgramsOutliveTheirFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.onnx")
	check(t, os.WriteFile(path, tinyonnx.Inline(8<<20), 0o666))
	module, err := lawloom.Open(path)
	check(t, err)
	compiled := func() (*lawloom.Program, error) {
		p, err := module.Compile(lawloom.Options{})
		if err == nil {
			t.Cleanup(func() { check(t, p.Close()) })
			check(t, checkScores(t, p))
		}
		return p, err
	}
	program, err := compiled()
	check(t, err)
	check(t, os.WriteFile(path, nil, 0o666))
	check(t, checkScores(t, program))
	if _, err := compiled(); err != nil && !strings.Contains(err.Error(), "has changed since it was opened") {
		t.Error(err)
	}
}

func checkScores(t *testing.T, p *lawloom.Program) error {
	results, err := p.Call(t.Context(), lawloom.Wrap([]float32{1, 1, 1}, 1, 3), lawloom.Wrap([]float32{0, 1}, 1, 2))
	if err == nil && !slices.Equal(results[0].Data, lawloom.Wrap([]float32{9, 13}, 2).Data) {
		t.Errorf("the scores are %v and %v, and should be 9 and 13", results[0].Float(0), results[0].Float(1))
	}
	return err
}

func TestDataThatWasCutShortIsAnError(t *testing.T) {
	folder := t.TempDir()
	check(t, tinyonnx.Write(folder))
	module, err := lawloom.Open(filepath.Join(folder, "model.onnx"))
	check(t, err)
	first, err := module.Compile(lawloom.Options{})
	check(t, err)
	check(t, checkScores(t, first))
	check(t, first.Close())
	if os.Truncate(filepath.Join(folder, "data", "weights.bin"), 0) != nil {
		t.Skip("a mapped file cannot be cut here")
	}
	p, err := module.Compile(lawloom.Options{})
	if err == nil {
		defer p.Close()
		err = checkScores(t, p) // with dynamic sizes, the first call tells what is wrong
	}
	if err == nil || !strings.Contains(err.Error(), "weights.bin has changed") {
		t.Errorf("got %v", err)
	}
}
