package adapter

import (
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// A view reads Badger as it stood at one moment. Its transaction is read-only, so any number of
// goroutines may share it.
type view struct{ txn pinnedTxn }

// A pinnedTxn keeps its engine open until it is discarded.
type pinnedTxn struct {
	*badger.Txn
	engine *engine
}

func (t pinnedTxn) Discard() {
	t.Txn.Discard()
	t.engine.views.Add(-1)
}

var (
	// errAbsent is the lack of a Badger key, which only the caller can tell from damage.
	errAbsent = errors.New("key is absent")
	// errStop ends a scan early, without failing it.
	errStop = errors.New("stop scanning")
)

// get passes the checked payload under key to use, which must not keep it.
func (v view) get(key []byte, use func(payload []byte) error) error {
	return v.getSealed(key, func(value []byte) error {
		payload, err := codec.Unseal(key, value)
		if err != nil {
			return err
		}
		return use(payload)
	})
}

func (v view) getSealed(key []byte, use func(value []byte) error) error {
	for retry := true; ; retry = false {
		item, err := v.txn.Get(key)
		if errors.Is(err, badger.ErrKeyNotFound) {
			return errAbsent
		} else if err != nil {
			return translate(err)
		}
		moved := false
		err = item.Value(func(value []byte) error {
			// No stored value is empty. Badger returns one when its garbage collector has just
			// moved the value, and a second look-up finds the new place.
			if moved = retry && len(value) == 0; moved {
				return nil
			}
			return use(value)
		})
		if !moved {
			return err
		}
	}
}

// scan visits the keys that have the prefix, in order from start. Neither keys nor items may be kept.
func (v view) scan(prefix, start []byte, visit func(item *badger.Item) error) error {
	it := v.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
	defer it.Close()
	for it.Seek(start); it.Valid(); it.Next() {
		if err := visit(it.Item()); errors.Is(err, errStop) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// unseal passes the checked payload of a scanned item to use, which must not keep it.
func unseal(item *badger.Item, use func(payload []byte) error) error {
	return item.Value(func(value []byte) error {
		payload, err := codec.Unseal(item.Key(), value)
		if err != nil {
			return err
		}
		return use(payload)
	})
}

// checked is like unseal, but passes the value with its seal.
func checked(item *badger.Item, use func(sealed []byte) error) error {
	return item.Value(func(value []byte) error {
		if _, err := codec.Unseal(item.Key(), value); err != nil {
			return err
		}
		return use(value)
	})
}

// fetch reads a bookkeeping value.
func fetch[T codec.Bookkeeping](v view, key []byte) (value T, err error) {
	err = v.get(key, func(payload []byte) error {
		value, err = codec.Decode[T](payload)
		return err
	})
	return value, err
}

func corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", plugin.ErrCorrupt, fmt.Sprintf(format, args...))
}
