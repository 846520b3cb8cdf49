package adapter

import (
	"context"
	"fmt"
	"slices"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// Search returns the records nearest to the query, exactly: those that a float64 scan would, by
// distance and then ID. It runs on the calling goroutine. The first search after opening reads the
// index, and the first with a filter indexes the metadata.
func (c *Collection) Search(ctx context.Context, query plugin.Query) ([]plugin.Match, error) {
	matches, err := c.SearchBatch(ctx, []plugin.Query{query})
	if err != nil {
		return nil, err
	}
	return matches[0], nil
}

// SearchBatch gives each query the answer that [Collection.Search] would, from one state of the
// collection. The queries share their passes over the index, and use all cores.
func (c *Collection) SearchBatch(ctx context.Context, queries []plugin.Query) (matches [][]plugin.Match, err error) {
	filtered := slices.ContainsFunc(queries, func(q plugin.Query) bool { return !q.Filter.IsZero() })
	err = c.reading(ctx, needs{vectors: true, table: true, fields: filtered}, func(st *state) error {
		matches = make([][]plugin.Match, 0, len(queries))
		// Chunks bound the memory that filters take, and the time that Close has to wait.
		for chunk := range slices.Chunk(queries, 4096) {
			if c.db.closing.Err() != nil {
				return plugin.ErrClosed
			}
			resolved := make([]bisect.Query, len(chunk))
			for i := range chunk {
				if resolved[i], err = st.resolve(ctx, &chunk[i]); err != nil && len(queries) > 1 {
					return fmt.Errorf("query at index %d: %w", len(matches)+i, err)
				} else if err != nil {
					return err
				}
			}
			hits, err := st.search(ctx, resolved)
			if err != nil {
				return err
			}
			for i := range chunk {
				found, err := st.matches(hits[i], chunk[i].WithVectors)
				if err != nil {
					return err
				}
				matches = append(matches, found)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return matches, nil
}

// resolve checks a query and puts it in terms of keys.
func (st *state) resolve(ctx context.Context, q *plugin.Query) (resolved bisect.Query, err error) {
	resolved = bisect.Query{Vector: q.Vector, K: q.K, Radius: q.Radius, Stats: q.Stats}
	if q.ID != "" {
		if len(q.Vector) > 0 {
			return resolved, fmt.Errorf("%w: it has both a vector and an ID", plugin.ErrBadQuery)
		}
		var record plugin.Record
		if resolved.Self, record, err = st.lookUp(q.ID); err != nil {
			return resolved, err
		}
		resolved.Vector = record.Vector
	}
	if err = resolved.Check(st.Metric, st.Dimension); err == nil && !q.Filter.IsZero() {
		resolved.Among, err = st.matching(ctx, q.Filter)
	}
	return resolved, err
}

func (st *state) search(ctx context.Context, queries []bisect.Query) ([][]bisect.Hit, error) {
	if st.table != nil && st.table.Len() == st.Count {
		return st.table.Search(ctx, st, queries...)
	}
	if st.snapshot != nil {
		return st.snapshot.Search(ctx, st, queries...)
	}
	for _, q := range queries {
		if q.Stats != nil {
			*q.Stats = plugin.Stats{}
		}
	}
	return make([][]bisect.Hit, len(queries)), nil
}

func (st *state) matches(hits []bisect.Hit, withVectors bool) ([]plugin.Match, error) {
	matches := make([]plugin.Match, len(hits))
	for i, hit := range hits {
		text, metadata, err := codec.DecodeAttachments(hit.Payload)
		var sample bisect.Sample
		if err == nil && withVectors {
			sample, err = st.Sample(hit.Key, nil)
		}
		if err != nil {
			return nil, err
		}
		matches[i] = plugin.Match{ID: hit.ID, Distance: hit.Distance, Text: text, Metadata: metadata, Vector: sample.Vector}
	}
	return matches, nil
}
