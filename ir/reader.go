package ir

// An Input is a program as a reader takes it.
type Input struct {
	Name string // for messages
	Data []byte // which the reader may keep, and nobody changes
	// Dir is the folder of the file, where a reader finds the data that lies
	// beside it. It is "" for a program that came from no file.
	Dir string
}

// A Module is what a reader makes of an [Input]. Nothing that takes one knows
// its format. It is safe for concurrent use.
//
// Positions are [Span]s of a text. The reader of a binary format makes that text
// itself, as a listing with a line for each op, and sets each [Source.Name].
type Module interface {
	// Function returns the function of a name, or for "" the one that a user would mean.
	Function(name string) (Function, error)
	// Survey returns graphs of the functions of a name, or for "" of all. It fails
	// if there are none of that name.
	Survey(name string) (*Survey, error)
}

// A Survey is as much of a module as can be classified.
type Survey struct {
	// Graphs have symbols for their dynamic sizes, and list the ops that they lack as Skipped.
	Graphs []*Graph
	// Unread is the errors of the parts of the module that are missing, or nil.
	Unread error
	// Advice, unless it is nil, says how to convert a module that has nothing to classify.
	Advice error
}

// A Function is an entry point of a module.
type Function interface {
	Signature() Signature
	// Graph returns a new graph, with a port for each argument and result of the
	// signature, or refuses what it cannot give the meaning of. There is a binding
	// for each argument, or else none, and then dynamic sizes are symbols.
	// If a binding leaves sizes open, each symbol of the graph stands alone as a size
	// of an argument, they are numbered from 0, and what else the graph needs of them is in
	// [Graph.Assumes]. An error then says nothing about the graphs of fixed sizes.
	// The weights that are part of the module are constants of the graph.
	Graph(args []Binding) (*Graph, error)
}

// A Signature is what can be told of a function without making its graph.
type Signature struct {
	Name          string
	Args, Results []Parameter
}

// A Parameter is an argument or a result of a function.
type Parameter struct {
	Name  string // as the module spells it, or ""
	Type  DType
	Shape []int // -1 for a dynamic size
	// SizeNames is nil, or has for each dynamic size its name or "". Sizes of one name are equal.
	SizeNames []string
	// Unsigned is as in an [Array].
	Unsigned bool
	// Scalar tells a number from an array of rank 0.
	Scalar bool
	// Bounds marks an argument whose value decides sizes or bounds loops. Like a
	// dynamic size, it is fixed for each graph.
	Bounds bool
	Span   Span
}

// A Binding is what is fixed of an argument for one graph.
type Binding struct {
	Shape []int // -1 leaves a dynamic size open, as a symbol
	// Value is set for a weight, and for an argument that [Parameter.Bounds]. The graph
	// may rely on it, but has a port for the argument even so.
	Value *Array
}
