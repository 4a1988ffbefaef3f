package ram

import (
	"fmt"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func TestTheLesserLimitHolds(t *testing.T) {
	none := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	gib := func(n uint64) memlimit.Provider { return memlimit.Limit(n << 30) }
	for i, c := range []struct {
		machine, container memlimit.Provider
		want               string
	}{
		{gib(64), gib(1), "the arrays need 4.0 GiB, and this container has 1.0 GiB"},
		{none, gib(1), "the arrays need 4.0 GiB, and this container has 1.0 GiB"},
		{gib(2), gib(64), "the arrays need 4.0 GiB, and this machine has 2.0 GiB"},
		{gib(2), none, "the arrays need 4.0 GiB, and this machine has 2.0 GiB"},
		{gib(64), gib(4), "<nil>"},
		{none, none, "<nil>"},
	} {
		if got := fmt.Sprint(lesser(c.machine, c.container).check("the arrays", 4<<30)); got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}
