package rules

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/accuracy"
)

type lossQuery struct {
	law      string
	from, to ir.Key
	parts    string
}

// Loss says how a rule loses accuracy in floats, with a witness, or returns "".
func (b *Book) Loss(rule Rule) string {
	if rule.Law.Exact {
		return ""
	}
	return b.remembered(rule, nil, func() string {
		if loss := rule.Law.Loss(rule.From != rule.Law.Left); loss != "" {
			return "law " + rule.Law.Name + " " + loss
		}
		return ""
	})
}

// LossWithin is [Book.Loss] for a use in which guards watch the arithmetic that
// joins some parts of the rule's result, so that only a loss inside them counts.
func (b *Book) LossWithin(rule Rule, parts []*ir.Expr) string {
	if rule.Law.Exact || !slices.ContainsFunc(parts, func(part *ir.Expr) bool { return !accuracy.RoundsOnce(part) }) {
		return ""
	}
	return b.remembered(rule, parts, func() string {
		if (accuracy.Rewrite{From: rule.From, To: rule.To, When: rule.Law.When}).Keeps(parts...) {
			return ""
		}
		return b.Loss(rule)
	})
}

func (b *Book) remembered(rule Rule, parts []*ir.Expr, judge func() string) string {
	query := lossQuery{law: fmt.Sprint(rule.Law.Name, rule.Law.Span), from: rule.From.Key(), to: rule.To.Key()}
	for _, part := range parts {
		key := part.Key()
		query.parts += string(key[:])
	}
	loss, ok := b.losses[query]
	if !ok {
		loss = judge()
		b.losses[query] = loss
	}
	return loss
}
