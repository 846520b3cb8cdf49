package adapter

import (
	"encoding/binary"
	"errors"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter/internal/keyset"
	"github.com/bisectdb/bisectdb/adapter/internal/metaindex"
	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// firstKey is the key of a collection's first record.
const firstKey = 1

// contents is what a collection holds after some commit. Copies share nothing that changes.
type contents struct {
	codec.Manifest
	space keyspace
	live  keyset.Set
	// retired holds records that were deleted or replaced, but that rows may still list.
	retired keyset.Set
	indexes
}

// The indexes are made when first needed, and from then on follow every commit.
type indexes struct {
	indexed     bool
	snapshot    *bisect.Snapshot // nil when there are no records
	fields      *metaindex.Index
	table       *bisect.TableSnapshot // under AllRows; it may lack the records that wait for rows
	tableWriter *tableWriter
}

// A state is a collection's contents with the view of Badger that matches them. Readers share the
// view, and so never wait for a commit, as opening a transaction would.
type state struct {
	contents
	view
	holders *atomic.Int32 // of the view
	drafted [][]byte      // the last records, if they are a draft's and the view lacks them
}

func newState(c contents, v view) *state {
	st := &state{contents: c, view: v, holders: new(atomic.Int32)}
	st.holders.Store(1)
	return st
}

// fork returns another hold on the view, with a copy of the contents to add an index to.
func (st *state) fork() *state {
	st.holders.Add(1)
	return new(*st)
}

func (st *state) release() {
	if st != nil && st.holders.Add(-1) == 0 {
		st.txn.Discard()
	}
}

// A storedPage is the value under a pageKind key, little-endian.
type storedPage struct{ Live, Retired keyset.Page }

// pageEntries returns the entries that store the pages on which the keys lie.
func (c *contents) pageEntries(keys []uint64) []entry {
	var entries []entry
	seen := map[uint64]bool{}
	for _, key := range keys {
		number := key / keyset.PageKeys
		if seen[number] {
			continue
		}
		seen[number] = true
		e := remove(c.space.key(pageKind, number))
		if page := (storedPage{c.live.Page(number), c.retired.Page(number)}); page != (storedPage{}) {
			payload, _ := binary.Append(nil, binary.LittleEndian, &page) // a fixed-size value cannot fail
			e = put(e.key, payload)
		}
		entries = append(entries, e)
	}
	return entries
}

// loadState reads a collection's state, without its indexes.
func (db *DB) loadState(name string) (*state, error) {
	st := newState(contents{}, db.view())
	var err error
	if st.Manifest, err = fetch[codec.Manifest](st.view, db.root.named(manifestKind, name)); err == nil {
		st.space = db.root.collection(st.Number)
		err = st.loadPages()
	} else if errors.Is(err, errAbsent) {
		err = plugin.ErrNotFound
	}
	if err != nil {
		st.release()
		return nil, err
	}
	return st, nil
}

func (st *state) loadPages() error {
	live, retired := map[uint64]*keyset.Page{}, map[uint64]*keyset.Page{}
	prefix := st.space.key(pageKind)
	err := st.scan(prefix, prefix, func(item *badger.Item) error {
		return unseal(item, func(payload []byte) error {
			var page storedPage
			if _, err := binary.Decode(payload, binary.LittleEndian, &page); err != nil {
				return corruptf("a page of keys is cut short")
			}
			live[lastNumber(item.Key())], retired[lastNumber(item.Key())] = &page.Live, &page.Retired
			return nil
		})
	})
	st.live, st.retired = st.live.WithPages(live), st.retired.WithPages(retired)
	if err == nil && st.live.Len() != st.Count {
		return corruptf("it should have %d records, and its pages list %d", st.Count, st.live.Len())
	}
	return err
}
