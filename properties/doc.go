// Package properties holds what the compiler knows about arithmetic, and the
// witnesses of what it derives from that.
//
// A [Theory] is what law files declare. [Prelude] returns the built-in one,
// [Load] adds a user's files once their laws have been checked, and [Check]
// gives a [Verdict] on each. A [Contract] says how far a result may drift.
// [Mergeable], [Reorderable], [Summary] and the like are the witnesses that
// package algebra derives and package realize consumes, and [PivotedSum] is
// the error model behind a summary's drift.
package properties
