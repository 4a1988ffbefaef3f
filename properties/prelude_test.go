package properties

import (
	"testing"

	"github.com/lawloom/lawloom/ir"
)

func TestPreludeLoads(t *testing.T) {
	identity := Prelude().Fact(ir.OpMax, ir.I8, Identity)
	if identity == nil || identity.Value.String() != "-128" {
		t.Errorf("the identity of max in i8 is %+v, want -128", identity)
	}
}

func BenchmarkPrelude(b *testing.B) {
	for b.Loop() {
		loadPrelude()
	}
}
