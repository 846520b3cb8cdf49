package adapter

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/plugin"
)

// A headStart builds the index of a load while Badger's one writer leaves cores idle. It trains on
// the source's preview, and then places the records as they are committed. A nil one does nothing.
type headStart struct {
	preview   plugin.Preview
	fromKey   uint64          // the collection's next key at the start
	committed chan written    // batches for the builder; closed when no more will come
	placing   atomic.Bool     // from the end of training until the builder takes no more
	ended     <-chan struct{} // closed at that point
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

var errNoUse = errors.New("the collection has an index, or has had more records than the preview shows")

// startAhead returns a head start if the collection is empty. The caller has the turn.
func (c *Collection) startAhead(ctx context.Context, preview plugin.Preview) *headStart {
	if c.current.Count > 0 || preview.Vector == nil || preview.Records <= 0 || preview.Records > mostPreviewed {
		return nil
	}
	st := c.current.fork()
	c.dropIndex(st) // of nothing, but each commit would keep it up to date
	c.publish(st)
	h := &headStart{preview: preview, committed: make(chan written, 2), fromKey: st.NextKey, nextKey: st.NextKey}
	ctx, h.cancel = context.WithCancel(ctx)
	h.ended = ctx.Done()
	h.building.Go(func() error {
		defer h.cancel()
		err := c.db.call(ctx, func(ctx context.Context) error { return h.follow(ctx, c) })
		if err != nil {
			h.giveUp()
		}
		return err
	})
	return h
}

// giveUp frees the builder's memory for the index that will be built in its place.
func (h *headStart) giveUp() {
	h.placing.Store(false)
	h.builder = nil
	for len(h.committed) > 0 {
		<-h.committed
	}
}

func (h *headStart) follow(ctx context.Context, c *Collection) error {
	if err := h.train(ctx, c.metric); err != nil {
		return err
	}
	h.placing.Store(true)
	for {
		select {
		case batch, more := <-h.committed:
			if !more {
				return nil
			}
			if err := c.reading(ctx, needs{}, func(st *state) error { return h.catchUp(ctx, st, batch) }); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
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

// catchUp places a batch, after any earlier records that it has missed. It leaves them for later
// while they are few. Records that have been replaced count against the preview, since they take room too.
func (h *headStart) catchUp(ctx context.Context, st *state, batch written) error {
	switch {
	case st.indexed || st.NextKey-h.fromKey > uint64(h.preview.Records+h.tolerance()):
		return errNoUse
	case st.Count < h.preview.Records/trustedShare:
		return nil
	}
	missed := slices.Collect(st.live.Between(h.nextKey, batch.keys[0]))
	if err := h.builder.Place(ctx, yielding{st}, missed); err != nil {
		return err
	}
	h.nextKey = batch.keys[len(batch.keys)-1] + 1
	return h.builder.Place(ctx, yielding{batch}, batch.keys)
}

// tolerance is how far the preview's count may be off. Previewed records that were refused or
// replaced may be unlike the rest, and have misled the training.
func (h *headStart) tolerance() int { return h.preview.Records / 100 }

// offer passes on a batch, if the builder is taking them. It holds the load to the builder's
// pace, since a builder that fell behind would have to read the records back. So the caller must not
// have the turn.
func (h *headStart) offer(batch written) {
	if h == nil || len(batch.keys) == 0 || !h.placing.Load() {
		return
	}
	select {
	case h.committed <- batch:
	case <-h.ended:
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
