package adapter

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// storage is the one way in to Badger. Copies share their engines.
type storage struct {
	*engines
	// commit is engine.commit, except in tests that make writes fail.
	commit func(*engine, *badger.Txn) error
	// mostRecordBytes is the size of the largest encoded record that this database can take.
	mostRecordBytes int
	// chunkBytes is a size of value that suits this database.
	chunkBytes int
	reserve    reserve
}

// engines holds the engine in force, which a compaction replaces.
type engines struct {
	current atomic.Pointer[engine]
	home    *directory // nil unless current is the generation in force there
	commits atomic.Int64

	committing sync.Mutex   // held for each commit, and to replace current
	viewing    sync.RWMutex // held to start a view, and exclusively to replace current
}

func newStorage(e *engine, home *directory) storage {
	const headroom = 8 << 10 // for the key, the seal and a place in the undo log
	options := e.Opts()
	most := min(plugin.MaxRecordBytes, options.ValueLogFileSize-headroom)
	if options.InMemory {
		most = min(options.ValueThreshold, 1<<20) - headroom
	}
	s := storage{
		engines: &engines{home: home}, reserve: roomToWrite, commit: (*engine).commit,
		mostRecordBytes: int(most), chunkBytes: int(min(512<<10, e.MaxBatchSize()/4)),
	}
	s.current.Store(e)
	return s
}

func (s *engines) engine() *engine { return s.current.Load() }

// hostClosed reports whether a host has closed its database under the store.
func (s *engines) hostClosed() bool {
	e := s.engine()
	return e.watch == nil && e.IsClosed()
}

// An entry is a write to one key. A nil value deletes it.
type entry struct{ key, value []byte }

// put returns an entry that seals the payload and takes it over.
func put(key, payload []byte) entry { return entry{key, codec.Seal(key, payload)} }

func remove(key []byte) entry { return entry{key: key} }

// view returns a view of all that has been committed. The caller discards its transaction.
func (s *engines) view() view { return view{s.newTxn(false)} }

// newTxn starts a transaction of the engine in force, once any commit under way has ended.
func (s *engines) newTxn(writable bool) pinnedTxn {
	s.viewing.RLock()
	e := s.engine()
	e.views.Add(1)
	s.viewing.RUnlock()
	return pinnedTxn{e.NewTransaction(writable), e}
}

// read calls use with a fresh view.
func (s *engines) read(use func(view) error) error {
	if s.hostClosed() {
		return plugin.ErrClosed
	}
	v := s.view()
	defer v.txn.Discard()
	return use(v)
}

// write applies entries in order, in as few transactions as they need. After a failure or a crash,
// some leading part of them has been applied.
func (s *storage) write(ctx context.Context, entries ...entry) error {
	for len(entries) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		n, err := s.transact(entries, 1)
		if err != nil {
			return err
		}
		if n == 0 {
			return fmt.Errorf("a value of %d bytes does not fit in a Badger transaction", len(entries[0].value))
		}
		entries = entries[n:]
	}
	return nil
}
