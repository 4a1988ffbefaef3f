package classify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/properties"
)

// mostListed is the most lines that a sentence lists; of more it gives the span.
const mostListed = 6

// String returns the report for people. Ops with the same verdicts share a row,
// and so do the regions of repeated layers.
func (r *Report) String() string {
	if len(r.Ops) == 0 {
		return "No Linalg ops or loop nests.\n"
	}
	var out strings.Builder
	r.writeOps(&out)
	r.writeStatements(&out)
	chains := slices.DeleteFunc(slices.Clone(r.Regions), func(region *Region) bool { return region.Summary == nil })
	writeRegions(&out, slices.DeleteFunc(slices.Clone(r.Regions), func(region *Region) bool { return region.Summary != nil || region.Form != "" }))
	r.writeForms(&out)
	for _, same := range groupBy(chains, (*Region).signature) {
		region := same[0]
		fmt.Fprintf(&out, "\nOne pass over %s, %s%s\n", region.Axis, lineList(region.shown), repeats(same, (*Region).firstLine))
		writeRows(&out, row{"nodes", r.nodesAt(region.shown)}, row{"classes", []string{region.classList()}})
		if hasBound(region.profile) {
			writeFormulas(&out, *region.Summary)
			region.writeCosts(&out)
		} else {
			why := region.profile.Property(properties.PropertyBoundedEquiv).Reason()
			writeRows(&out, row{"drift", []string{"no bound, so this pass is never taken", why}})
		}
	}
	for _, same := range groupBy(r.Refusals, func(f *Refusal) string { return f.Axis.Extent + f.Subterm + f.Reason }) {
		f := same[0]
		fmt.Fprintf(&out, "\n%s over %s, %s%s\n", f.heading(), f.Axis, lineList(f.shown), repeats(same, func(f *Refusal) int { return f.shown[0] }))
		writeRows(&out, row{"nodes", r.nodesAt(f.shown)})
		fmt.Fprintf(&out, "  at line %d, %s %s\n", f.Line, f.Subterm, f.Reason)
		writeRows(&out, row{"where", f.Where})
	}
	r.writeUnused(&out)
	return out.String()
}

func (f *Refusal) heading() string {
	if f.Status == algebra.Unknown.String() {
		return "Unknown whether there is one pass"
	}
	return "No single pass"
}

// String returns the axis's name and extent.
func (a *Axis) String() string {
	if a == nil {
		return "-"
	}
	return a.Name + " of " + a.Extent
}

func (r *Report) writeOps(out *strings.Builder) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	hasNodes := slices.ContainsFunc(r.Ops, func(op *Op) bool { return op.Node != "" })
	label := func(name, node string) string {
		if hasNodes {
			return name + "\t" + cmp.Or(node, "-")
		}
		return name
	}
	fmt.Fprintln(table, label("OP", "FIRST NODE")+"\tLINES\tCLASSES\tPROPERTIES")
	for _, same := range groupBy(r.Ops, func(op *Op) string { return fmt.Sprint(op.Name, op.Properties, op.Classes, op.Unknown, op.Skipped) }) {
		op, lines := same[0], make([]int, len(same))
		for i := range same {
			lines[i] = same[i].Line
		}
		properties := strings.Join(op.Properties, " ")
		if op.Skipped != "" {
			properties = "unknown: " + op.Skipped
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", label(op.Name, op.Node), numbers(lines, 3), op.classList(), cmp.Or(properties, "-"))
	}
	table.Flush()
}

// nodesAt names the first and the last node on some sorted lines, or returns nil if none has a name.
func (r *Report) nodesAt(lines []int) []string {
	var names []string
	for _, line := range lines {
		if at, found := slices.BinarySearchFunc(r.Ops, line, func(op *Op, line int) int { return cmp.Compare(op.Line, line) }); found && r.Ops[at].Node != "" {
			names = append(names, r.Ops[at].Node)
		}
	}
	if names = slices.Compact(names); len(names) < 2 {
		return names
	}
	return []string{names[0] + " to " + names[len(names)-1]}
}

