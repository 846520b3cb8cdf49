package adapter

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
)

const (
	// rowBatch is how many records are purged, or at least get their rows, in one commit.
	rowBatch = 2048
	// mostLoadedToCatchUp is the backlog from a bulk load that an ordinary write still takes on.
	mostLoadedToCatchUp = 10_000
	// rowsPerSearch is about how many rows can be read in the time of one search.
	rowsPerSearch = 50
)

// BuildRows makes the distance rows and thresholds of the records that wait for them, as they do
// after [Collection.Load]. Searches are exact with or without it. It costs about one batched search
// a record, commits as it goes, and lets other writes in between, so it can be stopped and run again.
//
// If progress is not nil, it is called after each commit with the number of records just done.
func (c *Collection) BuildRows(ctx context.Context, progress func(done int)) error {
	for finished := false; !finished; {
		done := 0
		err := c.writing(ctx, func(ctx context.Context) error {
			st := c.current
			keys, target := st.waiting(st.NextKey)
			done, finished = len(keys), target == st.NextKey
			return c.followRows(ctx, target)
		})
		if err != nil {
			return err
		}
		if progress != nil {
			progress(done)
		}
	}
	return nil
}

// waiting returns the next batch of records below limit that have no row, and the watermark that
// follows it.
func (st *state) waiting(limit uint64) (keys []uint64, watermark uint64) {
	// A larger batch shares more of its reads. It also keeps other writers waiting for longer, the
	// more so in a large collection.
	const mostPairs = 1 << 29
	size := max(rowBatch, min(4*rowBatch, mostPairs/max(1, st.Count)))
	for key := range st.live.Between(st.Watermark, limit) {
		if len(keys) == size {
			return keys, key
		}
		keys = append(keys, key)
	}
	return keys, limit
}

// A round is a run of records that get their rows while all of them are already stored. Each new
// row allows for the whole run, so its records have to enter only the rows from before it.
// Entering a row twice changes nothing, so forgetting a round costs only time.
type round struct{ start, end uint64 }

// followRows takes retired records out of the rows, and moves the watermark up to target. It is the
// one way that rows change, after any write, load or crash. The caller has the turn.
func (c *Collection) followRows(ctx context.Context, target uint64) error {
	e := c.newRowEditor()
	if err := e.dropRetired(ctx); err != nil {
		return err
	}
	for c.current.Watermark < target {
		if err := e.addWaiting(ctx, target); err != nil {
			return err
		}
		if err := e.flush(ctx); err != nil {
			return err
		}
	}
	return e.flush(ctx)
}

// mend makes the derived data that is missing or damaged. The caller has the turn.
func (c *Collection) mend(ctx context.Context) error {
	if err := c.provide(ctx, needs{vectors: true}); err != nil {
		return err
	}
	if err := c.followRows(ctx, c.current.Watermark); err != nil {
		return err
	}
	reaches, err := c.current.reaches(ctx)
	if err != nil {
		return err
	}
	e := c.newRowEditor()
	for _, r := range reaches {
		if math.IsInf(r.Distance, 1) {
			e.thin = append(e.thin, r.Key)
		}
	}
	if c.current.RowWidth == AllRows && c.current.Count > 0 {
		if err := c.loadTable(ctx); err != nil {
			return err
		}
	}
	return e.flush(ctx)
}

// A rowEditor gathers changes to rows until they are committed.
type rowEditor struct {
	*Collection
	rows      map[uint64]*bisect.Row // changed ones
	thin      []uint64               // rows to make afresh
	purged    []uint64
	watermark uint64
}

func (c *Collection) newRowEditor() *rowEditor {
	return &rowEditor{Collection: c, rows: map[uint64]*bisect.Row{}, watermark: c.current.Watermark}
}

// edit applies a change to a row, which reports whether it did anything.
func (e *rowEditor) edit(key uint64, change func(*bisect.Row) bool) error {
	row := e.rows[key]
	if row == nil {
		stored, ok, err := e.current.storedRow(key)
		if !ok {
			e.thin = append(e.thin, key)
			return err
		}
		row = &stored
	}
	if change(row) {
		e.rows[key] = row
	}
	return nil
}

