package adapter

import "hash/maphash"

// mostInCensus keeps a census under about 80 MB.
const mostInCensus = 2_000_000

// A census has the hash of every ID in a collection, so that a new ID needs no look-up in Badger.
// A load keeps one from when it finds the collection empty until it is full, or another writer adds
// a record. A nil census knows nothing.
type census struct {
	seed    maphash.Seed
	hashes  map[uint64]struct{}
	nextKey uint64 // of the state that it describes
}

// of returns a census that holds for st, which is this one if possible, or else nil.
func (c *census) of(st *state) *census {
	switch {
	case st.Count == 0:
		return &census{seed: maphash.MakeSeed(), hashes: map[uint64]struct{}{}}
	case c != nil && c.nextKey == st.NextKey:
		return c.ifRoom()
	}
	return nil
}

func (c *census) ifRoom() *census {
	if c == nil || len(c.hashes) >= mostInCensus {
		return nil
	}
	return c
}

func (c *census) mayHave(id string) bool {
	if c == nil {
		return true
	}
	_, ok := c.hashes[maphash.String(c.seed, id)]
	return ok
}

// add notes IDs that are about to be committed. If they never are, each costs only a look-up.
func (c *census) add(ids []string) {
	if c == nil {
		return
	}
	for _, id := range ids {
		c.hashes[maphash.String(c.seed, id)] = struct{}{}
	}
}
