package adapter

import (
	"context"
	"slices"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

// Distance returns the distance between two records, as a search from one would report the other,
// or fails with [plugin.ErrNotFound].
func (c *Collection) Distance(ctx context.Context, a, b string) (distance float64, err error) {
	err = c.reading(ctx, needs{}, func(st *state) error {
		_, from, err := st.lookUp(a)
		if err != nil {
			return err
		}
		_, to, err := st.lookUp(b)
		if err == nil {
			distance = bisect.Distance(st.Metric, from.Vector, to.Vector)
		}
		return err
	})
	return distance, err
}

// Threshold returns a record's termination threshold, or fails with [plugin.ErrNotFound]. A query
// whose distance to the record is below it has that record as its nearest. It is +Inf for a
// collection's only record, and 0 for one with a duplicate.
//
// Under L2 it is half the distance to the record's nearest neighbour. Under cosine it is a quarter,
// since that distance is a square. Dot has no such threshold, and gives the one for L2.
func (c *Collection) Threshold(ctx context.Context, id string) (float64, error) {
	var row bisect.Row
	err := c.reading(ctx, needs{}, func(st *state) error {
		key, _, err := st.lookUp(id)
		if err == nil {
			row, _, err = st.Row(key)
		}
		row.Neighbours = slices.DeleteFunc(row.Neighbours, func(n bisect.Neighbour) bool { return !st.live.Contains(n.Key) })
		return err
	})
	if err == nil && len(row.Neighbours) == 0 {
		row, err = c.freshRow(ctx, id)
	}
	if err != nil {
		return 0, err
	}
	threshold := row.Threshold()
	if c.metric == plugin.Cosine { // rows hold chords
		threshold *= threshold / 2
	}
	return threshold, nil
}

// freshRow searches for a record's nearest neighbour, for when no stored row can name it.
func (c *Collection) freshRow(ctx context.Context, id string) (row bisect.Row, err error) {
	err = c.inTurn(ctx, func(ctx context.Context) error {
		key, _, err := c.current.lookUp(id)
		if err != nil {
			return err
		}
		if err := c.provide(ctx, needs{vectors: true}); err != nil {
			return err
		}
		links, err := c.index.Link(ctx, c.current, []uint64{key}, 1, 0)
		if err == nil {
			row = links[0].Row
		}
		return err
	})
	return row, err
}
