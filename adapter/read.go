package adapter

import (
	"cmp"
	"context"
	"iter"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// Get returns a record, or [plugin.ErrNotFound].
func (c *Collection) Get(ctx context.Context, id string) (record plugin.Record, err error) {
	err = c.reading(ctx, needs{}, func(st *state) error {
		_, record, err = st.lookUp(id)
		return err
	})
	return record, err
}

// Count returns the number of records that match a filter. The zero filter matches all.
func (c *Collection) Count(ctx context.Context, filter plugin.Filter) (count int, err error) {
	err = c.reading(ctx, needs{fields: !filter.IsZero()}, func(st *state) error {
		if count = st.Count; filter.IsZero() {
			return nil
		}
		matching, err := st.matching(ctx, filter)
		if err == nil {
			count = matching.Len()
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}

// Records lists the records that match a filter, in bytewise order of ID. It starts after the given
// ID, so pass "" for all of them, or the last one seen to resume. An error ends the list.
//
// The list is a snapshot from when the loop starts, and the loop may write to the collection.
func (c *Collection) Records(ctx context.Context, filter plugin.Filter, after string) iter.Seq2[plugin.Record, error] {
	return func(yield func(plugin.Record, error) bool) {
		l := &listing{after: after, whole: after == ""}
		err := c.reading(ctx, needs{fields: !filter.IsZero()}, func(st *state) (err error) {
			if l.state = st.fork(); !filter.IsZero() {
				l.matching, err = st.matching(ctx, filter)
			}
			return err
		})
		// The store is entered for one page at a time, so that Close never waits for the loop's body.
		defer func() {
			if l.state != nil && !l.txn.engine.IsClosed() { // a host's database outlives the store
				l.release()
			}
		}()
		for err == nil && !l.done {
			var page []plugin.Record
			err = c.db.call(ctx, func(ctx context.Context) (err error) {
				page, err = l.nextPage(ctx)
				return err
			})
			for _, record := range page {
				if !yield(record, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(plugin.Record{}, err)
		}
	}
}

// A listing is the progress of one loop over Records.
type listing struct {
	*state
	matching    bisect.KeySet // nil for all
	after       string
	whole, done bool
	seen        int
}

func (l *listing) nextPage(ctx context.Context) (page []plugin.Record, err error) {
	const pageRecords, pageBytes = 256, 4 << 20
	prefix, size := l.space.key(idKind), 0
	records := cursor{state: l.state}
	defer records.close()
	l.done = true
	err = l.scan(prefix, l.space.named(idKind, l.after+"\x00"), func(item *badger.Item) error {
		if len(page) == pageRecords || size > pageBytes {
			l.done = false
			return errStop
		}
		l.after = string(item.Key()[len(prefix):])
		l.seen++
		return unseal(item, func(payload []byte) error {
			key, err := l.decodeKey(payload)
			if err != nil || l.matching != nil && !l.matching.Contains(key) {
				return cmp.Or(err, ctx.Err())
			}
			return records.read(key, func(raw codec.RawRecord) error {
				record, err := raw.Record()
				if err == nil {
					page, size = append(page, record), size+len(raw.Vector)+len(raw.Attachments)
				}
				return err
			})
		})
	})
	if err == nil && l.done && l.whole && l.seen != l.Count {
		err = corruptf("it should have %d records, and %d IDs are stored", l.Count, l.seen)
	}
	return page, err
}
