package integration_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// usedStore returns the files of a store with a table, a write-ahead log and two value logs, as a
// crash would leave them, and what it holds.
func usedStore(t *testing.T) (map[string][]byte, ledger) {
	dir, rng, want := t.TempDir(), newRand(), ledger{}
	db := openStore(t, dir)
	stir(t, rng, db, want, "old", 40)
	upsert(t, openCollection(t, db, "dropped"), gaussian(rng, "d", 3, 70)...)
	noError(t, errors.Join(db.Drop(t.Context(), "dropped"), db.Close()))
	db = openStore(t, dir)
	stir(t, rng, db, want, "new", 15)
	for _, l := range layouts { // which a lost log would bring back
		noError(t, l.open(t, db).Delete(t.Context(), "old20"))
		want.delete(l.name, "old20")
	}
	files := filesUnder(t, dir)
	for path, data := range files {
		if len(data) >= 1<<20 { // most of a file in use is a hole
			files[path] = data[:len(bytes.TrimRight(data[:1<<20], "\x00"))+32]
		}
	}
	return files, want
}

var harms = map[string]func(rng *rand.Rand, data []byte) []byte{
	"missing":   func(*rand.Rand, []byte) []byte { return nil },
	"truncated": func(rng *rand.Rand, data []byte) []byte { return data[:rng.IntN(len(data))] },
	"flipped": func(rng *rand.Rand, data []byte) []byte {
		at := rng.IntN(len(data))
		if edge := rng.IntN(min(len(data), 48)); rng.IntN(4) == 0 { // headers and footers are small, and matter
			at = []int{edge, len(data) - 1 - edge}[rng.IntN(2)]
		}
		return flip(data, at, 1<<rng.IntN(8))
	},
}

func flip(data []byte, at int, bits byte) []byte {
	data = bytes.Clone(data)
	data[at] ^= bits
	return data
}

func with(files map[string][]byte, path string, data []byte) map[string][]byte {
	files = maps.Clone(files)
	if files[path] = data; data == nil {
		delete(files, path)
	}
	return files
}

func TestDamagedFiles(t *testing.T) {
	files, want := usedStore(t)
	rng := newRand()
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if len(files[path]) == 0 {
			continue
		}
		kinds := []string{"missing", "truncated", "flipped"}
		if *long {
			kinds = append(kinds, slices.Repeat([]string{"truncated", "flipped", "flipped"}, 39)...)
		} else if len(files[path]) < 1000 && filepath.Base(path) != "MANIFEST" { // it holds no data
			kinds = kinds[rng.IntN(len(kinds)):][:1]
		}
		for _, kind := range kinds {
			damaged, readOnly := with(files, path, harms[kind](rng, files[path])), rng.IntN(2) == 0
			t.Run(filepath.Base(path)+" "+kind, func(t *testing.T) {
				dir := writeFiles(t, damaged)
				err := useDamaged(t, dir, damaged, want, readOnly)
				if errors.Is(err, plugin.ErrFormat) && path == "BISECTDB" {
					return // a digit was flipped
				}
				report := expectRepair(t, dir, want, strings.HasSuffix(path, ".sst") || strings.HasSuffix(path, ".mem"))
				if path := filepath.Ext(path); path == ".vlog" && kind == "flipped" && len(report.Lost) > 1 {
					t.Errorf("one flipped bit lost %v", report.Lost)
				}
				if len(files[path]) < 1000 && len(report.Lost) > 0 {
					t.Errorf("a file that holds no data lost %v", report.Lost)
				}
			})
		}
	}
}

