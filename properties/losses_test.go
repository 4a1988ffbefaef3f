package properties

import (
	"strings"
	"testing"
)

func TestDirectionsThatLoseAccuracy(t *testing.T) {
	const right, left, both, neither = "left to right", "right to left", "left to right, right to left", ""
	for statement, want := range map[string]string{
		"(a, c: float): max(a * c, 0) = (max(a + 1, 1) - 1) * c when c >= 0":          right,
		"(a, c: f16): max(a * c, 0) = (max(a + 1, 1) - 1) * c when c >= 0":            right,
		"(a, c: float): (max(a + 1e-30, 1e-30) - 1e-30) * c = max(a, 0) * c":          left,
		"(a, c: float): max(a * c, 0) = max(a, 0) * c when c >= 0":                    neither,
		"(a, c: float): max(a * c, 0) = (a + abs(a)) / 2 * c when c >= 0":             neither,
		"(a, b: float): abs(a * b) = abs(a) * abs(b)":                                 neither,
		"(a, b: float): sqrt(a * b) = sqrt(a) * sqrt(b) when b > 0":                   left,
		"(a, b: float): a / b = a * b / (b * b)":                                      right,
		"(a, b: float): (a - b) * (a + b) = a * a - b * b":                            right,
		"(a, b: float): cos(a - b) = cos(a) * cos(b) + sin(a) * sin(b)":               left,
		"(a, b: float): sin(a - b) = sin(a) * cos(b) - cos(a) * sin(b)":               both,
		"(a: float): cos(a) * cos(a) = 1 - sin(a) * sin(a)":                           right,
		"(a: float): 1 - erf(a) = erfc(a)":                                            left,
		"(a: float): fpowi(a - 37, 2) = a * (a - 74) + 1369":                          right,
		"(a: f32): a - 1000 = a * 3 / 3 - 1000 when a > 1000.25, a < 1000.2505":       right,
		"(a: float): select(a < 0, 1, 0) = select(exp(a) < 1, 1, 0)":                  right,
		"(a: float): exp(a) > 0":                                                      neither,
		"(a, b: int): (a - b) * (a + b) = a * a - b * b":                              neither,
		"(p: bool, a, b: float): select(p, a, b) = select(p, 1, 0) * (a - b) + b * 1": right,
	} {
		l := newLoader(nil)
		if l.root("x.laws", []byte("law l"+statement)); l.err() != nil {
			t.Fatal(l.err())
		}
		var got []string
		for _, loss := range l.theory.Laws[0].losses() {
			direction, _, _ := strings.Cut(strings.TrimPrefix(loss, "loses accuracy from "), ":")
			got = append(got, direction)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %q", statement, l.theory.Laws[0].losses(), want)
		}
	}
}
