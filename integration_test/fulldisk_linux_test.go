package integration_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bisectdb/bisectdb/adapter"
	"github.com/bisectdb/bisectdb/plugin"
)

// smallDisk mounts a filesystem of that many MiB, and returns a path for a store on it.
func smallDisk(t *testing.T, mebibytes int) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=%dm", mebibytes)); err != nil {
		t.Skipf("skipped without the right to mount a tmpfs, which root has: %v", err)
	}
	t.Cleanup(func() { noError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return filepath.Join(dir, "store")
}

// hog takes up to that many bytes of a store's disk, and returns a function that gives them back.
func hog(t *testing.T, store string, bytes int) func() {
	path := filepath.Join(filepath.Dir(store), "hog")
	if err := os.WriteFile(path, make([]byte, bytes), 0o600); !errors.Is(err, syscall.ENOSPC) {
		noError(t, err)
	}
	return func() { noError(t, os.Remove(path)) }
}

func TestAStoreThatFillsItsDisk(t *testing.T) {
	for name, shape := range map[string]struct{ id, text, batch, disk int }{
		"value log": {1, 100_000, 10, 60},
		"tables":    {4000, 0, 100, 60},
		"undo log":  {4000, 0, 700, 80},
	} {
		t.Run(name, func(t *testing.T) {
			dir, rng, want := smallDisk(t, effort(shape.disk, 400)), newRand(), ledger{}
			giveBack := hog(t, dir, 35<<20)
			db, err := adapter.Open(dir)
			noError(t, err)
			write := func(round int) error {
				records := gaussian(rng, fmt.Sprint(round, strings.Repeat("x", shape.id)), shape.batch, 2)
				for i := range records {
					records[i].Text = strings.Repeat("t", shape.text)
				}
				_, err := openCollection(t, db, "c").Upsert(t.Context(), records...)
				if err == nil {
					want.put("c", records...)
				}
				return err
			}
			for round := 0; err == nil; round++ {
				err = write(round)
			}
			expectError(t, err, plugin.ErrDiskFull, "MiB free")
			if len(want["c"]) == 0 {
				t.Fatal("nothing could be written")
			}
			expectHolds(t, db, want)
			noError(t, errors.Join(db.Backup(t.Context(), io.Discard), db.Close()))
			db = openStore(t, dir)
			giveBack()
			noError(t, write(-1))
			expectHolds(t, db, want)
		})
	}
}

func TestADiskThatSomethingElseFills(t *testing.T) {
	dir, rng, want := smallDisk(t, 32), newRand(), ledger{}
	db, err := adapter.Open(dir)
	noError(t, err)
	stir(t, rng, db, want, "r", 30)
	giveBack := hog(t, dir, 32<<20)
	c := layouts[0].open(t, db)
	expectError(t, c.Delete(t.Context(), "r0"), plugin.ErrDiskFull)
	expectError(t, db.Compact(t.Context()), plugin.ErrDiskFull)
	expectHolds(t, db, want)
	giveBack()
	stir(t, rng, db, want, "s", 10)

	giveBack = hog(t, dir, 32<<20)
	expectError(t, db.Close(), plugin.ErrDiskFull)
	giveBack()
	for db, err = adapter.Open(dir); errors.Is(err, plugin.ErrLocked); db, err = adapter.Open(dir) {
		time.Sleep(10 * time.Millisecond) // it finishes closing by itself
	}
	noError(t, err)
	noError(t, db.Close())

	defer hog(t, dir, 32<<20)()
	expectError(t, errorOf(adapter.Open(dir)), plugin.ErrDiskFull, "read-only")
	expectHolds(t, openStore(t, dir, adapter.ReadOnly()), want)
}

func TestAStoreOnAReadOnlyDisk(t *testing.T) {
	closed, want := smallDisk(t, 32), ledger{}
	db := openStore(t, closed)
	stir(t, newRand(), db, want, "r", 20)
	closeStore(t, db)
	disk := filepath.Dir(closed)
	crashed := filepath.Join(disk, "crashed")
	files, _ := usedStore(t)
	noError(t, os.CopyFS(crashed, os.DirFS(writeFiles(t, files))))
	noError(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))

	expectError(t, errorOf(adapter.Open(closed)), syscall.EROFS)
	expectHolds(t, openStore(t, closed, adapter.ReadOnly()), want)
	expectError(t, errorOf(adapter.Open(crashed, adapter.ReadOnly())), syscall.EROFS, "recover from a crash")
}
