package programs

import (
	"archive/zip"
	"bytes"
	_ "embed" // for the models
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
)

// architectures.py writes it.
//
//go:embed models.zip
var archive []byte

// heldOutArchitectures are never trained on.
var heldOutArchitectures = []string{"googlenet", "shufflenet", "mobilevit", "focalnet", "hubert", "electra", "deberta-v2", "phi", "olmo2"}

// models returns them all, without sizes.
var models = sync.OnceValue(func() (all []Program) {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		panic(err)
	}
	for _, file := range files.File {
		data, err := fs.ReadFile(files, file.Name)
		if err != nil {
			panic(err)
		}
		all = append(all, Program{Family: strings.TrimSuffix(file.Name, ".onnx"), Data: data})
	}
	return all
})

// sizeRanges are the bounds of the models' dynamic sizes, but for the batch.
var sizeRanges = map[string][2]int{"length": {6, 1536}, "past": {16, 2048}, "side": {3, 10}}

// sideUnit is by how much the models shrink an image.
const sideUnit = 32

func (d drawer) model(heldOut bool) Program {
	pool := slices.DeleteFunc(slices.Clone(models()), func(p Program) bool { return slices.Contains(heldOutArchitectures, path.Dir(p.Family)) != heldOut })
	// Half take images or sound: those have more kinds of kernel, and fewer variants.
	isText := d.IntN(2) == 0
	p := pool[d.IntN(len(pool))]
	for isText != slices.ContainsFunc(p.sizeNames(), func(name string) bool { return name == "length" || name == "past" }) {
		p = pool[d.IntN(len(pool))]
	}
	for mostPoints := 5e8 * math.Pow(8, d.Float64()*d.Float64()); ; mostPoints *= 1.1 {
		p.Sizes = map[string]int{}
		for _, name := range p.sizeNames() {
			switch bounds := sizeRanges[name]; name {
			case "batch":
				p.Sizes[name] = d.oneOf(1, 1, 1, 1, 2, d.size(1, 16))
			case "side":
				p.Sizes[name] = sideUnit * d.oneOf(7, bounds[0]+d.IntN(bounds[1]-bounds[0]+1))
			default:
				p.Sizes[name] = d.size(bounds[0], bounds[1])
			}
		}
		g, err := p.Graph()
		if err != nil {
			panic(err)
		}
		if points, _ := extentOf(g); points <= mostPoints {
			return p
		}
	}
}

func (p Program) sizeNames() (names []string) {
	function, err := p.function()
	if err != nil {
		panic(err)
	}
	for _, arg := range function.Signature().Args {
		for _, name := range arg.SizeNames {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
