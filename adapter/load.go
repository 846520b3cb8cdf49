package adapter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"golang.org/x/sync/errgroup"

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
	// Preview, if set, lets a load into an empty collection do most of its indexing while it writes.
	// The load then keeps to the pace of the indexing, and holds up to three more batches for it.
	Preview plugin.Preview
}

// Loaded counts what became of a source's records, also when the load failed.
type Loaded struct {
	Stored   int // written by this call
	Replaced int // of Stored: those that replaced a record from before the load
	Repeated int // of Stored: those that replaced an earlier record of the source
	Resumed  int // passed over, because an earlier load of the source dealt with them
}

// Load is the bulk path. It stores a stream of records in batches, each all or nothing and in
// order, and leaves the collection ready to search. It reads up to one batch ahead of the disk. It
// makes no distance rows: call [Collection.BuildRows] afterwards. Searches are exact throughout.
//
// After an error, the batches already committed stay, and [Loaded] counts them.
func (c *Collection) Load(ctx context.Context, source Source) (Loaded, error) {
	l := &loader{Collection: c, source: source, waiting: make(chan gathered, 1)}
	err := l.run(ctx)
	l.loaded.Resumed = l.resumed
	return l.loaded, err
}

// A loader gathers each batch while it commits the one before.
type loader struct {
	*Collection
	source      Source
	rewriting   bool   // some of what an earlier load of the source wrote has changed since
	firstOwnKey uint64 // keys from here on hold records of this pass over the source
	ahead       *headStart

	next    gathered
	resumed int
	waiting chan gathered // next, while it is full and the commit before it is under way

	committing errgroup.Group // at most one commit, which has the fields below to itself
	progress
	census *census
	early  *installment // made from the waiting batch; the loader owns its transaction
}

// progress is how far a load has got.
type progress struct {
	bookmark codec.Bookmark
	loaded   Loaded
}

// gathered is a batch on its way to a commit.
type gathered struct {
	records   []encoded
	bytes     int
	dimension int
	position  int // how many records the source has yielded
}

func (l *loader) run(ctx context.Context) error {
	if l.source.Records == nil || len(l.source.Name) > maxNameBytes {
		return fmt.Errorf("a source needs Records, and a Name of at most %d bytes", maxNameBytes)
	}
	err := l.writing(ctx, func(context.Context) error {
		l.ahead = l.startAhead(ctx, l.source.Preview)
		return l.findPlace()
	})
	defer l.ahead.stop()
	if err != nil {
		return err
	}
	if err := l.readSource(ctx); err != nil {
		return err
	}
	err = l.writing(ctx, func(ctx context.Context) error {
		if _, err := l.flush(ctx, l.next); err != nil {
			return err
		}
		l.census = nil // the index needs the memory
		if err := l.ahead.finish(ctx, l.Collection); err != nil {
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

// readSource commits the source's full batches, and leaves the rest in l.next.
func (l *loader) readSource(ctx context.Context) (err error) {
	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	defer func() { err = cmp.Or(l.committing.Wait(), err) }() // also if the source panics
	resumeAt := l.bookmark.Position
	for record, err := range l.source.Records {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if l.next.position++; l.next.position <= resumeAt && (!l.rewriting || record.ID == "") {
			l.resumed++
			continue
		}
		if err := l.gather(record); err != nil {
			return err
		}
		if len(l.next.records) >= loadRecords || l.next.bytes >= loadBytes {
			if err := l.handOver(ctx, stopReading); err != nil {
				return err
			}
		}
	}
	return nil
}

// handOver starts the full batch's commit after the one under way, which may prepare it meanwhile.
func (l *loader) handOver(ctx context.Context, onFailure func()) error {
	if err := l.db.enter(); err != nil { // Close must wait until l.early is taken up or dropped
		return err
	}
	defer l.db.calls.Done()
	l.waiting <- l.next
	if err := l.committing.Wait(); err != nil {
		return err
	}
	select {
	case <-l.waiting: // it came too late for that commit
	default:
	}
	l.startCommit(ctx, onFailure)
	return nil
}

// startCommit returns once the batch has the turn, or has failed to get it. Whatever the source
// does next, the batch counts as gone before.
func (l *loader) startCommit(ctx context.Context, onFailure func()) {
	full, started := l.next, make(chan struct{}, 1)
	l.next.records, l.next.bytes = make([]encoded, 0, len(full.records)), 0
	l.committing.Go(func() error {
		defer close(started)
		var added written
		err := l.writing(ctx, func(ctx context.Context) (err error) {
			started <- struct{}{}
			added, err = l.flush(ctx, full)
			return err
		})
		if err != nil {
			l.dropEarly()
			onFailure()
			return err
		}
		l.ahead.offer(added)
		return nil
	})
	<-started
}

// findPlace reads the source's bookmark.
func (l *loader) findPlace() error {
	st := l.current
	l.next.dimension, l.bookmark = st.Dimension, codec.Bookmark{FirstKey: st.NextKey}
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
	checked, err := l.check(record, &l.next.dimension)
	var e encoded
	if err == nil {
		e, err = l.encode(checked)
	}
	switch {
	case err == nil:
		l.next.records, l.next.bytes = append(l.next.records, e), l.next.bytes+len(e.payload)+len(e.id)
		return nil
	case l.source.Reject != nil:
		return l.source.Reject(err)
	default:
		return fmt.Errorf("%s: %w", describe(record, l.next.position-1), err)
	}
}
