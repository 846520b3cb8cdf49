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
		return &census{maphash.MakeSeed(), map[uint64]struct{}{}, st.NextKey}
	case c != nil && c.nextKey == st.NextKey && len(c.hashes) < mostInCensus:
		return c
	}
	return nil
}

func (c *census) mayHave(id string) bool {
	if c == nil {
		return true
	}
	_, ok := c.hashes[maphash.String(c.seed, id)]
	return ok
}

// add notes the records of a commit, which left the given next key.
func (c *census) add(records []encoded, nextKey uint64) {
	if c == nil {
		return
	}
	for _, r := range records {
		c.hashes[maphash.String(c.seed, r.id)] = struct{}{}
	}
	c.nextKey = nextKey
}
