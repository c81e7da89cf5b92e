// Package rank judges measured configs.
//
// [Rank] sets aside the configs whose figures cannot be trusted, orders the rest,
// and says of each whether the trials can tell it from the best. [Searches],
// [Ranking.Front], [Compare] and [NewHistory] are other views of the same judgement.
// Nothing here changes the results that it is given.
package rank
