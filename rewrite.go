package lawloom

import (
	"errors"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir/mlir"
)

// A Form says how far [Module.Rewrite] goes.
type Form string

// The forms.
const (
	ToLoops     Form = driver.ToLoops     // tiled, fused and vectorized scf, vector and memref
	ToLinalg    Form = driver.ToLinalg    // Linalg again, after the rewrites by laws
	ToAnnotated Form = driver.ToAnnotated // the same ops, with their verdicts as attributes
)

// Rewrite returns the module as MLIR text, with its Linalg ops in another form:
// those of every function, unless the options name an entry. Signatures stay, and
// all other text is copied. Each remark says why some ops were left as they are.
func (m *Module) Rewrite(form Form, options Options) (text []byte, remarks []mlir.Remark, err error) {
	if len(options.Weights) > 0 || len(options.NamedWeights) > 0 {
		return nil, nil, errors.New("a rewrite keeps every signature, so it takes no weights")
	}
	file, err := driver.AsMLIR(m.module, "a rewrite")
	if err != nil {
		return nil, nil, err
	}
	resolved, err := options.resolve()
	if err = errors.Join(err, file.Err()); err != nil {
		return nil, nil, err
	}
	return driver.Rewrite(file, options.Entry, resolved, string(form))
}
