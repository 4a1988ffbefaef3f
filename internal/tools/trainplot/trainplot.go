// Package trainplot plots how training went.
package trainplot

import (
	"bytes"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/lawloom/lawloom/costpolicy/train"
)

const width, height = 9 * vg.Centimeter, 6 * vg.Centimeter

// SVG returns a picture with a column for each stage, and a row for each of its curves.
func SVG(stages []train.Stage) ([]byte, error) {
	var grid [][]*plot.Plot
	for column, stage := range stages {
		for row, curve := range stage.Curves {
			if row == len(grid) {
				grid = append(grid, make([]*plot.Plot, len(stages)))
			}
			p, points := plot.New(), make(plotter.XYs, len(curve.Values))
			p.Title.Text, p.X.Label.Text = stage.Name+": "+curve.Name, "pass"
			for i, value := range curve.Values {
				points[i] = plotter.XY{X: float64(i + 1), Y: value}
			}
			if err := plotutil.AddLines(p, points); err != nil {
				return nil, err
			}
			grid[row][column] = p
		}
	}
	picture := vgsvg.New(width*vg.Length(len(stages)), height*vg.Length(len(grid)))
	tiles := draw.Tiles{Rows: len(grid), Cols: len(stages), PadX: vg.Centimeter / 2, PadY: vg.Centimeter / 2, PadRight: vg.Centimeter / 2}
	for row, canvases := range plot.Align(grid, tiles, draw.New(picture)) {
		for column, canvas := range canvases {
			if p := grid[row][column]; p != nil {
				p.Draw(canvas)
			}
		}
	}
	var out bytes.Buffer
	_, err := picture.WriteTo(&out)
	return out.Bytes(), err
}
