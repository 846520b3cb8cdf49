package integration_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

func backUp(t *testing.T, db *adapter.DB) []byte {
	t.Helper()
	var backup bytes.Buffer
	noError(t, db.Backup(t.Context(), &backup))
	return backup.Bytes()
}

func restored(t *testing.T, backup []byte) *adapter.DB {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "restored")
	noError(t, adapter.Restore(t.Context(), dir, bytes.NewReader(backup)))
	return openStore(t, dir)
}

func TestBackupsOfEveryKindOfStore(t *testing.T) {
	host, err := badger.Open(badger.DefaultOptions("").WithInMemory(true).WithLogger(nil).WithMemTableSize(8 << 20))
	noError(t, err)
	t.Cleanup(func() { noError(t, host.Close()) })
	for _, db := range []*adapter.DB{openStore(t, t.TempDir()), openStore(t, ""), attachStore(t, host, "v")} {
		want := ledger{}
		stir(t, newRand(), db, want, "r", 40)
		copied := restored(t, backUp(t, db))
		expectHolds(t, copied, want)
		stir(t, newRand(), copied, want, "s", 10) // which also names the same settings
		expectHolds(t, copied, want)
	}
}

func TestABackupOfALiveStoreIsOneSnapshot(t *testing.T) {
	db, rng := openStore(t, t.TempDir()), newRand()
	first, second := openCollection(t, db, "first"), openCollection(t, db, "second")
	records := gaussian(rng, strings.Repeat("x", 4000), 700, 2) // too much for one transaction
	var finished atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		defer finished.Store(true)
		for round := 1; round <= effort(2, 50); round++ {
			for i := range records {
				records[i].Text = strconv.Itoa(round)
			}
			if err := errors.Join(errorOf(first.Upsert(t.Context(), records...)), errorOf(second.Upsert(t.Context(), records[0]))); err != nil {
				t.Error(err)
			}
		}
	})
	defer writer.Wait()
	for last := false; !last; {
		last = finished.Load()
		copied := restored(t, backUp(t, db))
		got, rounds := readLedger(t, copied), map[string]int{}
		for name, records := range got {
			for _, r := range records {
				round, _ := strconv.Atoi(r.Text)
				if rounds[name] != 0 && rounds[name] != round {
					t.Fatal("the backup holds half of a write")
				}
				rounds[name] = round
			}
		}
		if ahead := rounds["first"] - rounds["second"]; ahead < 0 || ahead > 1 || len(got["first"])%700 != 0 {
			t.Fatalf("the backup holds rounds %v, and %d records", rounds, len(got["first"]))
		}
		closeStore(t, copied)
	}
}

func TestRestoreRefuses(t *testing.T) {
	store, rng := t.TempDir(), newRand()
	db := openStore(t, store)
	stir(t, rng, db, ledger{}, "r", 20)
	backup := backUp(t, db)
	closeStore(t, db)

	for dir, want := range map[string]error{store: os.ErrExist, writeFiles(t, map[string][]byte{"notes": {1}}): plugin.ErrFormat} {
		before := filesUnder(t, dir)
		expectError(t, adapter.Restore(t.Context(), dir, bytes.NewReader(backup)), want)
		expectUntouched(t, dir, before)
	}
	line := bytes.IndexByte(backup, '\n') + 1
	for _, c := range []struct {
		data []byte
		want error
	}{
		{nil, plugin.ErrFormat},
		{bytes.Replace(backup, []byte("format 1"), []byte("format 2"), 1), plugin.ErrFormat},
		{backup[:len(backup)-12], plugin.ErrCorrupt}, // between frames
		{backup[:line+rng.IntN(len(backup)-line)], plugin.ErrCorrupt},
		{flip(backup, line+rng.IntN(len(backup)-line), 1), plugin.ErrCorrupt},
		{append(bytes.Clone(backup), 0), plugin.ErrCorrupt},
	} {
		dir := filepath.Join(t.TempDir(), "restored")
		expectError(t, adapter.Restore(t.Context(), dir, bytes.NewReader(c.data)), c.want)
		expectError(t, errorOf(os.Stat(dir)), os.ErrNotExist)
	}
}
