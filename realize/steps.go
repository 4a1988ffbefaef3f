package realize

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lawloom/lawloom/realize/dataflow"
	"github.com/lawloom/lawloom/realize/directive"
	"github.com/lawloom/lawloom/realize/kernel"
	"github.com/lawloom/lawloom/realize/polyhedral"
)

// A phase is a part of a plan. A step cannot follow one of a later phase.
type phase int

const (
	applyingLaws phase = iota
	choosingStorage
	recomputing // after the choices that count on a value having one reader
	formingKernels
)

// A verb is one kind of step. It acts on the graph, or in the kernel of its first
// name: on that stage's nest, or on the loops around that statement.
type verb struct {
	name, form, effect string
	phase              phase

	onSchedule  func(*Schedule, directive.Step) error
	onGraph     func(*dataflow.Graph, directive.Step) error
	onSet       func(*kernel.Set, directive.Step) error
	onNest      func(*kernel.Kernel, *kernel.Nest, directive.Step) error
	onStatement kernel.Transformation
}

// verbs is every kind of step, in the order in which a plan takes them.
var verbs = []verb{
	{name: sizesVerb, form: "SIZE...", phase: applyingLaws, onSchedule: (*Schedule).checkSizes,
		effect: "state the typical value of each dynamic size, as in s0=1 s1=128"},
	{name: "online", form: "FOLD... dN", phase: applyingLaws, onGraph: dataflow.Online,
		effect: "compute dependent reductions in one pass, along loop dN of the first"},
	{name: "replace", form: "FOLD FORM", phase: applyingLaws, onGraph: dataflow.Replace,
		effect: "replace a reduction by another form that was derived for it"},

	{name: "inline", form: "STAGE", phase: choosingStorage, onGraph: dataflow.Inline,
		effect: "compute a stage where it is read"},
	{name: "collect", form: "STAGE", phase: choosingStorage, onGraph: dataflow.Collect,
		effect: "turn a run of sums and products by constants into one multiply-add"},
	{name: "widen", form: "FOLD", phase: choosingStorage, onGraph: dataflow.Widen,
		effect: "keep a sum of 16-bit floats in f32 until it ends, in a stage FOLD.sum"},
	{name: "hoist", form: "STAGE", phase: choosingStorage, onGraph: dataflow.Hoist,
		effect: "give work that the loops repeat a stage of its own, STAGE.term"},
	{name: "narrow", form: "STAGE", phase: choosingStorage, onGraph: dataflow.Narrow,
		effect: "store the constants that it reads at their own width, and widen them on each call, in STAGE.wide"},
	{name: "rfactor", form: "FOLD dN=SIZE", phase: choosingStorage, onGraph: dataflow.RFactor,
		effect: "reduce pieces apart, in a stage FOLD.pieces, and merge them"},
	{name: "layout", form: "TENSOR dN", phase: choosingStorage, onGraph: dataflow.Layout,
		effect: "store an intermediate with that dimension innermost"},

	{name: "sample", form: "FOLD READER", phase: recomputing, onGraph: dataflow.Sample,
		effect: "compute just the elements that the reader gathers, in a stage FOLD.sample"},
	{name: "clone", form: "STAGE READER...", phase: recomputing, onGraph: dataflow.Clone,
		effect: "compute the stage again for these readers, as STAGE.copy"},

	{name: "fuse", form: "STAGE...", phase: formingKernels, onSet: fuse,
		effect: "make one kernel of these stages"},
	{name: "join", form: "NAME NAME [dN]", phase: formingKernels, onNest: joinNest, onStatement: joinStatement,
		effect: "move the second into the loops of the first; for statements, into the loop dN beside its own"},
	{name: "distribute", form: "STATEMENT dN", phase: formingKernels, onStatement: onLoop((*polyhedral.Schedule).Distribute),
		effect: "divide the loop into as many as its dependences allow"},
	{name: "partition", form: "STATEMENT dN", phase: formingKernels, onStatement: onLoop((*polyhedral.Schedule).Partition),
		effect: "cut the loop at the iteration that stores what the others read, into STATEMENT.0, .1 and .2"},
	{name: "wrap", form: "STATEMENT dN", phase: formingKernels, onStatement: onLoop((*polyhedral.Schedule).Wrap),
		effect: "put a loop of one iteration around dN, so that it can join a deeper nest"},
	{name: "reverse", form: "STATEMENT dN", phase: formingKernels, onStatement: onLoop((*polyhedral.Schedule).Reverse),
		effect: "run the loop backwards"},
	{name: "shift", form: "STATEMENT dN[=BY]", phase: formingKernels, onStatement: shift,
		effect: "delay the loop; without a number, by the least that lets it join the loop before it"},
	{name: "skew", form: "STATEMENT dN dM[=FACTOR]", phase: formingKernels, onStatement: skew,
		effect: "add a multiple of dN to dM; without a factor, the least that works"},
	{name: "stream", form: "FOLD dN=SIZE", phase: formingKernels, onNest: stream,
		effect: "run a reduction, and what feeds it, block by block"},
	{name: "tile", form: "NAME dN=SIZE...", phase: formingKernels, onNest: tileNest, onStatement: tileStatement,
		effect: "add a loop over the tiles of each; those of a kernel's last stage run in parallel"},
	{name: "parallelize", form: "STATEMENT dN", phase: formingKernels, onStatement: onLoop((*polyhedral.Schedule).Parallelize),
		effect: "share the loop's iterations among threads"},
	{name: "splitk", form: "FOLD dN=SIZE", phase: formingKernels, onNest: splitK,
		effect: "deal the blocks of an online reduction out to threads"},
	{name: "skip", form: "FOLD", phase: formingKernels, onNest: func(k *kernel.Kernel, _ *kernel.Nest, _ directive.Step) error { return k.Skip() },
		effect: "leave out the blocks of the kernel's reductions that a mask hides"},
	{name: "interchange", form: "NAME dN...", phase: formingKernels, onNest: reshaping(interchange), onStatement: interchangeStatement,
		effect: "put the loops in this order; of a stage name them all, reductions last"},
	{name: "vectorize", form: "NAME dN", phase: formingKernels, onNest: reshaping(vectorize), onStatement: onLoop((*polyhedral.Schedule).Vectorize),
		effect: "lay the loop across the lanes of vectors"},
	{name: "unroll", form: "NAME dN=COPIES...", phase: formingKernels, onNest: reshaping(unroll), onStatement: unrollStatement,
		effect: "set the register tile; along the lanes, a copy is a vector"},
	{name: "pack", form: "NAME TENSOR [dN]", phase: formingKernels, onNest: packNest, onStatement: packStatement,
		effect: "read from a dense copy that is contiguous along the lanes; for a statement, made before each run of dN"},
	{name: "prefetch", form: "STAGE TENSOR", phase: formingKernels, onNest: prefetch,
		effect: "fetch the next tile or block of a tensor early"},
	{name: "nontemporal", form: "STAGE", phase: formingKernels, onNest: func(k *kernel.Kernel, n *kernel.Nest, _ directive.Step) error { return k.Nontemporal(n) },
		effect: "store the outputs past the caches"},
}

