package lawloom_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lawloom/lawloom"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/internal/testkit/tinyonnx"
)

type named = map[string]*lawloom.Array

func tinyModel(t *testing.T, options lawloom.Options) *lawloom.Program {
	folder := t.TempDir()
	check(t, tinyonnx.Write(folder))
	module, err := lawloom.Open(filepath.Join(folder, "model.onnx"))
	check(t, err)
	program, err := module.Compile(options)
	check(t, err)
	t.Cleanup(func() { check(t, program.Close()) })
	return program
}

func TestPorts(t *testing.T) {
	weight := lawloom.Options{NamedWeights: named{"x": lawloom.Wrap(make([]float32, 3), 3)}}
	for want, p := range map[string]*lawloom.Program{
		"[features: f32[batch, 3] bias: f32[batch, 2]] [scores: f32[batch, 2] odds: f32[batch, 2]]": tinyModel(t, lawloom.Options{}),

		"[m: f32[?, 3] x: f32[3]] [result0: f32[?]]": compile(t, matvec, lawloom.Options{}),
		"[m: f32[?, 3]] [result0: f32[?]]":           compile(t, matvec, weight),
		"[x: ui8[2]] [result0: ui8[2]]": compile(t,
			"func.func @main(%x: tensor<2xui8>) -> tensor<2xui8> { return %x : tensor<2xui8> }", lawloom.Options{}),
		"[%arg1: i8[2] 0: f32[]] [result0: i8[2] result1: f32[]]": compile(t,
			"func.func @main(%arg1: memref<2xi8>, %0: f32) { return }", lawloom.Options{}),
	} {
		for _, port := range append(p.Inputs(), p.Outputs()...) {
			clear(port.Shape)
			clear(port.SizeNames)
		}
		if got := fmt.Sprint(p.Inputs(), p.Outputs()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCallNamed(t *testing.T) {
	program := tinyModel(t, lawloom.Options{})
	features, bias := lawloom.Wrap([]float32{1, 0, 0, 1, 10, 100}, 2, 3), lawloom.Wrap([]float32{1, 0, 0, 1000}, 2, 2)
	got, err := program.CallNamed(t.Context(), named{"bias": bias, "features": features})
	check(t, err)
	if text := fmt.Sprint(len(got), lawloom.Elements[float32](got["scores"]), lawloom.Elements[float32](got["odds"])); text != "2 [2 2 531 1642] [0.5 0.5 0 1]" {
		t.Error(text)
	}
	for want, inputs := range map[string]named{
		"bias of @main is tensor<?x2xf32>, but no array":  {"features": features},
		`no argument "mask": use a position`:              {"features": features, "bias": bias, "mask": bias},
		`no argument "arg2"`:                              {"features": features, "bias": bias, "arg2": bias},
		"bias of @main is given twice":                    {"features": features, "bias": bias, "arg1": bias},
		"bias of @main has batch = 3, but features has 2": {"features": features, "bias": lawloom.Wrap(make([]float32, 6), 3, 2)},
	} {
		if _, err := program.CallNamed(t.Context(), inputs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestWeightsFromFiles(t *testing.T) {
	bias, features := lawloom.Wrap([]float32{10, 20}, 1, 2), lawloom.Wrap([]float32{0, 1, 0}, 1, 3)
	for _, name := range []string{"w.safetensors", "w.npz", "bias.npy"} {
		path := filepath.Join(t.TempDir(), name)
		check(t, arrayfile.Write(path, arrayfile.Set{"bias": bias}))
		weights, err := lawloom.ReadArrays(path)
		check(t, err)
		program := tinyModel(t, lawloom.Options{NamedWeights: weights})
		got, err := program.CallNamed(t.Context(), named{"features": features})
		check(t, err)
		if scores := fmt.Sprint(lawloom.Elements[float32](got["scores"])); scores != "[13 24]" {
			t.Errorf("%s gives %s", name, scores)
		}
		if _, err := program.CallNamed(t.Context(), named{"features": features, "bias": bias}); !strings.Contains(fmt.Sprint(err), "bias of @main is a weight") {
			t.Errorf("a weight as an input gives %v", err)
		}
	}
}
