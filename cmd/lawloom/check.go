package main

import (
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/properties"
)

type checkCommand struct {
	Files     []string `arg:"" name:"file" help:"Law files, or - for standard input."`
	NoPrelude bool     `help:"Leave out the built-in classes."`
	JSON      bool     `help:"Print the verdicts as JSON."`
}

// A verdict is a [properties.Verdict] as JSON has it.
type verdict struct {
	Subject string            `json:"subject"`
	File    string            `json:"file"`
	Line    int               `json:"line"`
	Status  properties.Status `json:"status"`
	Detail  string            `json:"detail"`
	Guard   string            `json:"guard,omitempty"`
	Losses  []string          `json:"losses,omitempty"`
	Note    string            `json:"note,omitempty"`
}

func (*checkCommand) Help() string {
	return "A false law gets a counterexample, and the exit status is 1.\n\nExample:\n\n\tlawloom check mine.laws"
}

func (cmd *checkCommand) Run(ctx context.Context, c *console) error {
	base := properties.Prelude()
	if cmd.NoPrelude {
		base = nil
	}
	var errs *multierror.Error
	all := []verdict{}
	for _, path := range cmd.Files {
		name, verdicts, err := checkLaws(ctx, c, base, path)
		for _, v := range verdicts {
			all = append(all, verdict{v.Subject, v.Span.File.Name, v.Span.Line(), v.Status, v.Detail, v.Guard, v.Losses, v.Note})
		}
		if !cmd.JSON && (err == nil || len(verdicts) > 0) {
			printVerdicts(c, name, verdicts)
		}
		errs = multierror.Append(errs, err)
	}
	if cmd.JSON {
		errs = multierror.Append(errs, c.printJSON(map[string][]verdict{"verdicts": all}))
	}
	return errs.ErrorOrNil()
}

func checkLaws(ctx context.Context, c *console, base *properties.Theory, path string) (name string, verdicts []properties.Verdict, err error) {
	m := c.reading(path)
	defer m.stop()
	if path != "-" {
		checker := properties.Checker{Progress: m.counter("checking", "statements")}
		verdicts, err = checker.Check(ctx, base, path)
		return path, verdicts, err
	}
	name, text, err := c.read(path)
	if err == nil {
		m.now("checking")
		verdicts, err = properties.Check(base, name, text)
	}
	return name, verdicts, err
}

func printVerdicts(c *console, name string, verdicts []properties.Verdict) {
	table := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	counts := map[properties.Status]int{}
	for _, v := range verdicts {
		counts[v.Status]++
		status := string(v.Status)
		if v.Status != properties.Refuted { // whose detail is in the error
			status += " " + v.Detail
		}
		fmt.Fprintf(table, "%s:%d\t%s\t%s\n", v.Span.File.Name, v.Span.Line(), v.Subject, status)
		if v.Guard != "" {
			fmt.Fprintf(table, "\t\tneeds a guard: %s\n", v.Guard)
		}
		for _, loss := range v.Losses {
			fmt.Fprintf(table, "\t\t%s\n", loss)
		}
		if v.Note != "" {
			fmt.Fprintf(table, "\t\t%s\n", v.Note)
		}
	}
	table.Flush()
	fmt.Fprintf(c.out, "%s: %d proved, %d tested, %d refuted\n", name, counts[properties.Proved], counts[properties.Tested], counts[properties.Refuted])
}

// noteLaws tells of the laws that were given and will make no difference.
func (c *console) noteLaws(theory *properties.Theory) {
	for _, law := range theory.Laws {
		if law.Note != "" {
			fmt.Fprintf(c.err, "%s: note: law %s is %s\n", law.Span, law.Name, law.Note)
		}
	}
}