// useDamaged wants every call to give the right result or a corruption error. It returns the error
// of opening or checking.
func useDamaged(t *testing.T, dir string, files map[string][]byte, want ledger, readOnly bool) error {
	failed := false
	right := func(err error) bool {
		t.Helper()
		if err != nil {
			expectError(t, err, plugin.ErrCorrupt)
			failed = true
		}
		return err == nil
	}
	access := adapter.MustExist()
	if readOnly {
		access = adapter.ReadOnly()
	}
	db, err := adapter.Open(dir, access)
	if errors.Is(err, plugin.ErrFormat) || !right(err) {
		expectUntouched(t, dir, files)
		return err
	}
	defer func() { noError(t, db.Close()) }()
	if names, err := db.Collections(); right(err) && !slices.Equal(names, slices.Sorted(maps.Keys(want))) {
		t.Fatalf("the collections are %q", names)
	}
	for name, records := range want {
		c, err := db.Collection(name)
		if !right(err) {
			continue
		}
		for id, record := range records {
			if got, err := c.Get(t.Context(), id); right(err) {
				expectSame(t, got, record)
			}
		}
		if _, err := c.Get(t.Context(), "old20"); !errors.Is(err, plugin.ErrNotFound) && right(err) {
			t.Fatal("a deleted record is back")
		}
		listed, complete := 0, true
		for got, err := range c.Records(t.Context(), plugin.Filter{}, "") {
			if listed, complete = listed+1, right(err); complete {
				expectSame(t, got, records[got.ID])
			}
		}
		if complete && listed != len(records) {
			t.Fatalf("%d records are listed, of %d", listed, len(records))
		}
		right(searchExactly(t, c, records))
	}
	right(db.Backup(t.Context(), io.Discard))
	seen := failed
	report, err := db.Check(t.Context())
	if right(err) && seen || (err != nil) != (len(report.Damage) > 0) {
		t.Fatalf("the check gave %+v, %v, although other calls failed", report, err)
	}
	return err
}

