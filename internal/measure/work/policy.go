package work

import (
	"os"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/diag"
)

// PolicyFile returns the path that the name of a policy is, or "" for one that is built in.
func PolicyFile(name string) string {
	if name == "learned" || name == "analytic" {
		return ""
	}
	return name
}

func readPolicy(name string) (*costpolicy.Policy, error) {
	switch name {
	case "", "learned":
		return nil, nil
	case "analytic":
		return costpolicy.Analytic(), nil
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