// Usage lists how each step is written, and what it does.
func Usage() string {
	var out strings.Builder
	for i, v := range verbs {
		if i > 0 && v.phase != verbs[i-1].phase {
			out.WriteString("\n")
		}
		fmt.Fprintf(&out, "  %s %s: %s\n", v.name, v.form, v.effect)
	}
	return out.String()
}

// A step's outline has an n for each name, a d for each loop, and a = for each size.
// These turn the words of a form into a pattern for that.
var (
	formWords = regexp.MustCompile(`\[d[NM]\]|d[NM](\[=\w+\]|=\w+)?|[A-Z]+|\.\.\.| `)
	patterns  = sync.OnceValue(func() map[string]*regexp.Regexp {
		all := map[string]*regexp.Regexp{}
		for _, v := range verbs {
			all[v.name] = regexp.MustCompile("^" + formWords.ReplaceAllStringFunc(v.form, patternOf) + "$")
		}
		return all
	})
)

func patternOf(word string) string {
	switch {
	case word == " ":
		return ""
	case word == "...":
		return "+"
	case word[0] == '[':
		return "d?"
	case word[0] != 'd':
		return "n"
	case strings.Contains(word, "["):
		return "d=?"
	case strings.Contains(word, "="):
		return "(d=)"
	}
	return "d"
}

// verbOf returns the verb of a step, if the step is written as that verb's are.
func verbOf(step directive.Step) (*verb, error) {
	i := slices.IndexFunc(verbs, func(v verb) bool { return v.name == step.Verb })
	if i < 0 {
		var names []string
		for _, v := range verbs {
			names = append(names, v.name)
		}
		return nil, directive.Invalid("unknown step %q; the steps are %s", step.Verb, strings.Join(slices.Sorted(slices.Values(names)), ", "))
	}
	outline := strings.Repeat("n", len(step.Names))
	for _, c := range step.Loops {
		switch {
		case c.Loop < 0 || c.Size < 0:
			outline += "-"
		case c.Size > 0:
			outline += "d="
		default:
			outline += "d"
		}
	}
	if !patterns()[step.Verb].MatchString(outline) {
		return nil, directive.Invalid("this step is written %q", step.Verb+" "+verbs[i].form)
	}
	return &verbs[i], nil
}
