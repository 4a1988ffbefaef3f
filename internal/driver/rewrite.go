package driver

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	writer "github.com/lawloom/lawloom/lower/mlir"
	"github.com/lawloom/lawloom/properties"
)

// The forms that [Rewrite] writes.
const (
	ToLoops     = "loops"
	ToLinalg    = "linalg"
	ToAnnotated = "annotated"
)

// These leave a region as it is, and that is as its plan has it.
var (
	errApplied   = errors.New("the laws have been applied already")
	errNoRewrite = errors.New("no rewrite by laws is both allowed and worth taking")
)

// Rewrite returns a file's text with its regions in a form, or only those of the
// function named entry. Each remark says why some ops were left as they are. It
// fails if a region does not fit the options' plan, memory budget or requirements.
func Rewrite(file *mlir.File, entry string, options Options, form string) ([]byte, []mlir.Remark, error) {
	switch form {
	case ToAnnotated:
		return writer.Annotate(file, entry, verdicts(classify.Graphs(options.Theory, file.Graphs()...)))
	case ToLoops, ToLinalg:
	default:
		return nil, nil, fmt.Errorf("the form %q is not %s, %s or %s", form, ToLoops, ToLinalg, ToAnnotated)
	}
	options.Target.BF16, options.Target.VNNI = false, false // no op of MLIR's stands for those instructions
	file, kept, err := writer.CarryLanes(file, entry, laneLaw(options))
	if err != nil {
		return nil, nil, err
	}
	var fatal error
	generate := func(r *writer.Region) (writer.Code, error) {
		if r.Rewritten && form == ToLinalg {
			return writer.Code{}, errApplied
		}
		b := &build{Options: options, graph: r.Graph, rewritten: r.Rewritten}
		if r.Rewritten {
			b.Drift = b.spentContract()
		}
		if fatal = cmp.Or(fatal, b.through("schedule")); fatal != nil {
			return writer.Code{}, fatal
		}
		if form == ToLoops {
			return b.loopsAsMLIR(r)
		}
		return b.linalg(r)
	}
	placed := map[diag.Span]placement{}
	text, remarks, err := writer.Replace(file, entry, func(r *writer.Region) (writer.Code, error) {
		code, err := generate(r)
		at := placement{r.Graph, err}
		if errors.Is(err, errApplied) || errors.Is(err, errNoRewrite) {
			at.err = nil
		}
		for _, op := range opsOf(r.Graph) {
			placed[op] = at
		}
		return code, err
	})
	if err = cmp.Or(err, fatal); err != nil {
		return nil, nil, err
	}
	if err := checkPlacements(file, entry, options.Theory, form, placed); err != nil {
		return nil, nil, err
	}
	remarks = append(kept, remarks...)
	slices.SortStableFunc(remarks, func(a, b mlir.Remark) int { return cmp.Compare(a.Span.Start, b.Span.Start) })
	return text, remarks, nil
}

// spentContract returns what is left of the contracts once laws have been applied: no law, and any order only if all allow it.
func (b *build) spentContract() properties.Contract {
	b.normal = normal.Form(b.graph)
	budget := b.budget()
	for _, c := range append(slices.Collect(maps.Values(budget.DriftAt)), budget.Drift) {
		if !c.Reorders() {
			return c
		}
	}
	reorder, _ := properties.ParseContract("reorder")
	return reorder
}

func (b *build) loopsAsMLIR(r *writer.Region) (writer.Code, error) {
	program := b.schedule.Loops()
	grows := func(buffer *loop.Buffer) bool { return buffer.Shape != nil && buffer.Kind >= loop.Shared }
	if b.space.Budget.Memory > 0 && slices.ContainsFunc(program.Buffers, grows) {
		return writer.Code{}, errors.New("the workspace would grow with a dynamic size, and so might pass the memory budget")
	}
	return writer.Loops(r, program, b.Target.Threads)
}

func (b *build) linalg(r *writer.Region) (writer.Code, error) {
	g, units, err := b.schedule.AfterLaws()
	if len(units) == 0 {
		return writer.Code{}, cmp.Or(err, errNoRewrite)
	}
	return writer.Linalg(r, g, units)
}

// verdicts returns what gives the attributes of each op, when it is asked in the order of the text.
func verdicts(report *classify.Report) func(ir.Source) (string, error) {
	ops, regions := map[int][]*classify.Op{}, map[int][]string{}
	for _, op := range report.Ops {
		ops[op.Line] = append(ops[op.Line], op)
	}
	for id, r := range report.Regions {
		for _, line := range r.Lines {
			regions[line] = append(regions[line], fmt.Sprintf("{id = %d, classes = %s}", id, quoted(r.Classes)))
		}
	}
	return func(source ir.Source) (string, error) {
		line := source.Span.Line()
		i := slices.IndexFunc(ops[line], func(op *classify.Op) bool { return op.Name == source.Op })
		if i < 0 {
			return "", errors.New("it has no verdict")
		}
		op := ops[line][i]
		if ops[line] = slices.Delete(ops[line], i, i+1); op.Skipped != "" {
			return "", errors.New(op.Skipped)
		}
		return fmt.Sprintf("lawloom.properties = %s, lawloom.classes = %s, lawloom.regions = [%s]",
			quoted(op.Properties), quoted(op.Classes), strings.Join(regions[line], ", ")), nil
	}
}

func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = strconv.Quote(name)
	}
	return "[" + strings.Join(list, ", ") + "]"
}
