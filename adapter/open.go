package adapter

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/plugin"
)

// Open opens the store in a directory, and creates it if the directory is empty or missing. Every
// write is on disk when it returns. Call [DB.Close] when done.
//
// It fails with [plugin.ErrLocked] if the store is in use. It fails, changing no data, with
// [plugin.ErrFormat] if the directory holds something else, and with [plugin.ErrCorrupt] if its
// files are damaged or missing: see [Repair].
func Open(dir string, opts ...Option) (*DB, error) {
	db, err := open(dir, newOptions(opts))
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
	if o.inMemory {
		db, err := openGeneration(nil, o)
		if err != nil {
			return nil, err
		}
		return db.start(), nil
	}
	home, err := claimDirectory(dir, o)
	if err != nil {
		return nil, err
	}
	db, err := openGeneration(home, o)
	if errors.Is(err, errNeedsRecovery) {
		if err = recoverForReader(home, o); err == nil {
			db, err = openGeneration(home, o)
		}
	}
	if err != nil {
		return nil, errors.Join(err, home.release())
	}
	_ = home.gate.Unlock() // at worst, others wait before they are told that the store is in use
	return db.start(), nil
}

// openGeneration opens the generation in force in a directory, or a store in memory if that is nil.
func openGeneration(home *directory, o options) (*DB, error) {
	dir, acknowledged := "", uint64(0)
	if home != nil {
		dir, acknowledged = home.generation(home.witness.generation), home.witness.version
		if o.readOnly && acknowledged == 0 { // a crash came before the catalog
			return nil, errNeedsRecovery
		}
	}
	e, err := openEngine(dir, acknowledged, o)
	if err != nil {
		return nil, err
	}
	o.mustExist = o.readOnly // the directory is a store's, even if a crash left it without a catalog
	db, err := newDB(newStorage(e, home), "", o)
	if err == nil && home != nil && !o.readOnly {
		err = home.clearOtherGenerations()
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return db, nil
}

// recoverForReader writes under a reader's lock. That is safe: the lock keeps writers out, the gate
// keeps new readers out, and no reader can have opened a store that needs this.
func recoverForReader(home *directory, o options) error {
	o.readOnly = false
	if err := home.witness.open(home.path, false); err != nil {
		return err
	}
	db, err := openGeneration(home, o)
	if err != nil {
		return err
	}
	version := db.engine().MaxVersion()
	return errors.Join(db.engine().close(), home.witness.note(version))
}

// Attach opens or creates a store inside an application's own Badger database, which must not be
// a managed one. The store touches only keys that start with the prefix, never blocks the host's
// writes and never closes its database: close the store first. Attach each prefix once at a time.
//
// Durability is the host's. Unless its database is in memory, writes that have returned survive the
// end of the process, and with SyncWrites a power loss too. Without VerifyValueChecksum, a damaged
// value log can make Badger panic. Disk space comes back when the host runs its value-log garbage
// collection.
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
	db, err := newDB(newStorage(&engine{DB: host, dir: host.Opts().ValueDir}, nil), prefix, o)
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
