package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

// A headStart builds the index of a load while Badger's one writer leaves cores idle. It trains on
// the source's preview, and then places the records as they are committed. A nil one does nothing.
type headStart struct {
	preview   plugin.Preview
	committed chan struct{} // wakes the builder; closed when no more will come
	cancel    context.CancelFunc

	building errgroup.Group // has the fields below to itself
	builder  *bisect.Builder
	nextKey  uint64 // to place
}

// These bound what a preview can make a load spend before records bear it out.
const (
	mostPreviewed = 1 << 24
	trustedShare  = 32 // the index gets its memory once one in so many records has come
)

var errNoUse = errors.New("another call has indexed the collection, or it has outgrown the preview")

// startAhead returns a head start if the collection is empty. The caller has the turn.
func (c *Collection) startAhead(ctx context.Context, preview plugin.Preview) *headStart {
	if c.current.Count > 0 || preview.Vector == nil || preview.Records <= 0 || preview.Records > mostPreviewed {
		return nil
	}
	st := c.current.fork()
	c.dropIndex(st) // of nothing, but each commit would keep it up to date
	c.publish(st)
	h := &headStart{preview: preview, committed: make(chan struct{}, 1), nextKey: firstKey}
	ctx, h.cancel = context.WithCancel(ctx)
	h.building.Go(func() error {
		return c.db.call(ctx, func(ctx context.Context) error { return h.follow(ctx, c) })
	})
	return h
}

func (h *headStart) follow(ctx context.Context, c *Collection) error {
	if err := h.train(ctx, c.metric); err != nil {
		return err
	}
	for {
		select {
		case _, more := <-h.committed:
			if !more {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := c.reading(ctx, needs{}, func(st *state) error { return h.catchUp(ctx, st) }); err != nil {
			return err
		}
	}
}

// train needs no record yet, so it also fills the time that a source takes to start. If the records
// then have another dimension than the preview, placing them fails.
func (h *headStart) train(ctx context.Context, metric plugin.Metric) error {
	source := previewed{ctx, h.preview}
	dimension := 0
	err := source.Vectors([]uint64{firstKey}, func(_ int, vector []float32) { dimension = len(vector) })
	if err != nil {
		return err
	}
	keys := make([]uint64, h.preview.Records)
	for i := range keys {
		keys[i] = firstKey + uint64(i)
	}
	h.builder, err = bisect.NewBuilder(ctx, metric, dimension, yielding{source}, keys)
	return err
}

// catchUp places the newer records.
func (h *headStart) catchUp(ctx context.Context, st *state) error {
	switch {
	case st.indexed || st.Count > h.preview.Records+h.tolerance():
		return errNoUse
	case st.Count < h.preview.Records/trustedShare:
		return nil
	}
	keys := slices.Collect(st.live.Between(h.nextKey, st.NextKey))
	h.nextKey = st.NextKey
	return h.builder.Place(ctx, yielding{st}, keys)
}

// tolerance is how far the preview's count may be off. Previewed records that were refused or
// replaced may be unlike the rest, and have misled the training.
func (h *headStart) tolerance() int { return h.preview.Records / 100 }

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
	if h == nil {
		return nil
	}
	defer h.stop()
	st := c.current
	if st.indexed || max(st.Count-h.preview.Records, h.preview.Records-st.Count) > h.tolerance() {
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
		h.builder = nil
	}
}

// previewed has a preview's vectors under the keys that they would get in a new collection.
type previewed struct {
	ctx context.Context
	plugin.Preview
}

func (p previewed) Vectors(keys []uint64, visit func(int, []float32)) (err error) {
	defer func() { // the caller of Load could not recover from a panic on this goroutine
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the preview panicked: %v", cause)
		}
	}()
	for i, key := range keys {
		vector, err := p.Vector(int(key - firstKey))
		if err = cmp.Or(err, p.ctx.Err()); err != nil {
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
