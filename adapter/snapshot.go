package adapter

import (
	"context"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// snapshot returns a view of the whole store in which no write is half done. The caller discards
// its transaction.
func (db *DB) snapshot(ctx context.Context) (view, error) {
	for v := db.view(); ; {
		var busy string
		err := v.eachManifest(db.root, func(name string, m codec.Manifest) error {
			interrupted, err := v.interrupted(db.root.collection(m.Number))
			if interrupted {
				busy = name
			}
			return err
		})
		if err == nil && busy == "" {
			return v, nil
		}
		if v.txn.Discard(); err != nil {
			return view{}, err
		}
		db.mu.Lock()
		c, err := db.existing(busy)
		db.mu.Unlock()
		if err == nil {
			err = c.writing(ctx, func(context.Context) error { v = db.view(); return nil })
		}
		if errors.Is(err, plugin.ErrNotFound) {
			v = db.view()
		} else if err != nil {
			return view{}, err
		}
	}
}

// dispensable reports whether a snapshot is whole without what is kept here: data that can be made
// again from the records, or an undo log, which in a snapshot has no mark.
func (p place) dispensable() bool {
	return p.kind == rowKind || p.kind == tableKind || p.kind == checkpointKind || p.kind == chunkKind || p.kind == undoKind
}

// export visits every key of a snapshot, in order, with its sealed value. Neither may be kept. It
// leaves out what is damaged and dispensable, and fails if anything else is damaged or missing.
func (v view) export(ctx context.Context, root keyspace, visit func(key, sealed []byte) error) error {
	type tally struct {
		collection uint32
		kind       kind
	}
	if err := v.txn.engine.verifyTables(); err != nil {
		return err
	}
	found := map[tally]int{}
	err := v.scan(root, root, func(item *badger.Item) error {
		p := root.locate(item.Key())
		if p.kind == tickKind {
			return nil
		}
		found[tally{p.collection, p.kind}]++
		err := checked(item, func(sealed []byte) error { return visit(item.Key(), sealed) })
		if err != nil && (!p.dispensable() || !errors.Is(err, plugin.ErrCorrupt)) {
			return err
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return v.eachManifest(root, func(name string, m codec.Manifest) error {
		st := &state{contents: contents{Manifest: m, space: root.collection(m.Number)}, view: v}
		err := st.loadPages()
		if err == nil && (found[tally{m.Number, idKind}] != m.Count || found[tally{m.Number, recordKind}] != m.Count+st.retired.Len()) {
			err = corruptf("some of its %d records are missing", m.Count)
		}
		if err != nil {
			return fmt.Errorf("collection %.80q: %w", name, err)
		}
		return nil
	})
}