func (e *rowEditor) addWaiting(ctx context.Context, target uint64) error {
	if err := e.provide(ctx, needs{vectors: true}); err != nil {
		return err
	}
	st := e.current
	if st.Watermark >= e.round.end {
		e.round = round{st.Watermark, st.NextKey}
	}
	var keys []uint64
	if keys, e.watermark = st.waiting(min(target, e.round.end)); len(keys) == 0 {
		return nil
	}
	enterBelow := e.round.start
	if enterBelow == firstKey {
		enterBelow = 0 // there are no rows to enter, and the search is quicker for knowing it
	}
	links, err := e.index.Link(ctx, st, keys, st.nearWidth(), enterBelow)
	if err != nil {
		return err
	}
	for i, key := range keys {
		e.rows[key] = &links[i].Row
		for _, n := range links[i].Reached {
			entrant := bisect.Neighbour{Key: key, Distance: n.Distance}
			if err := e.edit(n.Key, func(row *bisect.Row) bool { return row.Enter(entrant, st.nearWidth()) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropRetired takes the retired records out of every row, and then purges them. A row that loses
// entries stays true within its reach, so it is made afresh only once half of it has gone.
func (e *rowEditor) dropRetired(ctx context.Context) error {
	retired, width := e.current.retired, e.current.nearWidth()
	if retired.Len() == 0 {
		return nil
	}
	keys := slices.Collect(retired.Between(firstKey, e.current.NextKey))
	holders, err := e.holders(ctx, keys)
	if err != nil {
		return err
	}
	for _, holder := range holders {
		err := e.edit(holder, func(row *bisect.Row) bool {
			before := len(row.Neighbours)
			row.Neighbours = slices.DeleteFunc(row.Neighbours, func(n bisect.Neighbour) bool { return retired.Contains(n.Key) })
			if 2*len(row.Neighbours) < width && !math.IsInf(row.Reach, 1) {
				e.thin = append(e.thin, holder)
			}
			return len(row.Neighbours) < before
		})
		if err = cmp.Or(err, ctx.Err()); err == nil && len(e.rows) >= rowBatch {
			err = e.flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	for len(keys) > rowBatch {
		e.purged, keys = keys[:rowBatch], keys[rowBatch:]
		if err := e.flush(ctx); err != nil {
			return err
		}
	}
	e.purged = keys
	return nil
}

// holders returns the records whose rows may list any of the retired ones.
func (e *rowEditor) holders(ctx context.Context, retired []uint64) ([]uint64, error) {
	if st := e.current; len(retired)*rowsPerSearch >= min(st.Count, int(st.Watermark-firstKey)) {
		return slices.Collect(st.live.Between(firstKey, st.Watermark)), nil
	}
	if err := e.provide(ctx, needs{vectors: true}); err != nil {
		return nil, err
	}
	return e.index.Holders(ctx, e.current, retired)
}

// refill makes the thin rows afresh.
func (e *rowEditor) refill(ctx context.Context) error {
	if len(e.thin) == 0 {
		return nil
	}
	if err := e.provide(ctx, needs{vectors: true}); err != nil {
		return err
	}
	keys := slices.Compact(slices.Sorted(slices.Values(e.thin)))
	links, err := e.index.Link(ctx, e.current, keys, e.current.nearWidth(), 0)
	if err != nil {
		return err
	}
	for i, key := range keys {
		e.rows[key] = &links[i].Row
	}
	e.thin = nil
	return nil
}

// flush commits what has been gathered. Each changed row is true by itself, so they need not land
// together, as long as all land before the watermark moves or a record is purged.
func (e *rowEditor) flush(ctx context.Context) error {
	if err := e.refill(ctx); err != nil {
		return err
	}
	if err := e.followTable(ctx, e.watermark); err != nil {
		return err
	}
	if len(e.rows)+len(e.purged) == 0 && e.watermark == e.current.Watermark {
		return nil
	}
	ch := e.newChange()
	ch.next.Watermark = e.watermark
	for _, key := range slices.Sorted(maps.Keys(e.rows)) {
		ch.loose = append(ch.loose, put(ch.next.space.key(rowKind, key), codec.EncodeRow(*e.rows[key])))
	}
	for _, key := range e.purged {
		ch.purge(key)
	}
	if err := e.commit(ctx, ch); err != nil {
		return err
	}
	if e.index != nil {
		for key, row := range e.rows {
			e.index.SetReach(key, row.Reach)
		}
	}
	clear(e.rows)
	e.purged = nil
	return nil
}
