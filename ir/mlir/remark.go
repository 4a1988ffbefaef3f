package mlir

import (
	"fmt"

	"github.com/lawloom/lawloom/ir"
)

// A Remark says why a rewrite of the text left some ops as they are.
type Remark struct {
	Span    ir.Span
	Message string
}

// String returns the remark as file:line:col: remark: message.
func (r Remark) String() string { return fmt.Sprintf("%s: remark: %s", r.Span, r.Message) }
