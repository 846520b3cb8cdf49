package adapter

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestARestingStoreReclaimsWasteThatABusyOneKeeps(t *testing.T) {
	home := must(claimDirectory(t.TempDir(), options{}))
	db := withoutUpkeep(t, newStorage(must(openEngine(home.generation(1), 0, newOptions(nil))), home), "")
	defer func() { noError(t, errors.Join(db.engine().close(), home.release())) }()
	c, records := must(db.Collection("default")), gaussian("r", 32, 3)
	for i := range records {
		records[i].Text = strings.Repeat("x", 1<<20)
	}
	var r reclaimer
	compacts := func(quiet time.Duration) bool {
		before := db.engine()
		r.commits, r.lastWrite, r.notBefore = db.commits.Load(), time.Now().Add(-quiet), time.Time{}
		noError(t, db.reclaim(t.Context(), &r))
		return db.engine() != before
	}
	must(c.Upsert(t.Context(), records[:24]...))
	must(c.Upsert(t.Context(), records...))
	if busy, resting, again := compacts(0), compacts(time.Hour), compacts(time.Hour); busy || !resting || again {
		t.Errorf("compacted while busy: %v, at rest: %v, and once more: %v", busy, resting, again)
	}
}

func TestAGrowingIndexIsSavedWhenItPausesOrHasWaitedLong(t *testing.T) {
	var p savePace
	if !p.postpones(5000) || !p.postpones(6000) || p.postpones(6000) {
		t.Error("a save should wait for the first pause")
	}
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