func writeRegions(out *strings.Builder, regions []*Region) {
	if len(regions) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nREGION\tAXIS\tCLASSES\tWORK\tMEMORY")
	for _, same := range groupBy(regions, (*Region).signature) {
		region := same[0]
		fmt.Fprintf(table, "%s%s\t%s\t%s\t%s\t%s\n", numbers(region.shown, 3), repeats(same, nil), region.Axis, region.classList(),
			region.Written.WorkText(), region.Written.MemoryText())
	}
	table.Flush()
}

func (r *Report) writeForms(out *strings.Builder) {
	forms := slices.DeleteFunc(slices.Clone(r.Regions), func(region *Region) bool { return region.Form == "" })
	for _, same := range groupBy(forms, (*Region).signature) {
		region := same[0]
		fmt.Fprintf(out, "\nThe form %s, %s%s\n", region.Form, lineList(region.shown), repeats(same, (*Region).firstLine))
		writeRows(out, row{"nodes", r.nodesAt(region.shown)}, row{"classes", []string{region.classList()}})
		region.writeCosts(out)
	}
}

func (r *Region) writeCosts(out *strings.Builder) {
	writeRows(out, row{"work", []string{fmt.Sprintf("%s operations as written, %s as derived", r.Written.WorkText(), r.Derived.WorkText())}},
		row{"memory", []string{fmt.Sprintf("%s between ops as written, %s as derived", r.Written.MemoryText(), r.Derived.MemoryText())}})
	if r.Plan != nil {
		writeRows(out, row{"plan", []string{r.Plan.String()}})
	}
}

func (v *Verdicts) classList() string {
	list := cmp.Or(strings.Join(v.Classes, " "), "-")
	if len(v.Policies) > 0 {
		list += " (policy " + strings.Join(v.Policies, ", ") + ")"
	}
	return list
}

func (r *Region) firstLine() int { return r.shown[0] }

// signature is equal for the regions of repeated layers.
func (r *Region) signature() string {
	signature := fmt.Sprint(r.Form, r.Classes, r.Written, r.Derived, r.Plan != nil && r.Plan.Taken)
	if r.Axis != nil {
		signature += r.Axis.Extent
	}
	if r.Summary != nil {
		signature += fmt.Sprint(r.Summary.State, r.Summary.Finish)
	}
	return signature
}

// groupBy collects the items that have the same key, in the order of their first.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	at := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := at[k]; !ok {
			at[k], groups = len(groups), append(groups, nil)
		}
		groups[at[k]] = append(groups[at[k]], item)
	}
	return groups
}

// repeats says how many more there are like the first and, given a way to tell, where.
func repeats[T any](same []T, line func(T) int) string {
	if len(same) == 1 {
		return ""
	}
	text := fmt.Sprintf(" and %d alike", len(same)-1)
	if line == nil {
		return text
	}
	var lines []int
	for _, item := range same[1:] {
		lines = append(lines, line(item))
	}
	slices.Sort(lines)
	return text + ", from " + lineList(lines)
}

type row struct {
	title string
	lines []string
}

func writeRows(out *strings.Builder, rows ...row) {
	for _, row := range rows {
		for _, line := range row.lines {
			fmt.Fprintf(out, "  %-8s %s\n", row.title, line)
			row.title = ""
		}
	}
}

func writeFormulas(out *strings.Builder, f algebra.Formulas) {
	var inputs []string
	if len(f.Inputs) > 0 {
		inputs = []string{strings.Join(f.Inputs, ", ")}
	}
	writeRows(out, row{"reads", inputs}, row{"state", f.State}, row{"merge", f.Merge}, row{"finish", f.Finish})
}

// lineList writes sorted lines after the word for them.
func lineList(lines []int) string {
	if len(lines) == 1 {
		return "line " + strconv.Itoa(lines[0])
	}
	return "lines " + numbers(lines, mostListed)
}

// numbers writes sorted lines: all of them if they are few, and else their span and number.
func numbers(lines []int, most int) string {
	lines = slices.Compact(slices.Clone(lines))
	if len(lines) > most {
		return fmt.Sprintf("%d-%d (%d ops)", lines[0], lines[len(lines)-1], len(lines))
	}
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i] = strconv.Itoa(line)
	}
	return strings.Join(texts, ", ")
}
