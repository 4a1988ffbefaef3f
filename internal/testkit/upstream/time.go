package upstream

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/ir"
)

// timedCalls repeats a call for as long as a variable says, and writes
// the nanoseconds of each. The allocator keeps its pages, as a server's would.
const timedCalls = `
mallopt(M_MMAP_MAX, 0);
mallopt(M_TRIM_THRESHOLD, -1);
for (int64_t left = atoll(getenv("NANOSECONDS")); left > 0;) {
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  %s
  clock_gettime(CLOCK_MONOTONIC, &end);
  int64_t spent = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
  fwrite(&spent, 8, 1, stdout);
  free(out.r0.base);
  left -= spent;
}
return 0;
`

// Timer compiles a function with one array result, optimized for this machine.
// What it returns calls that for a while, and gives the median time of a call.
func Timer(t testing.TB, text, entry string, args ...*ir.Array) func(time.Duration) time.Duration {
	t.Helper()
	var driver, input bytes.Buffer
	driver.WriteString("#include <malloc.h>\n#include <time.h>\n" + driverStart)
	writeCall(&driver, entry, Signatures(t, text)[entry], timedCalls)
	for _, a := range args {
		writeArray(&input, a)
	}
	path := compile(t, text, driver.String()+"}\n", "-O3", "-march=native")
	return func(total time.Duration) time.Duration {
		t.Setenv("NANOSECONDS", strconv.FormatInt(total.Nanoseconds(), 10))
		output, err := pipe(t, path, input.String())
		must(t, err)
		times := make([]time.Duration, len(output)/8)
		must(t, binary.Read(strings.NewReader(output), binary.LittleEndian, times))
		slices.Sort(times)
		return times[len(times)/2]
	}
}
