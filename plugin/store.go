package plugin

import "context"

// A Store is one collection of records with the same dimension and metric. Its methods are safe
// for concurrent use, keep none of the caller's slices or maps, and stop when their context ends.
type Store interface {
	// Metric returns the metric that distances are reported in.
	Metric() Metric
	// Upsert writes records, replacing any with the same ID, and returns their IDs in order. Of
	// several with one ID the last is kept. The call is all or nothing, whatever its size.
	Upsert(ctx context.Context, records ...Record) ([]string, error)
	// Get returns a record, or [ErrNotFound].
	Get(ctx context.Context, id string) (Record, error)
	// Delete removes records, all or nothing. IDs that are not stored are ignored.
	Delete(ctx context.Context, ids ...string) error
	// Search answers one query.
	Search(ctx context.Context, query Query) ([]Match, error)
	// SearchBatch gives each query the answer that Search would, from one state of the store.
	SearchBatch(ctx context.Context, queries []Query) ([][]Match, error)
}

// A Provider holds stores by name, which is how a host framework's namespaces are served.
type Provider interface {
	// Store returns the named store. One that exists keeps its own metric. One that does not is
	// made with the given metric or, if that is empty, is [ErrNotFound].
	Store(name string, metric Metric) (Store, error)
}
