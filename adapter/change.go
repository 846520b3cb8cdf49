package adapter

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/bisectdb/bisectdb/adapter/internal/metaindex"
	"github.com/bisectdb/bisectdb/bisect/parallel"
	"github.com/bisectdb/bisectdb/codec"
)

// A change is one atomic step from a collection's current state to the next.
type change struct {
	base   *state
	next   contents
	census *census // of the IDs in use before it, if there is one
	// unseen, if set, gives the keys that a batch of a load adds between base and this change, by ID.
	unseen func() map[string]uint64

	entries []entry
	filled  *transaction // if it was prepared early: has as many of the settled entries as fit
	loose   []entry      // harmless if they land and the rest does not
	firm    bool         // cancelling stops only the index's update, and not the write

	added, retired, purged []uint64
	ids                    []string // of the added records
	payloads               [][]byte // of them too
	fields                 []metaindex.Change
}

// newChange starts a change. The caller has the turn until it is committed or abandoned.
func (c *Collection) newChange() *change { return &change{base: c.current, next: c.current.contents} }

// keysOf is [state.keyOf] for many IDs, on all cores.
func (ch *change) keysOf(ctx context.Context, ids []string) ([]uint64, error) {
	const perTask = 256
	keys := make([]uint64, len(ids))
	var doubtful []int
	for i, id := range ids {
		if !ch.census.mayHave(id) {
			continue
		}
		if ch.unseen != nil {
			keys[i] = ch.unseen()[id]
		}
		if keys[i] == 0 {
			doubtful = append(doubtful, i)
		}
	}
	return keys, parallel.Chunks(ctx, len(doubtful), perTask, func(start, end int) (err error) {
		for _, i := range doubtful[start:end] {
			if keys[i], err = ch.base.keyOf(ids[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// add stores a record under a new key, and retires old, the key that its ID had, unless that is 0.
func (ch *change) add(r encoded, old uint64) {
	if old != 0 {
		ch.retire(old)
	}
	key := ch.next.NextKey
	ch.next.NextKey++
	ch.added, ch.ids, ch.payloads = append(ch.added, key), append(ch.ids, r.id), append(ch.payloads, r.payload)
	ch.entries = append(ch.entries, put(ch.next.space.named(idKind, r.id), binary.AppendUvarint(nil, key)))
	ch.store(key, r)
}

// store writes a record under its key.
func (ch *change) store(key uint64, r encoded) {
	ch.entries = append(ch.entries, put(ch.next.space.key(recordKind, key), r.payload))
	ch.noteFields(metaindex.Change{Key: key, Metadata: r.metadata})
}

func (ch *change) delete(id string, key uint64) {
	ch.retire(key)
	ch.entries = append(ch.entries, remove(ch.next.space.named(idKind, id)))
}

// retire ends a record's life. It stays stored until no row lists it.
func (ch *change) retire(key uint64) {
	ch.retired = append(ch.retired, key)
	ch.noteFields(metaindex.Change{Key: key, Deleted: true})
}

// purge deletes a retired record and its rows.
func (ch *change) purge(key uint64) {
	ch.purged = append(ch.purged, key)
	ch.entries = append(ch.entries, remove(ch.next.space.key(recordKind, key)), remove(ch.next.space.key(rowKind, key)))
	if ch.next.RowWidth == AllRows {
		ch.entries = append(ch.entries, remove(ch.next.space.key(tableKind, key)))
	}
}

func (ch *change) noteFields(f metaindex.Change) {
	if ch.next.fields != nil {
		ch.fields = append(ch.fields, f)
	}
}

// commit writes a change and publishes its state. After an error the change has not happened,
// unless Badger reported a failure for a transaction that it kept.
func (c *Collection) commit(ctx context.Context, ch *change) error {
	entries, err := c.settle(ch)
	if err != nil {
		return err
	}
	return c.apply(ctx, ch, entries)
}

// apply commits a change that has been settled.
func (c *Collection) apply(ctx context.Context, ch *change, entries []entry) error {
	write := ctx
	if ch.firm {
		write = context.WithoutCancel(ctx)
	}
	if err := c.write(write, ch, entries); err != nil {
		c.suspect = true
		c.warn("rolling back", c.reconcile(context.WithoutCancel(ctx)))
		return err
	}
	c.advance(ctx, ch, newState(contents{}, c.db.view()))
	return nil
}

// write stores a change's entries: in its own transaction if that has them all, or else after any
// that a draft holds back.
func (c *Collection) write(ctx context.Context, ch *change, entries []entry) error {
	if ch.filled != nil && ch.filled.count == len(entries) {
		if tried, err := c.db.commitEarly(ch.filled); tried {
			return err
		}
	}
	d := c.draft
	if d == nil || d.entries == nil {
		return c.db.writeAtomically(ctx, ch.next.space, ch.base.view, ch.loose, entries)
	}
	// The rows list the draft's records, so they are not harmless without them.
	entries, d.entries = slices.Concat(d.entries, ch.loose, entries), nil
	d.err = c.db.writeAtomically(context.WithoutCancel(ctx), ch.next.space, ch.base.view, nil, entries)
	return d.err
}

// settle completes a change's bookkeeping, and returns all its entries but the loose ones.
func (c *Collection) settle(ch *change) ([]entry, error) {
	next := &ch.next
	next.live, next.retired = next.live.With(ch.added, ch.retired), next.retired.With(ch.retired, ch.purged)
	next.Count = next.live.Len()
	return slices.Concat(ch.entries, next.pageEntries(slices.Concat(ch.added, ch.retired, ch.purged)),
		[]entry{put(c.db.root.named(manifestKind, c.name), codec.Encode(next.Manifest))}), next.checkRoom()
}

// advance gives st the contents that follow a change, updates their indexes, and publishes it.
func (c *Collection) advance(ctx context.Context, ch *change, st *state) {
	st.contents = ch.next
	if len(ch.fields) > 0 {
		st.fields = new(st.fields.Apply(ch.fields...))
	}
	if st.table != nil {
		st.tableWriter.Remove(ch.retired)
		st.table = st.tableWriter.Snapshot()
	}
	if st.indexed && len(ch.added)+len(ch.retired) > 0 {
		if err := c.updateIndex(ctx, st, ch.retired); err != nil {
			c.warn("updating the index", err)
			c.dropIndex(st)
		}
	}
	c.publish(st)
}

// reconcile makes memory agree with Badger after a failed commit. Until it succeeds, readers stay
// on the view from before that commit.
func (c *Collection) reconcile(ctx context.Context) error {
	if !c.suspect {
		return nil
	}
	if err := c.db.rollBack(ctx, c.current.space); err != nil {
		return err
	}
	st, err := c.db.loadState(c.name)
	if err != nil {
		return err
	}
	c.suspect, c.index, c.round = false, nil, round{}
	c.publish(st)
	return nil
}
