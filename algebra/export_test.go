package algebra

var InvariantOf = (*Analysis).invariant
