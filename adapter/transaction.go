package adapter

import (
	"errors"

	"github.com/dgraph-io/badger/v4"
)

// mostTransactionBytes bounds a transaction's values. Badger does not count those in its value log.
const mostTransactionBytes = 32 << 20

// tick is part of each commit to a store's own files. Without it, a commit of deletions could be
// merged away, and would then look lost.
var tick = put(rootKeyspace("").key(tickKind), nil)

// A transaction holds entries until they are committed. It reads nothing, so it may be begun and
// filled before the commits that are to precede it.
type transaction struct {
	pinnedTxn
	count, bytes int // of its entries
}

// begin waits for any commit under way. The caller discards the transaction, committed or not.
func (s *engines) begin() *transaction { return &transaction{pinnedTxn: s.newTxn(true)} }

// fill takes as many leading entries as fit.
func (t *transaction) fill(entries []entry) (err error) {
	const entryOverhead = 64
	if t.engine.hasOwnFiles() {
		if err := t.Set(tick.key, tick.value); err != nil {
			return translate(err)
		}
	}
	for _, e := range entries {
		if t.bytes >= mostTransactionBytes {
			break
		}
		if e.value == nil {
			err = t.Delete(e.key)
		} else {
			err = t.Set(e.key, e.value)
		}
		if errors.Is(err, badger.ErrTxnTooBig) {
			break
		} else if err != nil {
			return translate(err)
		}
		t.count, t.bytes = t.count+1, t.bytes+len(e.key)+len(e.value)+entryOverhead
	}
	return nil
}

// transact commits as many leading entries as fit in one transaction, and returns their number.
// If fewer than least fit, it commits none.
func (s *storage) transact(entries []entry, least int) (int, error) {
	s.committing.Lock()
	defer s.committing.Unlock()
	t := s.begin()
	defer t.Discard()
	if err := t.fill(entries); err != nil || t.count < least {
		return 0, err
	}
	return t.count, s.land(t, t.ReadTs())
}

// commitEarly commits a transaction that was filled ahead of its turn, unless a compaction has
// replaced its engine since.
func (s *storage) commitEarly(t *transaction) (tried bool, err error) {
	s.committing.Lock()
	defer s.committing.Unlock()
	if t.engine != s.engine() {
		return false, nil
	}
	latest := s.newTxn(false) // t began before the last commit
	defer latest.Discard()
	return true, s.land(t, latest.ReadTs())
}

// land commits a transaction of the engine in force, whose last commit had the given version. The
// caller holds s.committing.
func (s *storage) land(t *transaction, lastVersion uint64) error {
	e := t.engine
	if err := e.failure(); err != nil {
		return err
	}
	if e.dir != "" {
		if err := checkFree(e.dir, int64(t.bytes), s.reserve); err != nil {
			return err
		}
	}
	s.commits.Add(1)
	if err := s.commit(e, t.Txn); err != nil {
		return err
	}
	if s.home != nil { // commits take turns, so this one has the next version
		_ = s.home.witness.note(lastVersion + 1) // a witness may lag
	}
	return nil
}
