package adapter

import (
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

// A headStart builds the index of a load while Badger's one writer leaves cores idle. It trains on
// the source's preview, and then places the records as they are committed. A nil one does nothing.
type headStart struct {
	expected  int           // records
	committed chan struct{} // wakes the builder; closed when no more will come
	cancel    context.CancelFunc
	building  errgroup.Group
	builder   *bisect.Builder
}

// mostPreviewed bounds what a preview can make a load spend before any record bears it out.
const mostPreviewed = 1 << 24

var errIndexed = errors.New("another call has indexed the collection")

// startAhead returns a head start if the collection is empty, and not yet keeping an index up to
// date. The caller has the turn.
func (c *Collection) startAhead(ctx context.Context, preview plugin.Preview) *headStart {
	if c.current.Count > 0 || c.current.indexed || preview.Vector == nil || preview.Records <= 0 || preview.Records > mostPreviewed {
		return nil
	}
	h := &headStart{expected: preview.Records, committed: make(chan struct{}, 1)}
	ctx, h.cancel = context.WithCancel(ctx)
	h.building.Go(func() error {
		return c.db.call(ctx, func(ctx context.Context) error { return h.build(ctx, c, preview) })
	})
	return h
}

func (h *headStart) build(ctx context.Context, c *Collection, preview plugin.Preview) error {
	first, err := preview.Vector(0)
	if err != nil {
		return err
	}
	keys := make([]uint64, preview.Records)
	for i := range keys {
		keys[i] = firstKey + uint64(i)
	}
	if h.builder, err = bisect.NewBuilder(ctx, c.metric, len(first), yielding{previewed(preview.Vector)}, keys); err != nil {
		return err
	}
	for next := uint64(firstKey); err == nil; {
		select {
		case _, more := <-h.committed:
			if !more {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		err = c.reading(ctx, needs{}, func(st *state) error {
			if st.indexed {
				return errIndexed
			}
			keys := slices.Collect(st.live.Between(next, st.NextKey))
			next = st.NextKey
			return h.builder.Place(ctx, yielding{st}, keys)
		})
	}
	return err
}

// wake says that there are more records to place.
func (h *headStart) wake() {
	if h == nil {
		return
	}
	select {
	case h.committed <- struct{}{}:
	default:
	}
}

// finish gives the collection its index, unless it has one or the preview was of no use. The
// caller has the turn.
func (h *headStart) finish(ctx context.Context, c *Collection) error {
	st := c.current
	if h == nil || st.indexed || 2*st.Count <= h.expected || st.Count >= 2*h.expected {
		return nil
	}
	close(h.committed)
	if h.building.Wait() != nil {
		return nil
	}
	index, err := h.builder.Finish(ctx, st, slices.Collect(st.live.Between(firstKey, st.NextKey)))
	if err != nil {
		return ctx.Err() // the usual build will meet any fault that was not the preview's
	}
	return c.replaceIndex(ctx, index)
}

// stop returns once the preview is no longer in use.
func (h *headStart) stop() {
	if h != nil {
		h.cancel()
		_ = h.building.Wait() // without a head start, the index is built as usual
	}
}

// previewed has a preview's vectors under the keys that they would get in a new collection.
type previewed func(i int) ([]float32, error)

func (p previewed) Vectors(keys []uint64, visit func(int, []float32)) error {
	for i, key := range keys {
		vector, err := p(int(key - firstKey))
		if err != nil {
			return err
		}
		visit(i, vector)
	}
	return nil
}

// yielding has its reader give way to other goroutines. Otherwise Badger's writer, whose pace is the
// load's, would wait out a whole time slice after each of its syncs.
type yielding struct{ bisect.VectorSource }

func (y yielding) Vectors(keys []uint64, visit func(int, []float32)) error {
	const perTurn = 128
	return y.VectorSource.Vectors(keys, func(i int, vector []float32) {
		if visit(i, vector); i%perTurn == perTurn-1 {
			runtime.Gosched()
		}
	})
}
