package lawloom

import (
	"github.com/lawloom/lawloom/corpus/randomdata"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/realize"
)

// A Lab is the legal plans of one function, and the means to measure them in this
// process. Those are what [costpolicy.Tune] and [costpolicy.NewEnv] need. It is not safe for concurrent use.
type Lab struct {
	Space    *realize.Space
	Measurer costpolicy.Measurer

	comparer *measure.Comparer
}

// Lab opens one for a function. Its plans run on the inputs, or without any on
// seeded random ones. The options' State, Policy, Plan and MaxShapes are not used.
//
// Where [Module.Compile] would compile once for all sizes, the plans hold for all, and
// take those of the inputs for typical. With Specialize, they are for just those.
func (m *Module) Lab(options Options, inputs ...*Array) (*Lab, error) {
	resolved, err := options.resolve()
	if err != nil {
		return nil, err
	}
	function, err := m.open(options)
	if err != nil {
		return nil, err
	}
	if len(inputs) == 0 {
		inputs = make([]*Array, len(function.Inputs))
	} else if err := function.CheckInputs(inputs); err != nil {
		return nil, err
	}
	g, err := function.Graph(inputs)
	if err != nil {
		return nil, err
	} else if err := measure.FitsMachine(g, false); err != nil {
		return nil, err
	}
	inputs = randomdata.Fill(g, inputs, false, 0).Args
	var prepared *driver.Prepared
	if !function.IsStatic() && !options.Specialize {
		prepared, err = prepareGeneral(function, inputs, resolved)
	}
	if prepared == nil || err != nil {
		if prepared, err = driver.Prepare(g, resolved); err != nil {
			return nil, err
		}
	}
	comparer := measure.NewComparer(prepared, inputs)
	return &Lab{prepared.Space(), comparer, comparer}, nil
}

func prepareGeneral(function *driver.Function, inputs []*Array, options driver.Options) (*driver.Prepared, error) {
	g, err := function.GeneralGraph()
	if err != nil {
		return nil, err
	}
	if g, options.Sizes, err = driver.TypicalOf(g, inputs); err != nil {
		return nil, err
	}
	options.MayRefuse = true
	return driver.Prepare(g, options)
}

// Close frees the code that the lab keeps.
func (l *Lab) Close() { l.comparer.Close() }
