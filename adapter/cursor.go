package adapter

import (
	"github.com/dgraph-io/badger/v4"

	"github.com/bisectdb/bisectdb/codec"
)

// A cursor reads records in any order. Where their keys follow one another it steps through them,
// which is several times quicker than looking each up. In order of ID they mostly do if the IDs are
// numbers, or were stored sorted.
type cursor struct {
	state *state
	steps *badger.Iterator // nil until it is needed
	last  uint64           // the key read last
	run   int              // how many consecutive keys led up to last
}

// leastRun is how long a run must be before it is taken to go on. A seek costs a few look-ups.
const leastRun = 4

// read is like [state.rawRecord]. A step needs no second try for a value that has moved, since Badger
// deletes no value log while an iterator is open.
func (c *cursor) read(key uint64, use func(codec.RawRecord) error) error {
	c.run++
	if key != c.last+1 {
		c.run = 0
	}
	c.last = key
	if c.run == leastRun && !c.isAt(key) { // steps then keep up with the run
		if c.steps == nil {
			c.steps = c.state.txn.NewIterator(badger.IteratorOptions{Prefix: c.state.space.key(recordKind)})
		}
		c.steps.Seek(c.state.space.key(recordKind, key))
	}
	if !c.isAt(key) {
		return c.state.rawRecord(key, use)
	}
	defer c.steps.Next()
	return unseal(c.steps.Item(), func(payload []byte) error { return c.state.split(payload, use) })
}

func (c *cursor) isAt(key uint64) bool {
	return c.steps != nil && c.steps.Valid() && lastNumber(c.steps.Item().Key()) == key
}

func (c *cursor) close() {
	if c.steps != nil {
		c.steps.Close()
	}
}
