package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// A load commits whenever it has gathered this much, which normally fits one transaction.
const (
	loadRecords = 8000
	loadBytes   = 16 << 20
)

// A Source is a stream of records for [Collection.Load].
type Source struct {
	// Records yields the records. An error from it ends the load. Records without an ID are
	// numbered "0", "1" and so on, carrying on from earlier loads and never over an ID in use.
	Records iter.Seq2[plugin.Record, error]
	// Name, if set, stands for exactly this sequence of records: a hash of a file, for instance.
	// The load's progress is then committed with each batch, and loading the name again carries on.
	Name string
	// Reject, if set, is told why the record just yielded cannot be stored. It returns nil to leave
	// that record out, or an error to end the load. Without it, such a record ends the load.
	Reject func(error) error
}

// Loaded counts what became of a source's records, also when the load failed.
type Loaded struct {
	Stored   int // written by this call
	Replaced int // of Stored: those that replaced a record from before the load
	Repeated int // of Stored: those that replaced an earlier record of the source
	Resumed  int // passed over, because an earlier load of the source dealt with them
}

// Load is the bulk path. It stores a stream of records in batches, each all or nothing and on disk
// before the next, and leaves the collection ready to search. It makes no distance rows: call
// [Collection.BuildRows] afterwards. Searches are exact throughout.
//
// After an error, the batches already committed stay, and [Loaded] counts them.
func (c *Collection) Load(ctx context.Context, source Source) (Loaded, error) {
	l := &loader{Collection: c, source: source}
	err := l.run(ctx)
	return l.loaded, err
}

type loader struct {
	*Collection
	source      Source
	bookmark    codec.Bookmark
	rewriting   bool   // some of what an earlier load of the source wrote has changed since
	firstOwnKey uint64 // keys from here on hold records of this pass over the source
	dimension   int
	batch       []encoded
	bytes       int
	position    int
	loaded      Loaded
}

func (l *loader) run(ctx context.Context) error {
	if l.source.Records == nil || len(l.source.Name) > maxNameBytes {
		return fmt.Errorf("a source needs Records, and a Name of at most %d bytes", maxNameBytes)
	}
	if err := l.writing(ctx, func(context.Context) error { return l.findPlace() }); err != nil {
		return err
	}
	resumeAt := l.bookmark.Position
	for record, err := range l.source.Records {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if l.position++; l.position <= resumeAt && (!l.rewriting || record.ID == "") {
			l.loaded.Resumed++
			continue
		}
		if err := l.gather(record); err != nil {
			return err
		}
		if len(l.batch) >= loadRecords || l.bytes >= loadBytes {
			if err := l.writing(ctx, l.flush); err != nil {
				return err
			}
		}
	}
	err := l.writing(ctx, func(ctx context.Context) error {
		if err := l.flush(ctx); err != nil {
			return err
		}
		if err := l.provide(ctx, needs{vectors: true}); err != nil {
			return err
		}
		return l.followRows(ctx, l.current.Watermark)
	})
	if err != nil {
		return err
	}
	return l.db.call(ctx, l.retrain) // a process that only loads would end before upkeep got to it
}

// findPlace reads the source's bookmark.
func (l *loader) findPlace() error {
	st := l.current
	l.dimension, l.bookmark = st.Dimension, codec.Bookmark{FirstKey: st.NextKey}
	l.firstOwnKey = st.NextKey
	stored, err := fetch[codec.Bookmark](st.view, st.space.named(bookmarkKind, l.source.Name))
	if errors.Is(err, errAbsent) {
		return nil
	}
	// Once all that a load wrote is gone, loading it again duplicates nothing. While only some is
	// gone or changed, that holds for the records that have IDs.
	if live := st.live.Count(stored.FirstKey, stored.EndKey); live > 0 {
		l.bookmark, l.rewriting = stored, live != stored.Live
		if !l.rewriting {
			l.firstOwnKey = stored.FirstKey
		}
	}
	return err
}

func (l *loader) gather(record plugin.Record) error {
	checked, err := l.check(record, &l.dimension)
	var e encoded
	if err == nil {
		e, err = l.encode(checked)
	}
	switch {
	case err == nil:
		l.batch, l.bytes = append(l.batch, e), l.bytes+len(e.payload)+len(e.id)
		return nil
	case l.source.Reject != nil:
		return l.source.Reject(err)
	default:
		return fmt.Errorf("%s: %w", describe(record, l.position-1), err)
	}
}

// flush commits the batch with the bookmark. The caller has the turn.
func (l *loader) flush(ctx context.Context) error {
	ch := l.newChange()
	if len(l.batch) > 0 {
		if stored := ch.next.Dimension; stored != 0 && stored != l.dimension { // another writer fixed it first
			return fmt.Errorf("%w: the source's vectors have %d numbers and the collection's have %d", plugin.ErrDimension, l.dimension, stored)
		}
		ch.next.Dimension = l.dimension
	}
	if err := cmp.Or(l.number(ch), ch.upsert(ctx, l.batch)); err != nil {
		return err
	}
	loaded, bookmark := l.loaded, l.bookmark
	loaded.Stored += len(l.batch)
	loaded.Repeated += len(l.batch) - len(ch.added)
	bookmark.Live += len(ch.added)
	for _, key := range ch.retired {
		if key >= l.firstOwnKey {
			loaded.Repeated++
		} else {
			loaded.Replaced++
		}
		if key >= bookmark.FirstKey {
			bookmark.Live--
		}
	}
	bookmark.Position = max(bookmark.Position, l.position)
	if len(ch.added) > 0 {
		bookmark.EndKey, ch.next.LoadedTo = ch.next.NextKey, ch.next.NextKey
	}
	if l.source.Name != "" {
		ch.entries = append(ch.entries, put(ch.next.space.named(bookmarkKind, l.source.Name), codec.Encode(bookmark)))
	}
	if err := l.commit(ctx, ch); err != nil {
		return err
	}
	l.loaded, l.bookmark, l.batch, l.bytes = loaded, bookmark, l.batch[:0], 0
	return nil
}

// number gives the batch's records without IDs the next numbers that are free.
func (l *loader) number(ch *change) error {
	named := map[string]bool{}
	for _, r := range l.batch {
		named[r.id] = true
	}
	for i := range l.batch {
		r := &l.batch[i]
		for r.id == "" {
			id := strconv.FormatUint(ch.next.NextNumber, 10)
			ch.next.NextNumber++
			key, err := ch.base.keyOf(id)
			if err != nil {
				return err
			}
			if key == 0 && !named[id] {
				r.id, r.payload, r.fresh = id, codec.WithID(r.payload, id), true
			}
		}
	}
	return nil
}
