package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/internal/arrays"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/pipeline"
	"github.com/lawloom/lawloom/internal/seeded"
	"github.com/lawloom/lawloom/internal/whole"
	"github.com/lawloom/lawloom/internal/work"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

type buildCommand struct {
	sharedFlags
	Output string   `short:"o" required:"" placeholder:"FILE.o" help:"Where to write the object."`
	Header string   `placeholder:"FILE" help:"Where to write the header (default: FILE.h, beside the object)."`
	Name   string   `placeholder:"NAME" help:"What the names of the symbols start with (default: the function's name)."`
	Shape  []string `placeholder:"argN=2x3" sep:"none" help:"The shape of an argument that has dynamic sizes. Repeatable."`
}

func (*buildCommand) Help() string {
	return "Example:\n\n\tlawloom build model.mlir --weights weights.npz --name model -o model.o\n\tcc main.c model.o"
}

func (b *buildCommand) Run(c *console) error {
	headerPath, err := b.headerPath()
	if err != nil {
		return err
	}
	m := c.reading(b.File)
	defer m.stop()
	options, err := b.options()
	if err != nil {
		return err
	}
	g, signature, err := b.procedure(c)
	if err != nil {
		return err
	}
	signature.Name = cmp.Or(b.Name, signature.Name)
	signature.Notes = []string{"built from " + filepath.Base(b.File) + " by " + version()}

	// With every input given, elided weights get the values that run gives them.
	given := make([]*ir.Array, len(g.Args))
	for i := range given {
		given[i] = &ir.Array{}
	}
	random := work.DescribeRandom(seeded.Fill(g, given, false, 0), 0)
	m.stop()
	c.noteLaws(options.Theory)
	if random != "" {
		fmt.Fprintln(c.err, "note: using", random)
		signature.Notes = append(signature.Notes, "uses "+random)
	}

	m = c.meter("compiling")
	object, header, err := pipeline.Build(g, signature, options)
	if m.stop(); err != nil {
		return err
	}
	// The object comes last, so that a build system never takes it for fresh beside a stale header.
	if err := whole.Write(headerPath, header); err != nil {
		return err
	}
	return whole.Write(b.Output, object)
}

func (b *buildCommand) headerPath() (string, error) {
	stem, isObject := strings.CutSuffix(b.Output, ".o")
	path := cmp.Or(b.Header, stem+".h")
	switch {
	case b.Header == "" && !isObject:
		return "", diag.Errorf(diag.Span{}, "%s does not end in .o, so the header has no name", b.Output).WithHint("give it one with --header")
	case sameFile(path, b.Output):
		return "", fmt.Errorf("%s cannot be both the object and the header", path)
	case sameFile(path, b.File) || sameFile(b.Output, b.File):
		return "", fmt.Errorf("%s is the input, and would be overwritten", b.File)
	}
	return path, nil
}

// sameFile reports whether two paths spell one place.
func sameFile(a, b string) bool {
	a, errA := filepath.Abs(a)
	b, errB := filepath.Abs(b)
	return a == b && errA == nil && errB == nil
}

func (b *buildCommand) procedure(c *console) (g *ir.Graph, s lower.Signature, err error) {
	shapes, err := parseShapes(b.Shape)
	if err != nil {
		return nil, s, err
	}
	file, err := b.parse(c)
	if err != nil {
		return nil, s, err
	}
	weights, err := arrays.ReadArgs(b.Weights, nil)
	if err != nil {
		return nil, s, err
	}
	function, err := pipeline.Open(file, b.Entry, weights)
	if err != nil {
		return nil, s, err
	}
	return function.Procedure(shapes)
}

// shapeFlag admits only numbers that fit an int.
var shapeFlag = regexp.MustCompile(`^arg(\d{1,9})=(\d{1,18}(?:x\d{1,18})*)$`)

func parseShapes(flags []string) (map[int][]int, error) {
	shapes := map[int][]int{}
	for _, flag := range flags {
		match := shapeFlag.FindStringSubmatch(flag)
		if match == nil {
			return nil, fmt.Errorf("shape %q is not an argument and its sizes, such as arg0=8x512", flag)
		}
		position, _ := strconv.Atoi(match[1])
		if shapes[position] != nil {
			return nil, fmt.Errorf("arg%d is given two shapes", position)
		}
		for size := range strings.SplitSeq(match[2], "x") {
			n, _ := strconv.Atoi(size)
			shapes[position] = append(shapes[position], n)
		}
	}
	return shapes, nil
}
