package adapter

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"
	badgeroptions "github.com/dgraph-io/badger/v4/options"

	"github.com/bisectdb/bisectdb/plugin"
)

// Open opens the store in a directory, and creates it if the directory is empty or missing. Every
// write is on disk when it returns. Call [DB.Close] when done.
//
// It fails with [plugin.ErrLocked] if the store is in use, and with [plugin.ErrFormat], touching
// nothing, if the directory holds something else.
func Open(dir string, opts ...Option) (*DB, error) {
	o := newOptions(opts)
	db, err := open(dir, o)
	if errors.Is(err, errNeedsRecovery) {
		writable := o
		writable.readOnly = false
		if db, err = open(dir, writable); err == nil {
			err = db.Close()
		}
		if err == nil {
			db, err = open(dir, o)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open %q: %w", dir, err)
	}
	return db, nil
}

var errNeedsRecovery = fmt.Errorf("%w, and must be opened for writing once to recover from a crash", plugin.ErrReadOnly)

func open(dir string, o options) (*DB, error) {
	if o.inMemory != (dir == "") {
		return nil, errors.New("give either a directory or the InMemory option")
	}
	if !o.inMemory {
		if err := claimDirectory(dir, !o.mustExist); err != nil {
			return nil, err
		}
	}
	kv, err := openBadger(dir, o)
	if err != nil {
		return nil, err
	}
	// Badger checks nothing as it reads, and a compaction would make damage permanent.
	if err := kv.VerifyChecksum(); err != nil {
		return nil, errors.Join(corruptf("%v", err), kv.Close())
	}
	o.mustExist = o.readOnly // the directory is a store's, even if a crash left it without a catalog
	db, err := newDB(kv, "", o)
	if err != nil {
		return nil, errors.Join(err, kv.Close())
	}
	db.ownsBadger = true
	return db.start(), nil
}

func openBadger(dir string, o options) (*badger.DB, error) {
	settings := badger.DefaultOptions(dir).
		WithReadOnly(o.readOnly).WithLogger(badgerLog{o.log}).WithMetricsEnabled(false).
		WithSyncWrites(true).
		WithDetectConflicts(false).                                // our writers take turns
		WithCompression(badgeroptions.None).WithBlockCacheSize(0). // floats do not shrink
		WithValueThreshold(256).                                   // vectors stay out of the memtables
		WithValueLogFileSize(128 << 20).                           // the newest file is scanned at each open
		WithMemTableSize(16 << 20)                                 // never lower it: recovery needs room for the old log
	if o.inMemory {
		settings = settings.WithInMemory(true).WithValueThreshold(1 << 20)
	}
	kv, err := badger.Open(settings)
	if err == nil {
		return kv, nil
	}
	// A crash can leave a log that needs truncating, or an empty one that the failed open has fixed.
	empty := strings.Contains(err.Error(), "Create a new file")
	if o.readOnly && (empty || strings.Contains(err.Error(), badger.ErrTruncateNeeded.Error())) {
		return nil, errNeedsRecovery
	}
	if empty {
		kv, err = badger.Open(settings)
	}
	return kv, translate(err)
}

// Attach opens or creates a store inside an application's own Badger database, which must not be
// a managed one. The store touches only keys that start with the prefix, never blocks the host's
// writes and never closes its database: close the store first. Attach each prefix once at a time.
//
// Durability is the host's. Writes that have returned survive the end of the process under any
// options, and a power loss only with SyncWrites. Disk space comes back when the host runs its
// value-log garbage collection.
func Attach(host *badger.DB, prefix string, opts ...Option) (*DB, error) {
	o := newOptions(opts)
	db, err := attach(host, prefix, o)
	if err != nil {
		return nil, fmt.Errorf("attach at prefix %q: %w", prefix, err)
	}
	return db.start(), nil
}

// attached holds the attachments in use. Two stores on one would each think their memory current.
var attached sync.Map

type attachment struct {
	host   *badger.DB
	prefix string
}

func attach(host *badger.DB, prefix string, o options) (*DB, error) {
	switch {
	case host == nil:
		return nil, errors.New("the database is nil")
	case o.inMemory:
		return nil, errors.New("InMemory is an option of Open")
	case prefix == "" || len(prefix) > maxNameBytes || strings.HasPrefix(prefix, "!badger!"):
		return nil, fmt.Errorf("the prefix must have 1 to %d bytes, and not be Badger's own", maxNameBytes)
	case host.IsClosed():
		return nil, plugin.ErrClosed
	case isManaged(host):
		return nil, errors.New("a managed Badger database is not supported")
	}
	if host.Opts().ReadOnly {
		o.readOnly, o.mustExist = true, true
	}
	at := attachment{host, prefix}
	if _, taken := attached.LoadOrStore(at, nil); taken {
		return nil, fmt.Errorf("%w: the prefix is already attached", plugin.ErrLocked)
	}
	db, err := newDB(host, prefix, o)
	if err != nil {
		attached.Delete(at)
		return nil, err
	}
	db.attachment = at
	return db, nil
}

// isManaged asks in the only way that Badger offers: Update panics on a managed database.
func isManaged(host *badger.DB) (managed bool) {
	defer func() { managed = recover() != nil }()
	_ = host.Update(func(*badger.Txn) error { return errStop })
	return false
}

// badgerLog forwards Badger's warnings and errors. Some failures of its value log show only there.
type badgerLog struct{ log *slog.Logger }

func (b badgerLog) Errorf(format string, args ...any)   { b.log.Error(badgerMessage(format, args)) }
func (b badgerLog) Warningf(format string, args ...any) { b.log.Warn(badgerMessage(format, args)) }
func (badgerLog) Infof(string, ...any)                  {}
func (badgerLog) Debugf(string, ...any)                 {}

func badgerMessage(format string, args []any) string {
	return "badger: " + strings.TrimSpace(fmt.Sprintf(format, args...))
}
