package adapter

import (
	"context"
	"errors"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/plugin"
)

func draftingCollection(t *testing.T) (*DB, *Collection) {
	e := must(openEngine("", 0, newOptions(nil)))
	t.Cleanup(func() { noError(t, e.close()) })
	db := withoutUpkeep(t, newStorage(e, nil), "")
	c := must(db.Collection("default"))
	must(c.Upsert(t.Context(), gaussian("old", 300, 4)...))
	return db, c
}

func TestASmallWriteTakesOneCommitAndIsUnseenUntilThen(t *testing.T) {
	db, c := draftingCollection(t)
	far := plugin.Record{ID: "far", Vector: []float32{50, 50, 50, 50}}
	query := plugin.Query{Vector: far.Vector, Radius: new(1.0)}
	var seen []string
	commits := 0
	db.commit = func(e *engine, txn *badger.Txn) error {
		commits++
		expectNearest(t, c, query, seen...)
		return e.commit(txn)
	}
	must(c.Upsert(t.Context(), far))
	seen = []string{"far"}
	must(c.Upsert(t.Context(), far))
	noError(t, c.Delete(t.Context(), "far"))
	expectNearest(t, c, query)
	if info := must(c.Info()); commits != 3 || info.Waiting != 0 || c.current.retired.Len() != 0 {
		t.Errorf("three writes took %d commits, and left %+v", commits, info)
	}
	must(db.Check(t.Context()))
}

func TestADraftLandsWithoutItsRowsIfTheyAreCancelled(t *testing.T) {
	db, c := draftingCollection(t)
	record := gaussian("new", 1, 4)[0]
	noError(t, c.writing(t.Context(), func(ctx context.Context) error {
		ch := c.newChange()
		ch.add(must(c.encode(record)), 0)
		ctx, cancel := context.WithCancel(ctx)
		cancel()
		return c.commitDrafted(ctx, ch)
	}))
	expectNearest(t, c, plugin.Query{Vector: record.Vector, K: 1}, record.ID)
	if info := must(c.Info()); info.Waiting != 1 {
		t.Errorf("got %+v", info)
	}
	_, err := db.Check(t.Context())
	noError(t, errors.Join(err, c.BuildRows(t.Context(), nil)))
}
