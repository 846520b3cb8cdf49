// Package binding holds what the host bindings have in common: choosing a collection, writing
// documents, and scoring matches.
package binding

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/bisectdb/bisectdb/plugin"
)

// Collections finds the collection that a call is meant for.
type Collections struct {
	provider plugin.Provider
	name     string
	metric   plugin.Metric
}

// NewCollections takes the collection for calls that name none, by default "default", and the
// metric for new collections, by default cosine.
func NewCollections(provider plugin.Provider, name string, metric plugin.Metric) (Collections, error) {
	if provider == nil {
		return Collections{}, errors.New("no store was given")
	}
	return Collections{provider, cmp.Or(name, "default"), cmp.Or(metric, plugin.Cosine)}, nil
}

// find returns nil for a collection that nothing has been added to, and does not make it. It keeps
// no handle, since a collection may be dropped and made again between calls.
func (c Collections) find(name string) (plugin.Store, error) {
	store, err := c.provider.Store(cmp.Or(name, c.name), "")
	if errors.Is(err, plugin.ErrNotFound) {
		return nil, nil
	}
	return store, err
}

// An Embedder returns a vector for each text.
type Embedder func(ctx context.Context, texts []string) ([][]float32, error)

// Embed sets each record's vector from its text.
func Embed(ctx context.Context, embed Embedder, records []plugin.Record) error {
	texts := make([]string, len(records))
	for i, r := range records {
		texts[i] = r.Text
	}
	vectors, err := embed(ctx, texts)
	if err != nil {
		return fmt.Errorf("embedding: %w", err)
	}
	if len(vectors) != len(texts) {
		return fmt.Errorf("the embedder returned %d vectors for %d texts", len(vectors), len(texts))
	}
	for i, vector := range vectors {
		records[i].Vector = vector
	}
	return nil
}

// Add has vectorize fill in the records' vectors, and then stores all of the records or none.
// Embedding costs time and money, so what can be refused beforehand is.
func (c Collections) Add(ctx context.Context, name string, records []plugin.Record, vectorize func() error) ([]string, error) {
	if len(records) == 0 {
		return nil, nil
	}
	if err := check(records); err != nil {
		return nil, err
	}
	store, err := c.provider.Store(cmp.Or(name, c.name), c.metric)
	if err != nil {
		return nil, err
	}
	if err := vectorize(); err != nil {
		return nil, err
	}
	return store.Upsert(ctx, records...)
}

// check refuses a repeated ID, where a store would keep the last record: text splitters hand a
// document's ID on to all its chunks, and all but one of those would be lost.
func check(records []plugin.Record) error {
	seen := map[string]bool{}
	for i, r := range records {
		if r.ID != "" && seen[r.ID] {
			return fmt.Errorf("%w: several documents have the ID %.80q; give each chunk its own, or none", plugin.ErrBadRecord, r.ID)
		}
		seen[r.ID] = true
		if _, err := plugin.NormalizeMetadata(r.Metadata); err != nil {
			return fmt.Errorf("document at index %d: %w", i, err)
		}
	}
	return nil
}

// Delete removes records, all or nothing. IDs that are not stored are ignored.
func (c Collections) Delete(ctx context.Context, name string, ids []string) error {
	store, err := c.find(name)
	if store == nil {
		return err
	}
	return store.Delete(ctx, ids...)
}

// A Result is a match and its score, where higher is better. Its Metadata is never nil.
type Result struct {
	plugin.Match
	Score float64
}

// Search returns the k records nearest to a text among those that pass the filter, best first.
func (c Collections) Search(ctx context.Context, name, text string, k int, filter plugin.Filter, embed Embedder) ([]Result, error) {
	if k < 1 {
		return nil, fmt.Errorf("%w: it asks for %d documents", plugin.ErrBadQuery, k)
	}
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	store, err := c.find(name)
	if store == nil {
		return nil, err
	}
	query := []plugin.Record{{Text: text}}
	if err := Embed(ctx, embed, query); err != nil {
		return nil, err
	}
	matches, err := store.Search(ctx, plugin.Query{Vector: query[0].Vector, K: k, Filter: filter})
	if err != nil {
		return nil, err
	}
	results := make([]Result, len(matches))
	for i, m := range matches {
		if m.Metadata == nil {
			m.Metadata = map[string]any{}
		}
		results[i] = Result{m, score(store.Metric(), m.Distance)}
	}
	return results, nil
}

func score(metric plugin.Metric, distance float64) float64 {
	switch metric {
	case plugin.Cosine:
		return 1 - distance
	case plugin.Dot:
		return -distance
	default:
		return 1 / (1 + distance)
	}
}
