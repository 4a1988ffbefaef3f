package ir

// A Graph is a function: stages in an order in which they can run.
type Graph struct {
	Name    string
	Args    []Port
	Results []Port // each the output of a stage, and no tensor twice
	Stages  []*Stage

	// Assumes holds conditions on symbols, each >= 0. The graph is the function's meaning
	// for the calls that meet them and whose shapes are those of Args: see [Graph.ReadSizes].
	// In such a call no symbol and no size is negative, but any may be 0 or 1.
	Assumes []Affine

	// Skipped holds the ops that have no stage, each with the reason. Their
	// results appear as further arguments, so such a graph is fit to classify
	// and not to run.
	Skipped []Skipped

	// Replaced is how many of the last results take the place of as many last arguments, in the next call.
	Replaced int

	// State holds the globals that keep their values from one call to the next.
	// The stages are those of a first call: stage i gives global i its initial value.
	State []Global
	// StateErr, unless it is nil, says why the function's globals cannot be kept.
	// Such a graph has no State, and is right only for a first call.
	StateErr error
}

// A Global is state: what it holds Before a call, and After it. Each is the output
// of a stage, and neither is a result.
type Global struct {
	Name          string
	Before, After *Tensor
}

// A Port is an argument or a result.
type Port struct {
	Tensor *Tensor
	// Shape is what the caller sees: the same elements in the same order as in
	// the tensor, whose own shape may split dimensions or drop those of size 1.
	Shape []Affine
	// Unsigned is set for a result of a type such as ui8.
	Unsigned bool
}

// Skipped is an op that could not be analyzed.
type Skipped struct {
	Source Source
	Reason string
}

// Producers returns the stage that defines each computed tensor.
func (g *Graph) Producers() map[*Tensor]*Stage {
	producers := map[*Tensor]*Stage{}
	for _, s := range g.Stages {
		for _, out := range s.Outputs {
			producers[out.Tensor] = s
		}
	}
	return producers
}

// Consumers returns the stages that read each tensor, in order.
func (g *Graph) Consumers() map[*Tensor][]*Stage {
	consumers := map[*Tensor][]*Stage{}
	for _, s := range g.Stages {
		for _, t := range s.Inputs() {
			consumers[t] = append(consumers[t], s)
		}
	}
	return consumers
}
