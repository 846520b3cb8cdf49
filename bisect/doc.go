// Package bisect finds exact nearest neighbours while measuring few of the samples.
//
// It builds on Kudo, Imai, Tanaka and Murai, "A Nearest Neighbor Method Using Bisectors"
// (LNCS 3138, 2004). Every shortcut is a proven bound with slack for rounding, and what the
// bounds leave is measured in float64, so the answer is a scan's: ordered by [Distance], then ID.
//
// [Memory] is the search by itself, over vectors in RAM. A store uses the parts beneath it: an
// [Index] holds short codes of the samples, a [Snapshot] of it answers queries, and a [Source]
// supplies the few full vectors that a search must measure. The package does no I/O of its own.
// A [Table] is the paper's own method, which keeps every pairwise distance.
package bisect
