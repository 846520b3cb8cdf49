package adapter

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// mostTransactionBytes bounds a transaction's values. Badger does not count those in its value log.
const mostTransactionBytes = 32 << 20

// storage is the one way in to Badger.
type storage struct {
	badger *badger.DB
	// commit is Txn.Commit, except in tests that make writes fail.
	commit func(*badger.Txn) error
	// mostRecordBytes is the size of the largest encoded record that this database can take.
	mostRecordBytes int
}

func newStorage(kv *badger.DB) storage {
	const headroom = 8 << 10 // for the key, the seal and a place in the undo log
	options := kv.Opts()
	most := min(plugin.MaxRecordBytes, options.ValueLogFileSize-headroom)
	if options.InMemory {
		most = min(options.ValueThreshold, 1<<20) - headroom
	}
	return storage{badger: kv, commit: (*badger.Txn).Commit, mostRecordBytes: int(most)}
}

// An entry is a write to one key. A nil value deletes it.
type entry struct{ key, value []byte }

// put returns an entry that seals the payload and takes it over.
func put(key, payload []byte) entry { return entry{key, codec.Seal(key, payload)} }

func remove(key []byte) entry { return entry{key: key} }

// view returns a view of all that has been committed. The caller discards its transaction.
func (s *storage) view() view { return view{s.badger.NewTransaction(false)} }

// read calls use with a fresh view.
func (s *storage) read(use func(view) error) error {
	if s.badger.IsClosed() {
		return plugin.ErrClosed
	}
	v := s.view()
	defer v.txn.Discard()
	return use(v)
}

// chunkBytes is a size of value that suits any Badger options.
func (s *storage) chunkBytes() int { return int(min(512<<10, s.badger.MaxBatchSize()/4)) }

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

// transact commits as many leading entries as fit in one transaction, and returns their number.
// If fewer than least fit, it commits none.
func (s *storage) transact(entries []entry, least int) (int, error) {
	txn := s.badger.NewTransaction(true)
	defer txn.Discard()
	n, size := 0, 0
	for ; n < len(entries) && size < mostTransactionBytes; n++ {
		var err error
		if e := entries[n]; e.value == nil {
			err = txn.Delete(e.key)
		} else {
			err = txn.Set(e.key, e.value)
			size += len(e.value)
		}
		if errors.Is(err, badger.ErrTxnTooBig) {
			break
		} else if err != nil {
			return 0, translate(err)
		}
	}
	if n < least {
		return 0, nil
	}
	return n, translate(s.commit(txn))
}

// clear deletes the keys that have a prefix, except those that keep accepts. It leaves a host's
// writes running, which Badger's DropPrefix does not.
func (s *storage) clear(ctx context.Context, prefix []byte, keep func(key []byte) bool) error {
	return s.read(func(v view) error {
		var doomed []entry
		err := v.scan(prefix, prefix, func(item *badger.Item) error {
			if keep == nil || !keep(item.Key()) {
				doomed = append(doomed, remove(item.KeyCopy(nil)))
			}
			if len(doomed) < 1<<14 {
				return nil
			}
			full := doomed
			doomed = nil
			return s.write(ctx, full...)
		})
		if err != nil {
			return err
		}
		return s.write(ctx, doomed...)
	})
}

// translate gives Badger's errors our sentinels. Badger wraps its own in a way that defeats
// errors.Is, so this goes by their text.
func translate(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), badger.ErrDBClosed.Error()):
		return fmt.Errorf("%w: %w", plugin.ErrClosed, err)
	case strings.Contains(err.Error(), "Another process is using this Badger database"):
		return fmt.Errorf("%w: another process, or another Open in this one, holds it", plugin.ErrLocked)
	}
	return err
}
