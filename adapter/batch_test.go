package adapter

import (
	"errors"
	"testing"

	"github.com/dgraph-io/badger/v4"
)

// A saved index comes into force with its last entry, so nothing may land after a commit that failed.
func TestABatchAppliesOnlyWhatCameBeforeAFailure(t *testing.T) {
	const commits = 4
	broken := errors.New("broken")
	for failing := range commits {
		s, space, tried := onDiskWithoutUpkeep(t).db.storage, keyspace("test"), 0
		s.commit = func(e *engine, txn *badger.Txn) error {
			if tried++; tried == failing+1 {
				return broken
			}
			return e.commit(txn)
		}
		err := s.inBatch(t.Context(), func(b *batch) error {
			for i := range uint64(commits) {
				if err := b.add(put(space.key(chunkKind, i), make([]byte, batchBytes))); err != nil {
					return err
				}
			}
			return nil
		})
		if !errors.Is(err, broken) || tried != failing+1 {
			t.Errorf("commit %d failed, and the batch gave %v after %d", failing+1, err, tried)
		}
		noError(t, s.read(func(v view) error {
			for i := range commits {
				err := v.get(space.key(chunkKind, uint64(i)), func([]byte) error { return nil })
				if (err == nil) != (i < failing) {
					t.Errorf("commit %d failed, and reading entry %d gave %v", failing+1, i+1, err)
				}
			}
			return nil
		}))
	}
}
