// Package eino makes bisectdb an [Indexer] and a [Retriever] of Eino.
//
// An index is a collection, which is made by the first documents stored in it. Sub-indexes are
// labels on documents within one. Both components report to Eino's callbacks, and are safe for
// concurrent use.
//
// Scores rise with similarity. They are the cosine similarity in a cosine collection, which is the
// kind made by default; the inner product under dot; and 1 / (1 + distance) under l2.
package eino
