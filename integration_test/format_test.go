package integration_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// The fixture is a store and its backup as format 1 wrote them. Every later version must open
// both, so it is never written again; -write-fixture shows how it was, and starts that of a new format.
const fixturePath = "testdata/format1.zip"

var writeFixture = flag.String("write-fixture", "", "write a store and its backup to this new zip file")

var fixtureLayouts = []layout{
	{"default", plugin.L2, adapter.DefaultRowWidth, 3},
	{"cosine, narrow", plugin.Cosine, 2, 70},
	{"dot, loaded", plugin.Dot, 8, 4},
	{"whole table", plugin.L2, adapter.AllRows, 5},
}

// fixtureRecords uses only exact arithmetic, so that it gives the same on every machine.
func fixtureRecords(l layout, from, to int, edition string) (records []plugin.Record) {
	for i := from; i < to; i++ {
		r := plugin.Record{ID: "é" + strconv.Itoa(i), Vector: make([]float32, l.dimension), Text: edition}
		for j := range r.Vector {
			r.Vector[j] = float32((i*i*31+j*j*17+i*j*7+len(edition))%257-128) / 16
		}
		if i%3 > 0 {
			r.Metadata = map[string]any{"n": int64(i), "more": map[string]any{"list": []any{"x", 0.5, true, nil, uint64(1 << 63)}}}
		}
		records = append(records, r)
	}
	return records
}

// fixtureLedger returns what the fixture holds, and writes that to db unless it is nil.
func fixtureLedger(t *testing.T, db *adapter.DB) ledger {
	want := ledger{}
	for _, l := range fixtureLayouts {
		first, second := fixtureRecords(l, 0, 100, "first"), fixtureRecords(l, 90, 120, "replacement")
		want.put(l.name, append(first, second...)...)
		want.delete(l.name, "é3", "é95")
		if db == nil {
			continue
		}
		c := l.open(t, db)
		upsert(t, c, first...)
		if l.metric == plugin.Dot { // this leaves a bookmark, and records that wait for their rows
			noError(t, c.Delete(t.Context(), "é3", "é95"))
			noError(t, errorOf(c.Load(t.Context(), adapter.Source{Records: stream(slices.Delete(second, 5, 6)), Name: "source"})))
		} else {
			upsert(t, c, second...)
			noError(t, c.Delete(t.Context(), "é3", "é95"))
		}
	}
	return want
}

func TestWriteFixture(t *testing.T) {
	if *writeFixture == "" {
		t.Skip("skipped without -write-fixture")
	}
	root := t.TempDir()
	db := openStore(t, filepath.Join(root, "store"))
	fixtureLedger(t, db)
	openCollection(t, db, "empty")
	upsert(t, openCollection(t, db, "dropped"), point("a", 1))
	noError(t, db.Drop(t.Context(), "dropped"))
	noError(t, db.Close())
	db = openStore(t, filepath.Join(root, "store")) // so that the backup has the saved indexes
	noError(t, errors.Join(os.WriteFile(filepath.Join(root, "backup"), backUp(t, db), 0o600), db.Close()))
	f, err := os.OpenFile(*writeFixture, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	noError(t, err)
	archive := zip.NewWriter(f)
	noError(t, errors.Join(archive.AddFS(os.DirFS(root)), archive.Close(), f.Close()))
}

func TestFormat1StillOpens(t *testing.T) {
	archive, err := zip.OpenReader(fixturePath)
	noError(t, err)
	defer archive.Close()
	root := t.TempDir()
	noError(t, os.CopyFS(root, archive))
	backup, err := fs.ReadFile(archive, "backup")
	noError(t, err)
	db, err := adapter.Open(filepath.Join(root, "store")) // not openStore: a later version may log that it rebuilds the indexes
	noError(t, err)
	defer closeStore(t, db)
	for _, db := range []*adapter.DB{db, restored(t, backup)} {
		want := fixtureLedger(t, nil)
		expectHolds(t, db, want)
		if names, err := db.Collections(); err != nil || fmt.Sprint(names) != "[cosine, narrow default dot, loaded empty whole table]" {
			t.Fatalf("the collections are %q, %v", names, err)
		}
		for _, l := range fixtureLayouts {
			more := fixtureRecords(l, 110, 130, "later")
			upsert(t, l.open(t, db), more...)
			want.put(l.name, more...)
		}
		expectHolds(t, db, want)
	}
}

func TestOtherDirectoriesAreRefusedAndLeftUntouched(t *testing.T) {
	store := t.TempDir()
	noError(t, openStore(t, store).Close())
	files := filesUnder(t, store)
	foreignBadger := map[string][]byte{}
	for path, data := range files {
		if name, ok := strings.CutPrefix(path, "badger-1/"); ok {
			foreignBadger[name] = data
		}
	}
	for phrase, files := range map[string]map[string][]byte{
		"format 2":      with(files, "BISECTDB", []byte("bisectdb format 2\n")),
		"notes.txt":     {"notes.txt": []byte("mine")},
		"other files":   foreignBadger,
		`"WITNESS"`:     {"WITNESS": []byte("a statement that is longer than a store's")},
		`"LOCK"`:        {"LOCK": []byte("mine")},
		"not a store's": {"BISECTDB": []byte("mine")},
	} {
		dir := writeFiles(t, files)
		for _, err := range []error{
			errorOf(adapter.Open(dir)), errorOf(adapter.Open(dir, adapter.ReadOnly())), errorOf(adapter.Repair(t.Context(), dir)),
		} {
			expectError(t, err, plugin.ErrFormat, phrase)
		}
		if adapter.Restore(t.Context(), dir, bytes.NewReader(nil)) == nil {
			t.Error("a restore succeeded")
		}
		expectUntouched(t, dir, files)
	}
}
