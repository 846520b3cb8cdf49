package adapter

import (
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/bisectdb/bisectdb/plugin"
)

// A long undo log takes several commits, so a compaction can start before its mark is there.
func TestACompactionKeepsTheUndoLogOfAWriteUnderWay(t *testing.T) {
	dir, ctx, records := t.TempDir(), t.Context(), gaussian("r", 5, 3)
	db, c := openDefault(t, dir)
	must(c.Upsert(ctx, records...))
	st := c.hold()
	half := []entry{remove(st.space.named(idKind, "r0"))}
	log := must(db.undoLog(ctx, st.space, st.view, half))
	st.release()
	noError(t, errors.Join(db.write(ctx, log...), db.Compact(ctx)))
	mark := put(st.space.key(undoMarkKind), binary.AppendUvarint(nil, uint64(len(log))))
	noError(t, errors.Join(db.write(ctx, append([]entry{mark}, half...)...), db.Close()))

	db, c = openDefault(t, dir)
	must(c.Get(ctx, "r0"))
	must(db.Check(ctx))
}

func TestOpeningDeletesAnUndoLogWithoutAMark(t *testing.T) {
	dir := t.TempDir()
	db, _ := openDefault(t, dir)
	key := db.root.collection(1).key(undoKind, 0)
	noError(t, errors.Join(db.write(t.Context(), put(key, nil)), db.Close()))
	db, _ = openDefault(t, dir)
	if err := db.read(func(v view) error { return v.get(key, func([]byte) error { return nil }) }); !errors.Is(err, errAbsent) {
		t.Fatalf("reading the log gave %v", err)
	}
}

// Upkeep tries again every minute, and would fill the disk with copies.
func TestAStoreThatRefusesWritesMakesNoCopy(t *testing.T) {
	db := must(Open(t.TempDir()))
	db.engine().watch.fail(errInjected)
	err := db.Compact(t.Context())
	if left := generations(db.home.path); !errors.Is(err, errInjected) || !slices.Equal(left, []uint64{1}) {
		t.Errorf("compacting gave %v, and left the generations %v", err, left)
	}
	noError(t, db.Close())
}

func TestAClosedCollectionHoldsNoIndex(t *testing.T) {
	db, c := openDefault(t, t.TempDir(), WithRowWidth(AllRows))
	must(c.Upsert(t.Context(), gaussian("r", 20, 3)...))
	must(c.Search(t.Context(), plugin.Query{ID: "r0", K: 1}))
	st := c.hold()
	index, snapshot, table := weak.Make(c.index), weak.Make(st.snapshot), weak.Make(st.tableWriter)
	if index.Value() == nil || snapshot.Value() == nil || table.Value() == nil {
		t.Fatal("the open collection lacks an index")
	}
	st.release()
	noError(t, db.Close())
	runtime.GC()
	runtime.GC() // pools take two
	if index.Value() != nil || snapshot.Value() != nil || table.Value() != nil {
		t.Error("an index is still in memory")
	}
	if _, err := c.Info(); !errors.Is(err, plugin.ErrClosed) {
		t.Errorf("a call gave %v", err)
	}
}