func expectSame(t *testing.T, got, want plugin.Record) {
	t.Helper()
	if (ledger{"": {"": got}}).differences(ledger{"": {"": want}}) != nil {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// expectRepair wants a repair to give a sound store, and to own up to every difference from want. Only
// if part of a table or a write-ahead log is lost may it say that it cannot tell.
func expectRepair(t *testing.T, dir string, want ledger, treeDamaged bool) adapter.Report {
	t.Helper()
	db, err := adapter.Open(dir, adapter.ReadOnly())
	if err == nil {
		err = errors.Join(errorOf(db.Check(t.Context())), db.Close())
	}
	damaged := err != nil
	report, err := adapter.Repair(t.Context(), dir)
	noError(t, err)
	if damaged != (len(report.Damage) > 0) || damaged != (report.SetAside != "") {
		t.Fatalf("the repair reported %+v", report)
	}
	db = openStore(t, dir)
	got, kept := readLedger(t, db), want.clone()
	for _, lost := range report.Lost {
		kept.delete(lost.Collection, lost.ID)
	}
	if report.Incomplete && treeDamaged { // the value log is intact, and has all of these
		got, kept = ledger{"long": got["long"]}, ledger{"long": want["long"]}
	}
	if ids := got.differences(kept); len(ids) > 0 {
		t.Fatalf("after a repair that reported %+v, these are wrong: %q", report, ids)
	}
	names, err := db.Collections()
	if err != nil || slices.Contains(names, "dropped") {
		t.Fatalf("the collections are %q, %v", names, err)
	}
	expectSound(t, db, readLedger(t, db))
	noError(t, db.Close())
	return report
}

// find returns the file that holds some bytes, and where it last does.
func find(t *testing.T, files map[string][]byte, extension, text string) (path string, at int) {
	t.Helper()
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		if at := bytes.LastIndex(files[path], []byte(text)); at >= 0 && strings.HasSuffix(path, extension) {
			return path, at
		}
	}
	t.Fatalf("no %s file holds %q", extension, text)
	return "", 0
}

func TestDamageToOneRecordIsNamedAndLosesNoOther(t *testing.T) {
	files, want := usedStore(t)
	path, at := find(t, files, ".vlog", "\xa4new7")
	const keyBytes = 15 + 8
	erased := bytes.Clone(files[path])
	copy(erased[at-keyBytes-6:at], bytes.Repeat([]byte{0xff}, 64)) // as erased flash memory reads
	for name, c := range map[string]struct {
		data []byte
		lost int
	}{
		"the value":          {flip(files[path], at+50, 0x10), 1},
		"its length":         {flip(files[path], at-keyBytes-2, 0x10), 0},
		"its header, erased": {erased, 0},
	} {
		t.Run(name, func(t *testing.T) {
			damaged := with(files, path, c.data)
			dir := writeFiles(t, damaged)
			expectError(t, useDamaged(t, dir, damaged, want, false), plugin.ErrCorrupt, `collection "long", record "new7"`)

			db, err := adapter.Open(dir)
			noError(t, err)
			long := openCollection(t, db, "long")
			expectError(t, errorOf(long.Get(t.Context(), "new7")), plugin.ErrCorrupt)
			expectError(t, errorOf(long.Search(t.Context(), plugin.Query{Vector: want["long"]["new7"].Vector, K: 1})), plugin.ErrCorrupt)
			expectError(t, db.Compact(t.Context()), plugin.ErrCorrupt)
			noError(t, db.Close()) // which would hang if a read had kept a lock of Badger's

			if report := expectRepair(t, dir, want, false); len(report.Lost) != c.lost || report.Incomplete {
				t.Fatalf("the repair reported %+v", report)
			}
		})
	}
}

func TestRepairReadsPastDamageToALogOrATable(t *testing.T) {
	files, want := usedStore(t)
	for extension, text := range map[string]string{".mem": "about new7", ".sst": "about old30"} {
		path, at := find(t, files, extension, text)
		dir := writeFiles(t, with(files, path, flip(files[path], at, 1)))
		expectError(t, errorOf(adapter.Open(dir)), plugin.ErrCorrupt, filepath.Base(path))
		report := expectRepair(t, dir, want, false)
		wrong := readLedger(t, openStore(t, dir)).differences(want)
		if len(wrong) != len(report.Lost) || len(wrong) == 0 || len(wrong) > map[string]int{".mem": 1, ".sst": 40}[extension] {
			t.Fatalf("%s: %q are wrong, and the repair reported %+v", path, wrong, report)
		}
	}
}

// In a host's database, the keys that docs/format.md describes can be changed one by one.
func TestDamagedDerivedDataIsFoundAndRebuilt(t *testing.T) {
	host, err := badger.Open(badger.DefaultOptions(t.TempDir()).WithLogger(nil).WithMemTableSize(8 << 20))
	noError(t, err)
	defer host.Close()
	db, err := adapter.Attach(host, "v")
	noError(t, err)
	want := ledger{}
	stir(t, newRand(), db, want, "r", 50)
	noError(t, errors.Join(db.Compact(t.Context()), db.Close()))
	for _, kind := range "wtx" {
		for _, remove := range []bool{false, true} {
			noError(t, host.Update(func(txn *badger.Txn) error {
				it := txn.NewIterator(badger.IteratorOptions{Prefix: fmt.Appendf(nil, "v\x00c\x00\x00\x00\x03%c", kind)})
				defer it.Close()
				if it.Rewind(); remove && kind != 't' {
					return txn.Delete(it.Item().KeyCopy(nil))
				}
				value, err := it.Item().ValueCopy(nil)
				return errors.Join(err, txn.Set(it.Item().KeyCopy(nil), flip(value, 0, 4)))
			}))
			db, err := adapter.Attach(host, "v")
			noError(t, err)
			phrase := map[rune]string{'w': "its distance row", 't': "its row of the table", 'x': "the saved index"}[kind]
			expectError(t, errorOf(db.Check(t.Context())), plugin.ErrCorrupt, `collection "table"`, phrase)
			noError(t, searchExactly(t, openCollection(t, db, "table"), want["table"]))
			noError(t, db.Compact(t.Context()))
			expectHolds(t, db, want)
			noError(t, db.Close())
		}
	}
}
