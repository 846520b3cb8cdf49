package integration_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
)

func TestARepairThatIsKilledKeepsTheOriginalsAndItsReport(t *testing.T) {
	files, want := usedStore(t)
	path, at := find(t, files, ".vlog", "\xa4new7")
	dir := writeFiles(t, with(files, path, flip(files[path], at+50, 1)))
	report, err := adapter.Repair(t.Context(), dir)
	noError(t, err)
	aside := filepath.Join(report.SetAside, "badger-1")
	originals := filesUnder(t, aside)

	// This is how things stand just after the switch to the new files.
	noError(t, os.Rename(aside, filepath.Join(dir, "badger-1")))
	want.delete("long", "new7")
	db := openStore(t, dir)
	expectHolds(t, db, want)
	expectUntouched(t, aside, originals)
	closeStore(t, db)
	// And this is a repaired store that has been copied over its former self.
	noError(t, os.CopyFS(filepath.Join(dir, "badger-1"), os.DirFS(aside)))
	expectHolds(t, openStore(t, dir), want)
	expectUntouched(t, aside, originals)

	var saved adapter.Report
	noError(t, json.Unmarshal(filesUnder(t, report.SetAside)["report.json"], &saved))
	if len(saved.Lost) != 1 || !reflect.DeepEqual(saved.Lost, report.Lost) {
		t.Fatalf("the saved report is %+v", saved)
	}
}

// A copy of a store can get its WITNESS from before a compaction, and its data from after.
func TestRepairFindsTheDataThatAnOldWitnessDoesNotName(t *testing.T) {
	dir, want := t.TempDir(), ledger{}
	db := openStore(t, dir)
	stir(t, newRand(), db, want, "r", 20)
	witness, err := os.ReadFile(filepath.Join(dir, "WITNESS"))
	noError(t, err)
	noError(t, db.Compact(t.Context()))
	closeStore(t, db)
	noError(t, os.WriteFile(filepath.Join(dir, "WITNESS"), witness, 0o600))
	if report := expectRepair(t, dir, want, false); len(report.Lost) > 0 || !report.Incomplete {
		t.Fatalf("the repair reported %+v", report)
	}
}
