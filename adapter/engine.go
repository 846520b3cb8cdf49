package adapter

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	badgeroptions "github.com/dgraph-io/badger/v4/options"

	"github.com/bisectdb/bisectdb/adapter/internal/badgerfile"
	"github.com/bisectdb/bisectdb/adapter/internal/disk"
	"github.com/bisectdb/bisectdb/plugin"
)

const (
	// valueThreshold keeps vectors out of the memtables: values this long go to the value log.
	valueThreshold = 256
	valueLogBytes  = 64 << 20
	// mappedValueLogBytes is the size of the value log being written, most of it a hole.
	mappedValueLogBytes = 2 * valueLogBytes
)

// An engine is one Badger database: a generation of a store's own, one in memory, or a host's.
type engine struct {
	*badger.DB
	dir   string       // "" in memory
	watch *badgerLog   // nil for a host's
	views atomic.Int64 // and transactions, that have not been discarded
}

// openEngine opens or creates a database in dir, or in memory if that is "". It fails, changing
// nothing, unless the files hold every commit up to the acknowledged version.
func openEngine(dir string, acknowledged uint64, o options) (*engine, error) {
	e := &engine{dir: dir, watch: &badgerLog{log: o.log}}
	settings := badger.DefaultOptions(dir).
		WithReadOnly(o.readOnly).WithLogger(e.watch).WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithBypassLockGuard(true).                                 // the store's lock covers all its generations
		WithDetectConflicts(false).                                // our writers take turns
		WithCompression(badgeroptions.None).WithBlockCacheSize(0). // floats do not shrink
		WithBlockSize(1 << 10).                                    // a search's reads are scattered, and small blocks cost fewer cache misses
		WithVerifyValueChecksum(true).                             // or a damaged header makes Badger panic before our own CRC is reached
		WithValueThreshold(valueThreshold).WithValueLogFileSize(valueLogBytes).
		WithMemTableSize(16 << 20) // never lower it: recovery needs room for the old log
	var err error
	if dir == "" {
		settings = settings.WithInMemory(true).WithValueThreshold(1 << 20)
	} else if err = prepareFiles(dir, acknowledged, o.readOnly); err != nil {
		return nil, err
	}
	if e.DB, err = badger.Open(settings); err != nil {
		return nil, translate(err)
	}
	if e.hasOwnFiles() && !o.readOnly {
		// Badger syncs neither a new value log's name nor a new directory's.
		if err := errors.Join(disk.SyncDir(dir), disk.SyncDir(filepath.Dir(dir))); err != nil {
			return nil, errors.Join(err, e.close())
		}
	}
	return e, nil
}

// inspectFiles returns the damage that it finds as an error.
func inspectFiles(dir string, acknowledged uint64) (*badgerfile.Inspection, error) {
	found, err := badgerfile.Inspect(dir, acknowledged)
	if err == nil && len(found.Damage) > 0 {
		err = corruptf("in %s: %s", filepath.Base(dir), strings.Join(found.Damage, "; "))
	}
	return found, err
}

func prepareFiles(dir string, acknowledged uint64, readOnly bool) error {
	found, err := inspectFiles(dir, acknowledged)
	if err != nil {
		return err
	}
	if err := found.Tidy(); err != nil {
		return fmt.Errorf("it must be written to once, to recover from a crash: %w", err)
	}
	if readOnly {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := checkFree(dir, 0, roomToOpen); err != nil {
		return fmt.Errorf("%w; the store can still be opened read-only", err)
	}
	return found.PrepareToWrite(mappedValueLogBytes)
}

func (e *engine) hasOwnFiles() bool { return e.dir != "" && e.watch != nil }

// checkRoomToClose must pass before close, which writes the memtables out.
func (e *engine) checkRoomToClose() error {
	if !e.hasOwnFiles() || e.Opts().ReadOnly {
		return nil
	}
	return checkFree(e.dir, 0, roomToClose)
}

func (e *engine) close() error {
	err := e.Close()
	if e.hasOwnFiles() && !e.Opts().ReadOnly {
		_ = os.Remove(filepath.Join(e.dir, badgerfile.DiscardFile)) // a megabyte that nothing reads
	}
	return err
}

// delete closes the database and deletes its files, even on a full disk.
func (e *engine) delete() (err error) {
	if e.checkRoomToClose() != nil {
		err = e.DropAll() // which leaves nothing to write
	}
	return errors.Join(err, e.close(), os.RemoveAll(e.dir))
}

// verifyTables finds damage to the store's own tables since they were inspected.
func (e *engine) verifyTables() (err error) {
	if !e.hasOwnFiles() {
		return nil
	}
	defer func() {
		if recover() != nil || err != nil { // Badger panics while it describes some failures
			err = corruptf("a table in %s is damaged", filepath.Base(e.dir))
		}
	}()
	return e.VerifyChecksum()
}

func (e *engine) commit(txn *badger.Txn) error {
	err := translate(txn.Commit())
	if !e.hasOwnFiles() {
		return err
	}
	if err != nil {
		e.watch.fail(err)
	}
	return e.failure()
}

// A badgerLog forwards Badger's warnings and errors, and acts on the one that shows nowhere else.
type badgerLog struct {
	log *slog.Logger
	// failure is that of a write. What is on disk is then unknown until the files are read again.
	failure atomic.Pointer[error]
}

func (b *badgerLog) Errorf(format string, args ...any) {
	message := badgerMessage(format, args)
	if strings.HasPrefix(format, "Error while curlf sync") { // the commit itself reports success
		b.fail(errors.New(message))
	}
	b.log.Error(message)
}

func (b *badgerLog) Warningf(format string, args ...any) { b.log.Warn(badgerMessage(format, args)) }
func (*badgerLog) Infof(string, ...any)                  {}
func (*badgerLog) Debugf(string, ...any)                 {}

func badgerMessage(format string, args []any) string {
	return "badger: " + strings.TrimSpace(fmt.Sprintf(format, args...))
}

// fail refuses all further writes.
func (b *badgerLog) fail(cause error) {
	b.failure.CompareAndSwap(nil, new(fmt.Errorf("a write to disk failed, so the store must be reopened before another: %w", cause)))
}

func (e *engine) failure() error {
	if e.watch == nil || e.watch.failure.Load() == nil {
		return nil
	}
	return *e.watch.failure.Load()
}

// translate gives Badger's errors our sentinels. Badger wraps its own in a way that defeats
// errors.Is, so this goes by their text.
func translate(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), badger.ErrDBClosed.Error()):
		return fmt.Errorf("%w: %w", plugin.ErrClosed, err)
	case strings.Contains(err.Error(), "no space left on device"):
		return fmt.Errorf("%w: %w", plugin.ErrDiskFull, err)
	}
	return err
}
