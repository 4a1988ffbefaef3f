// Package properties holds what the compiler knows about arithmetic, and the
// witnesses of what it derives from that.
//
// A [Theory] is what law files declare. [Prelude] returns the built-in one,
// [Load] adds a user's files once their laws have been checked, and [Check]
// gives a [Verdict] on each. A [Contract] says how far a result may drift.
// [Mergeable], [Reorderable], [Summary] and the like are the witnesses that
// package algebra derives and package realize consumes.
//
// To be checked, each declaration becomes conditional equations (obligations.go, induction.go
// and arrays.go). Package proof tries to prove them, package falsify to refute them,
// and package accuracy judges each direction of a true law in floats.
package properties
