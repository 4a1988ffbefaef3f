package driver

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// A Request is a program and everything that a user can say about it, as plain
// values. Zero values are the defaults.
//
// A field is all it takes to declare an option. Its tags make it a flag of the
// commands and a key of the jobs for workers, and a child process gets the whole
// struct. Paths have no key, since they mean nothing on another machine.
type Request struct {
	Name  string `json:"-" kong:"-"` // of the text, for errors
	Text  []byte `json:"-" kong:"-"`
	Dir   string `json:"-" kong:"-"` // see [ir.Input]
	Part  *int   `json:"part,omitempty" placeholder:"N" help:"Take only this part, from 1, of a split file or a log of passes."`
	Entry string `json:"entry,omitempty" placeholder:"NAME" help:"The function (default: main, or the only public one)."`

	Laws      []string `json:"-" placeholder:"FILE" sep:"none" group:"Laws" help:"Check a law file and use it too. Repeatable."`
	LawText   string   `json:"law_text,omitempty" kong:"-"` // laws that are in no file
	NoPrelude bool     `json:"no_prelude,omitempty" group:"Laws" help:"Leave out the built-in laws."`

	Weights []string `json:"-" placeholder:"FILE" sep:"none" group:"Compiling" help:"Arguments to treat as constants. Repeatable."`
	Drift   string   `json:"drift,omitempty" placeholder:"D" predictor:"drift" group:"Compiling" help:"exact, reorder, or the error that a rewrite may add (default: 1e-3 in f32)."`
	Memory  string   `json:"memory,omitempty" placeholder:"SIZE" group:"Compiling" help:"The most workspace to use, such as 8MiB."`
	Threads int      `json:"threads,omitempty" placeholder:"N" group:"Compiling" help:"The number of threads (default: one for each CPU)."`
	ISA     ir.ISA   `json:"isa,omitempty" name:"isa" placeholder:"ISA" predictor:"isa" group:"Compiling" help:"avx2 or avx512 (default: the widest that this machine runs)."`
	Policy  string   `json:"-" placeholder:"POLICY" predictor:"policy" group:"Compiling" help:"What ${policy_role=chooses the plan}: learned, analytic, or a file that train wrote (default: learned)."`
	Plan    string   `json:"-" placeholder:"FILE" group:"Compiling" help:"Follow this plan, as --print plan writes it."`

	Inputs        []string `json:"-" placeholder:"FILE" sep:"none" group:"Data" help:"Arrays named for the arguments, or arg0, arg1, ..., in .npz, .safetensors or .npy (default: random). Repeatable."`
	Shape         []string `json:"shape,omitempty" placeholder:"NAME=N" group:"Data" help:"Numbers for dynamic sizes: by their names, as in batch=8,length=128, or for a whole argument, as in x=8x512. Repeatable."`
	AllSizes      bool     `json:"dynamic,omitempty" kong:"-"`       // whether plans are searched for all sizes, with those of the inputs as the typical ones
	InputsBefore  []int    `json:"inputs_before,omitempty" kong:"-"` // for each of Weights, how many of Inputs were typed before it
	RandomWeights bool     `json:"random_weights,omitempty" group:"Data" help:"Replace the weights that are elided or all one value by random ones, scaled so that every layer matters."`
	RealWeights   bool     `json:"real_weights,omitempty" kong:"-"` // whether elided weights are refused, unless random ones are asked for
	Seed          uint64   `json:"seed,omitempty" placeholder:"N" group:"Data" help:"The seed of whatever is random."`
}

// Options are what the stages need of a [Request], parsed and with its files read.
type Options struct {
	Theory *properties.Theory
	Target ir.Target
	// Where these are zero, the theory's policies decide.
	Drift  properties.Contract
	Memory int

	Policy    *costpolicy.Policy // nil for the default
	Plan      *realize.Plan      // nil to let the policy choose, as it does far from the sizes that a plan states
	Interpret bool               // whether to generate no code
	// MayRefuse has symbols refused where numbers would take far less work.
	MayRefuse bool
	// Sizes, unless it is nil, has the symbols of the call that is to be described, and whose results are made by default.
	Sizes []int
	// InPlace has calls write only what changes in a state. That changes the stages, which a plan names.
	InPlace bool
	// Bare leaves machine code with only what its calls need: no schedule, and of its graph the ports and the globals.
	Bare bool
	// Revisable keeps what it takes to allocate the registers of machine code again.
	Revisable bool
}

// Files returns the paths that a request makes the compiler read, but for that of the program. Some may be "".
func (r Request) Files() []string {
	paths := slices.Concat(lawFiles(r.Laws), r.Weights, r.Inputs, []string{r.Plan})
	if builtInPolicies[r.Policy] == nil {
		paths = append(paths, r.Policy)
	}
	return paths
}

// Options checks the values that say how to compile, and reads the files that they name.
func (r Request) Options() (o Options, err error) {
	if o.Target, err = Target(r.ISA, r.Threads); err != nil {
		return o, err
	}
	if o.Drift, err = properties.ParseContract(r.Drift); err != nil {
		return o, err
	}
	if o.Memory, err = parseMemory(r.Memory); err != nil {
		return o, err
	}
	if o.Policy, err = readPolicy(r.Policy); err != nil {
		return o, err
	}
	if o.Plan, err = readPlan(r.Plan); err != nil {
		return o, err
	}
	if !r.NoPrelude {
		o.Theory = properties.Prelude()
	}
	if o.Theory, err = properties.Load(o.Theory, r.Laws...); err != nil || r.LawText == "" {
		return o, err
	}
	o.Theory, err = properties.LoadText(o.Theory, "<laws>", []byte(r.LawText))
	return o, err
}

// maxThreads is above the size of any machine.
const maxThreads = 4096

// Target returns this machine, with the instruction set and the number of threads if they are not zero.
func Target(isa ir.ISA, threads int) (ir.Target, error) {
	target := ir.Host()
	target.ISA, target.Threads = cmp.Or(isa, target.ISA), cmp.Or(threads, target.Threads)
	switch {
	case target.ISA != ir.AVX2 && target.ISA != ir.AVX512:
		return target, fmt.Errorf("instruction set %q is not %s or %s", isa, ir.AVX2, ir.AVX512)
	case threads < 0 || threads > maxThreads:
		return target, fmt.Errorf("the number of threads, %d, is not between 1 and %d", threads, maxThreads)
	}
	return target, nil
}

func parseMemory(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt {
		return 0, fmt.Errorf("memory %q is not a positive size such as 8MiB", text)
	}
	return int(size), nil
}

var builtInPolicies = map[string]func() *costpolicy.Policy{
	"learned":  func() *costpolicy.Policy { return nil }, // the default, whose weights are read only if it is asked
	"analytic": costpolicy.Analytic,
}

func readPolicy(name string) (*costpolicy.Policy, error) {
	if builtIn := builtInPolicies[cmp.Or(name, "learned")]; builtIn != nil {
		return builtIn(), nil
	}
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, diag.Errorf(diag.Span{}, "%w", err).WithHint("a policy is learned, analytic, or a file that lawloom train wrote")
	}
	policy, err := costpolicy.ParsePolicy(data)
	if err != nil {
		return nil, diag.Errorf(diag.Span{}, "%s: %w", name, err)
	}
	return policy, nil
}

func readPlan(path string) (*realize.Plan, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	plan, err := realize.ParsePlan(path, text)
	return &plan, err
}
