package randomdata_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/corpus/randomdata"
	"github.com/lawloom/lawloom/internal/progress"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

func TestCalibratingAndInterpretingCountEachStageOnce(t *testing.T) {
	file, err := mlir.Parse("mlp.mlir", []byte(corpus.MustFind("mlp").At(2, 4, 8).Text))
	if err != nil {
		t.Fatal(err)
	}
	g, err := file.Graph("", nil)
	if err != nil {
		t.Fatal(err)
	}
	var got, want [][2]int
	for i := range 2 * len(g.Stages) {
		want = append(want, [2]int{i % len(g.Stages), len(g.Stages)})
	}
	ctx := progress.With(t.Context(), func(done, total int) { got = append(got, [2]int{done, total}) })
	values := randomdata.Fill(g, make([]*ir.Array, len(g.Args)), true, 0)
	if err := values.Calibrate(ctx); err != nil {
		t.Fatal(err)
	}
	if _, err := interp.Run(ctx, g, values.Args); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
