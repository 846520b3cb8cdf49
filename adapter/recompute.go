package adapter

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// This file checks derived data against the records. Checksums already show damage to it, so a
// sample is enough to show a fault in how it was made.
const (
	mostRowsRecomputed  = 4096
	mostIndexSearches   = 64
	mostTableRowEntries = 16
)

// spread returns at most n of the values, evenly spaced.
func spread[T any](values []T, n int) []T {
	if len(values) <= n {
		return values
	}
	chosen := make([]T, n)
	for i := range chosen {
		chosen[i] = values[int64(i)*int64(len(values))/int64(n)]
	}
	return chosen
}

// checkRow checks what a row must be whatever the vectors are.
func (c *checker) checkRow(key uint64, payload []byte) error {
	row, err := codec.DecodeRow(payload)
	if err != nil || key >= c.Watermark || !c.live.Contains(key) {
		return err
	}
	_, threshold, err := codec.DecodeRowHeader(payload)
	sound, previous := threshold == row.Threshold() && len(row.Neighbours) <= c.nearWidth(), 0.0
	for _, n := range row.Neighbours {
		sound = sound && n.Key != key && (c.live.Contains(n.Key) || c.retired.Contains(n.Key)) && previous <= n.Distance && n.Distance <= row.Reach
		previous = n.Distance
	}
	if !sound {
		c.note(key, "its distance row or threshold is inconsistent")
	}
	return err
}

// recompute checks a collection whose values are all present and intact.
func (c *checker) recompute(ctx context.Context) error {
	fresh, err := c.buildIndex(ctx)
	if err != nil {
		return err
	}
	if err := c.checkSavedIndex(ctx, fresh); err != nil {
		return err
	}
	fresh.Remove(slices.Collect(c.live.Between(c.Watermark, c.NextKey))) // rows need not allow for these
	earlier := slices.Collect(c.live.Between(firstKey, c.Watermark))
	keys := spread(earlier, mostRowsRecomputed)
	links, err := fresh.Link(ctx, c.state, keys, c.nearWidth(), 0)
	for i := 0; i < len(keys) && err == nil; i++ {
		if err = errors.Join(c.compareRow(keys[i], links[i].Row), ctx.Err()); err == nil && c.RowWidth == AllRows {
			n, _ := slices.BinarySearch(earlier, keys[i])
			err = c.compareTableRow(keys[i], earlier[:n])
		}
	}
	return err
}

func (c *checker) checkSavedIndex(ctx context.Context, fresh *bisect.Index) error {
	saved, err := c.restoreIndex(ctx)
	if errors.Is(err, errAbsent) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		c.note(0, "part of the saved index is missing")
	}
	if saved == nil { // there is none, or it is another version's and will be replaced
		return ctx.Err()
	}
	saved.Remove(c.gone(saved))
	if err := saved.Add(ctx, c.state, slices.Collect(c.live.Between(saved.LastKey()+1, c.NextKey))); err != nil {
		return err
	}
	all := slices.Collect(fresh.Keys())
	keys := spread(all, mostIndexSearches)
	got, err := saved.Link(ctx, c.state, keys, DefaultRowWidth, 0)
	if err != nil {
		return err
	}
	want, err := fresh.Link(ctx, c.state, keys, DefaultRowWidth, 0)
	same := func(a, b bisect.Link) bool { // ties may come in any order
		return slices.EqualFunc(a.Row.Neighbours, b.Row.Neighbours, func(x, y bisect.Neighbour) bool { return x.Distance == y.Distance })
	}
	held := slices.DeleteFunc(slices.Collect(saved.Keys()), func(key uint64) bool { return !c.live.Contains(key) })
	if err == nil && (!slices.Equal(held, all) || !slices.EqualFunc(got, want, same)) {
		c.note(0, "the saved index does not match the records")
	}
	return err
}

func (c *checker) compareRow(key uint64, want bisect.Row) error {
	row, _, err := c.storedRow(key)
	right := row.Reach <= want.Reach
	unlisted := make(map[uint64]float64, len(want.Neighbours))
	for _, n := range want.Neighbours {
		unlisted[n.Key] = n.Distance
	}
	for _, n := range row.Neighbours {
		distance, ok := unlisted[n.Key]
		if delete(unlisted, n.Key); !ok && err == nil {
			distance, err = c.between(key, n.Key)
		}
		right = right && math.Abs(n.Distance-distance) <= 1e-12*distance
	}
	for _, distance := range unlisted {
		right = right && distance >= row.Reach
	}
	if err == nil && !right {
		c.note(key, "its distance row is wrong")
	}
	return err
}

func (c *checker) compareTableRow(key uint64, earlier []uint64) error {
	row, err := c.tableRow(key)
	if err != nil || row.Distances == nil {
		return err
	}
	var listed []bisect.Neighbour
	rest := row.Distances
	for _, run := range row.Keys {
		for other := run.First; other < run.First+run.Count; other, rest = other+1, rest[1:] {
			if len(listed) < len(earlier) && other == earlier[len(listed)] {
				listed = append(listed, bisect.Neighbour{Key: other, Distance: float64(rest[0])})
			}
		}
	}
	right := len(listed) == len(earlier)
	for _, n := range spread(listed, mostTableRowEntries) {
		distance, err := c.between(key, n.Key)
		if err != nil {
			return err
		}
		// NaN stands for a distance too great for a float32.
		right = right && (math.Abs(n.Distance-distance) <= 0x1p-23*distance+0x1p-149 || math.IsNaN(n.Distance) && distance > 0x1p120)
	}
	if !right {
		c.note(key, "its row of the table is wrong")
	}
	return nil
}

// between returns the distance between two records as rows hold it.
func (c *checker) between(a, b uint64) (float64, error) {
	x, err := c.Sample(a, nil)
	if err != nil {
		return 0, err
	}
	y, err := c.Sample(b, nil)
	if err != nil {
		return 0, err
	}
	if c.Metric == plugin.Cosine {
		return math.Sqrt(2 * bisect.Distance(plugin.Cosine, x.Vector, y.Vector)), nil
	}
	return bisect.Distance(plugin.L2, x.Vector, y.Vector), nil
}
