package adapter

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sync/errgroup"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// quickToTrain is a number of records so small that a writer may as well train on them itself.
const quickToTrain = 2048

// loadIndex gives the current state its vector index: the saved one brought up to date, or failing
// that a new one. The caller has the turn.
func (c *Collection) loadIndex(ctx context.Context) error {
	st := c.current
	var reaches []bisect.Neighbour
	var rows errgroup.Group
	rows.Go(func() (err error) {
		reaches, err = st.reaches(ctx)
		return err
	})
	index, err := st.restoreIndex(ctx)
	if err != nil {
		c.warn("reading the saved index", err)
	}
	c.unsaved.Store(0)
	if index != nil {
		index.Remove(st.gone(index))
	}
	index, err = c.extend(ctx, st, index)
	if err = errors.Join(err, rows.Wait()); err != nil {
		return err
	}
	setReaches(index, reaches)
	c.install(index)
	return nil
}

// install makes an index that is up to date the collection's.
func (c *Collection) install(index *bisect.Index) {
	st := c.current.fork()
	c.use(st, index)
	c.publish(st)
}

func (c *Collection) use(st *state, index *bisect.Index) {
	c.index, st.indexed, st.snapshot = index, true, nil
	if index != nil {
		st.snapshot = index.Snapshot()
	}
}

// dropIndex leaves st without an index, for whoever needs one next to load.
func (c *Collection) dropIndex(st *state) { c.index, st.indexed, st.snapshot = nil, false, nil }

// updateIndex brings the collection's index up to st, which is not yet published.
func (c *Collection) updateIndex(ctx context.Context, st *state, retired []uint64) error {
	if c.index != nil {
		c.index.Remove(retired)
	}
	index, err := c.extend(ctx, st, c.index)
	if err == nil && index != c.index {
		err = st.loadReaches(ctx, index)
	}
	if err == nil {
		c.use(st, index)
	}
	return err
}

// gone returns the keys that an index has had and that are no longer live.
func (st *state) gone(index *bisect.Index) []uint64 {
	return slices.DeleteFunc(slices.Collect(index.Keys()), st.live.Contains)
}

// extend adds the newer records to an index. Where there is none, or it would be stale and this
// write is large enough to bear the cost, it builds another; otherwise upkeep does so later.
func (c *Collection) extend(ctx context.Context, st *state, index *bisect.Index) (*bisect.Index, error) {
	if index != nil && st.Count > 0 {
		newer := slices.Collect(st.live.Between(index.LastKey()+1, st.NextKey))
		if !index.Stale(len(newer)) || st.Count > max(quickToTrain, 8*len(newer)) {
			c.unsaved.Add(int64(len(newer)))
			return index, index.Add(ctx, st, newer)
		}
	}
	c.unsaved.Store(everything)
	return st.buildIndex(ctx)
}

func (st *state) buildIndex(ctx context.Context) (*bisect.Index, error) {
	if st.Count == 0 {
		return nil, nil
	}
	return bisect.Build(ctx, st.Metric, st.Dimension, st, slices.Collect(st.live.Between(firstKey, st.NextKey)))
}

// retrain replaces a stale index. Searches and writes go on while the new one is built.
func (c *Collection) retrain(ctx context.Context) error {
	return c.retrainIf(ctx, func(index *bisect.Index) bool { return index.Stale(0) })
}

func (c *Collection) retrainIf(ctx context.Context, isStale func(*bisect.Index) bool) error {
	var stale *bisect.Index
	var st *state
	err := c.inTurn(ctx, func(context.Context) error {
		if c.index != nil && isStale(c.index) {
			stale, st = c.index, c.hold()
		}
		return nil
	})
	if stale == nil {
		return err
	}
	index, err := st.buildIndex(ctx)
	st.release()
	if err != nil {
		return err
	}
	return c.inTurn(ctx, func(ctx context.Context) error {
		if c.index != stale { // a writer got there first
			return nil
		}
		index.Remove(c.current.gone(index))
		index, err := c.extend(ctx, c.current, index)
		if err != nil {
			return err
		}
		return c.replaceIndex(ctx, index)
	})
}

// replaceIndex installs a newly trained index of the current state.
func (c *Collection) replaceIndex(ctx context.Context, index *bisect.Index) error {
	err := c.current.loadReaches(ctx, index)
	if err == nil {
		c.install(index)
		c.unsaved.Store(everything)
	}
	return err
}

func (st *state) loadReaches(ctx context.Context, index *bisect.Index) error {
	reaches, err := st.reaches(ctx)
	setReaches(index, reaches)
	return err
}

func setReaches(index *bisect.Index, reaches []bisect.Neighbour) {
	for _, r := range reaches {
		index.SetReach(r.Key, r.Distance)
	}
}

// reaches reads the reach of each live record below the watermark. A row that is missing or damaged
// gets an infinite one, so the next write comes to it and makes it afresh.
func (st *state) reaches(ctx context.Context) ([]bisect.Neighbour, error) {
	var reaches []bisect.Neighbour
	for key := range st.live.Between(firstKey, st.Watermark) {
		reaches = append(reaches, bisect.Neighbour{Key: key, Distance: math.Inf(1)})
	}
	rest, prefix := reaches, st.space.key(rowKind)
	return reaches, st.scan(prefix, prefix, func(item *badger.Item) error {
		key := lastNumber(item.Key())
		for len(rest) > 0 && rest[0].Key < key {
			rest = rest[1:]
		}
		if len(rest) == 0 || rest[0].Key != key {
			return nil
		}
		err := unseal(item, func(payload []byte) error {
			reach, _, err := codec.DecodeRowHeader(payload)
			if err == nil {
				rest[0].Distance = reach
			}
			return err
		})
		if err != nil && !errors.Is(err, plugin.ErrCorrupt) {
			return err
		}
		return ctx.Err()
	})
}
