package adapter

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// Badger writes on one goroutine, so a load keeps that busy by preparing each batch while the one
// before is written. It does so on the guess that no other writer comes between the two, and
// prepares the batch again if one does.

// An installment is a batch of a load, ready to commit.
type installment struct {
	*change
	settled  []entry
	progress // once it is committed
}

// flush commits a batch with the bookmark, even if ctx ends meanwhile, and returns the records that
// it added. The caller has the turn.
func (l *loader) flush(ctx context.Context, b gathered) (written, error) {
	in, err := l.ready(ctx, b)
	if err != nil {
		return written{}, err
	}
	if in.filled != nil {
		defer in.filled.Discard()
	}
	finish := l.prepareNext(ctx, in)
	err = l.apply(ctx, in.change, in.settled)
	l.early = finish()
	if err != nil {
		return written{}, err
	}
	if l.early != nil { // it does not hold this state, so it is good only while that stays current
		l.early.base, l.early.next.indexes = l.current, l.current.indexes
	}
	if l.progress, l.census = in.progress, in.census; l.census != nil {
		l.census.nextKey = in.next.NextKey
	}
	return written{in.added, in.payloads}, nil
}

// ready returns the batch as an installment that follows the current state.
func (l *loader) ready(ctx context.Context, b gathered) (*installment, error) {
	if in := l.early; in != nil && in.base == l.current {
		l.early = nil
		return in, nil
	}
	l.dropEarly()
	ch := l.newChange()
	ch.census = l.census.of(ch.base)
	return l.prepare(ctx, ch, l.progress, b)
}

func (l *loader) dropEarly() {
	if l.early != nil {
		l.early.filled.Discard()
		l.early = nil
	}
}

// prepareNext starts to make the installment that follows one which is about to be committed. The
// function that it returns waits for that, and gives nil if no batch has come yet. It gives nil for
// a failure too, which will recur in that batch's own turn.
func (l *loader) prepareNext(ctx context.Context, previous *installment) (finish func() *installment) {
	ch := &change{base: previous.base.fork(), next: previous.next, census: previous.census.ifRoom()}
	ch.unseen = sync.OnceValue(previous.keysByID)
	ch.filled = l.db.begin() // later, it would wait for the commit
	var next *installment
	var preparing sync.WaitGroup
	committed := make(chan struct{})
	preparing.Go(func() {
		select {
		case b := <-l.waiting:
			if in, err := l.prepare(ctx, ch, previous.progress, b); err == nil && ch.filled.fill(in.settled) == nil {
				next = in
			}
		case <-committed:
		}
	})
	return func() *installment {
		close(committed)
		preparing.Wait()
		ch.base.release()
		ch.unseen = nil // or each batch would keep all before it in memory
		if next == nil {
			ch.filled.Discard()
		}
		return next
	}
}

// prepare fills an empty change with a batch.
func (l *loader) prepare(ctx context.Context, ch *change, p progress, b gathered) (*installment, error) {
	ch.firm, ctx = true, context.WithoutCancel(ctx)
	if len(b.records) > 0 {
		if stored := ch.next.Dimension; stored != 0 && stored != b.dimension { // another writer fixed it first
			return nil, fmt.Errorf("%w: the source's vectors have %d numbers and the collection's have %d", plugin.ErrDimension, b.dimension, stored)
		}
		ch.next.Dimension = b.dimension
	}
	if err := cmp.Or(ch.number(ctx, b.records), ch.upsert(ctx, b.records)); err != nil {
		return nil, err
	}
	ch.census.add(ch.ids)
	p.loaded.Stored += len(b.records)
	p.loaded.Repeated += len(b.records) - len(ch.added)
	p.bookmark.Live += len(ch.added)
	for _, key := range ch.retired {
		if key >= l.firstOwnKey {
			p.loaded.Repeated++
		} else {
			p.loaded.Replaced++
		}
		if key >= p.bookmark.FirstKey {
			p.bookmark.Live--
		}
	}
	p.bookmark.Position = max(p.bookmark.Position, b.position)
	if len(ch.added) > 0 {
		p.bookmark.EndKey, ch.next.LoadedTo = ch.next.NextKey, ch.next.NextKey
	}
	if l.source.Name != "" {
		ch.entries = append(ch.entries, put(ch.next.space.named(bookmarkKind, l.source.Name), codec.Encode(p.bookmark)))
	}
	settled, err := l.settle(ch)
	return &installment{ch, settled, p}, err
}

// keysByID lists the records that a change adds.
func (ch *change) keysByID() map[string]uint64 {
	keys := make(map[string]uint64, len(ch.ids))
	for i, id := range ch.ids {
		keys[id] = ch.added[i]
	}
	return keys
}

// number gives the records that came without IDs the next numbers that are free, even if they have
// had others from a change that was dropped.
func (ch *change) number(ctx context.Context, records []encoded) error {
	named := map[string]bool{}
	var waiting []*encoded
	for i, r := range records {
		if r.id == "" || r.numbered {
			waiting = append(waiting, &records[i])
		} else {
			named[r.id] = true
		}
	}
	for len(waiting) > 0 {
		ids := make([]string, len(waiting))
		for i := range ids {
			ids[i] = strconv.FormatUint(ch.next.NextNumber, 10)
			ch.next.NextNumber++
		}
		keys, err := ch.keysOf(ctx, ids)
		if err != nil {
			return err
		}
		for i, id := range ids {
			if r := waiting[0]; keys[i] == 0 && !named[id] {
				r.id, r.payload, r.numbered = id, codec.WithID(r.payload, id), true
				waiting = waiting[1:]
			}
		}
	}
	return nil
}
