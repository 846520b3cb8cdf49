package adapter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/codec"
)

// onDiskWithoutUpkeep returns a collection whose test does the upkeep itself.
func onDiskWithoutUpkeep(t *testing.T) *Collection {
	home := must(claimDirectory(t.TempDir(), options{}))
	db := withoutUpkeep(t, newStorage(must(openEngine(home.generation(1), 0, newOptions(nil))), home), "")
	t.Cleanup(func() { noError(t, errors.Join(db.engine().close(), home.release())) })
	return must(db.Collection("default"))
}

// compactsAfter lets some time seem to pass, and reports whether the reclaimer then compacts.
func (r *reclaimer) compactsAfter(t *testing.T, db *DB, quiet time.Duration) bool {
	before := db.engine()
	if r.notBefore = (time.Time{}); !r.lastWrite.IsZero() {
		r.lastWrite = r.lastWrite.Add(-quiet)
	}
	noError(t, db.reclaim(t.Context(), r))
	return db.engine() != before
}

func TestARestingStoreReclaimsWasteThatABusyOneKeeps(t *testing.T) {
	c, records := onDiskWithoutUpkeep(t), gaussian("r", 32, 3)
	for i := range records {
		records[i].Text = strings.Repeat("x", 1<<20)
	}
	must(c.Upsert(t.Context(), records[:24]...))
	must(c.Upsert(t.Context(), records...))
	var r reclaimer
	if busy, resting := r.compactsAfter(t, c.db, 0), r.compactsAfter(t, c.db, time.Hour); busy || !resting {
		t.Errorf("compacted while busy: %v, and at rest: %v", busy, resting)
	}
	if r.compactsAfter(t, c.db, time.Hour) || !r.notBefore.IsZero() {
		t.Error("the store was surveyed again without a write")
	}
}

func TestLongIDsAreNotTakenForWaste(t *testing.T) {
	c, records := onDiskWithoutUpkeep(t), gaussian("r", 8000, 2)
	for i := range records {
		records[i].ID = strings.Repeat(fmt.Sprintf("%04d", i), 1000)
	}
	must(c.Load(t.Context(), Source{Records: stream(records)}))
	noError(t, c.db.Compact(t.Context()))
	var r reclaimer
	if r.compactsAfter(t, c.db, 0) || r.compactsAfter(t, c.db, time.Hour) {
		t.Error("a store that had just been compacted was compacted again")
	}
}

func TestUpkeepSavesAnIndexOnlyOnceItStopsGrowing(t *testing.T) {
	c := onDiskWithoutUpkeep(t)
	saves := func() bool {
		noError(t, c.keepUp(t.Context()))
		v := c.db.view()
		defer v.txn.Discard()
		_, err := fetch[codec.Checkpoint](v, c.current.space.key(checkpointKind))
		return err == nil
	}
	for batch := range slices.Chunk(gaussian("r", 4000, 4), 200) {
		if must(c.Upsert(t.Context(), batch...)); saves() {
			t.Fatalf("saved at %s, while it was growing", batch[0].ID)
		}
	}
	if !saves() {
		t.Error("not saved in a pause")
	}
}

func TestAGrowingIndexIsSavedOnceItHasWaitedLong(t *testing.T) {
	var p savePace
	saves := 0
	for i := range int64(time.Hour / upkeepInterval) {
		if !p.postpones(7000 + i) {
			saves++
		}
	}
	if saves != 6 {
		t.Errorf("an hour of steady writes had %d saves", saves)
	}
}
