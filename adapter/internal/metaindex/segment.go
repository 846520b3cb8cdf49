package metaindex

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/bits-and-blooms/bitset"
)

// stride is the number of postings between parity bitmaps. It trades their memory (8 bytes a
// posting) against the bits that a lookup flips one at a time (at most this many).
const stride = 1024

// A segment lists, for each term of some records in one window, the records that have it. Its
// slices are never changed once it is built, and hold no pointer per term for the collector to scan.
type segment struct {
	keys     []uint16 // every record, dead or alive, ascending
	text     []byte   // the distinct terms, ascending, end to end
	starts   []start  // where each term begins, and where the last one ends
	postings []uint16 // the keys of each term in turn
	// parities[i] has the keys that occur an odd number of times in postings[:(i+1)*stride]. Two of
	// them give the keys between, however many distinct values those have.
	parities []*bitset.BitSet
	// repeats is true if a record may have two values for one field, as in {"a.b":1,"a":{"b":2}}.
	// In a range of several terms their parities would cancel.
	repeats bool

	dead      *bitset.BitSet // nil if there are none
	deadCount int
}

type start struct{ text, posting int }

func (s *segment) size() int  { return len(s.keys) + len(s.postings) }
func (s *segment) terms() int { return max(len(s.starts)-1, 0) }

func (s *segment) term(i int) []byte { return s.text[s.starts[i].text:s.starts[i+1].text] }

func (s *segment) keysOf(from, to int) []uint16 {
	return s.postings[s.starts[from].posting:s.starts[to].posting]
}

func (s *segment) isDead(key uint16) bool { return s.dead != nil && s.dead.Test(uint(key)) }

// endTerm gives term the postings appended since the last one. Without any it is dropped.
func (s *segment) endTerm(term []byte) {
	if len(s.postings) > s.starts[len(s.starts)-1].posting {
		s.text = append(s.text, term...)
		s.starts = append(s.starts, start{len(s.text), len(s.postings)})
	}
}

func newSegment(text, terms, postings int) segment {
	return segment{text: make([]byte, 0, text), starts: make([]start, 1, terms+1), postings: make([]uint16, 0, postings)}
}

// build is a merge sort of one-record segments.
func build(records []Change) segment {
	if half := len(records) / 2; half > 0 {
		return merge(build(records[:half]), build(records[half:]))
	}
	key, terms := uint16(records[0].Key), termsOf(records[0].Metadata)
	size := 0
	for _, term := range terms {
		size += len(term)
	}
	s := newSegment(size, len(terms), len(terms))
	s.keys = []uint16{key}
	for i, term := range terms {
		s.postings = append(s.postings, key)
		s.endTerm(term)
		s.repeats = s.repeats || i > 0 && valuesOfOneField(terms[i-1], term)
	}
	return s
}

// merge returns the live records of both segments.
func merge(a, b segment) segment {
	s := newSegment(len(a.text)+len(b.text), a.terms()+b.terms(), len(a.postings)+len(b.postings))
	s.repeats = a.repeats || b.repeats
	s.keys = b.appendLive(a.appendLive(make([]uint16, 0, len(a.keys)+len(b.keys)), a.keys), b.keys)
	slices.Sort(s.keys)
	for i, j := 0, 0; i < a.terms() || j < b.terms(); {
		order := -1
		if i == a.terms() {
			order = 1
		} else if j < b.terms() {
			order = bytes.Compare(a.term(i), b.term(j))
		}
		var term []byte
		if order <= 0 {
			term, s.postings = a.term(i), a.appendLive(s.postings, a.keysOf(i, i+1))
			i++
		}
		if order >= 0 {
			term, s.postings = b.term(j), b.appendLive(s.postings, b.keysOf(j, j+1))
			j++
		}
		s.endTerm(term)
	}
	return s
}

func (s *segment) appendLive(dst, keys []uint16) []uint16 {
	if s.dead == nil {
		return append(dst, keys...)
	}
	for _, key := range keys {
		if !s.isDead(key) {
			dst = append(dst, key)
		}
	}
	return dst
}

// without returns s with keys dead, and rewritten if that makes half of it dead.
func (s segment) without(keys []uint16) segment {
	shared := s.dead
	for _, key := range keys {
		if _, found := slices.BinarySearch(s.keys, key); !found || s.isDead(key) {
			continue
		}
		if s.dead == shared {
			s.dead = cmp.Or(shared, noKeys).Clone()
		}
		s.dead.Set(uint(key))
		s.deadCount++
	}
	if 2*s.deadCount >= len(s.keys) {
		return merge(s, segment{})
	}
	return s
}

func (s segment) withParities() segment {
	for i := len(s.parities); i < len(s.postings)/stride; i++ {
		parity := bitset.New(windowKeys)
		if i > 0 {
			s.parities[i-1].Copy(parity)
		}
		flip(parity, s.postings[i*stride:(i+1)*stride])
		s.parities = append(s.parities, parity)
	}
	return s
}

var noKeys = bitset.New(windowKeys)

// wordsOf lets loops over keys do without bounds checks.
func wordsOf(set *bitset.BitSet) *[windowKeys / 64]uint64 {
	return (*[windowKeys / 64]uint64)(set.Words())
}

func flip(set *bitset.BitSet, keys []uint16) {
	words := wordsOf(set)
	for _, key := range keys {
		words[key/64] ^= 1 << (key % 64)
	}
}

// seek returns the first term, from number i on, that is not below target.
func (s *segment) seek(i int, target []byte) int {
	// The next term or the one after is the usual answer, and needs no search.
	n := s.terms()
	for end := min(i+2, n); i < end; i++ {
		if bytes.Compare(s.term(i), target) >= 0 {
			return i
		}
	}
	return i + sort.Search(n-i, func(j int) bool { return bytes.Compare(s.term(i+j), target) >= 0 })
}

// collect adds to out the live keys that have a term in any of ranges, which ascend. Ranges with no
// term between them are taken as one.
func (s *segment) collect(ranges []termRange, out *bitset.BitSet) {
	from, to := 0, 0
	for _, r := range ranges {
		next := s.seek(to, r.from)
		if next == s.terms() {
			break
		}
		if next > to {
			s.collectTerms(from, to, out)
			from = next
		}
		to = s.seek(next, r.to)
	}
	s.collectTerms(from, to, out)
}

func (s *segment) collectTerms(from, to int, out *bitset.BitSet) {
	if keys := s.keysOf(from, to); len(keys) < stride || s.repeats && to-from > 1 {
		words, dead := wordsOf(out), wordsOf(cmp.Or(s.dead, noKeys))
		for _, key := range keys {
			words[key/64] |= 1 << (key % 64) &^ dead[key/64]
		}
		return
	}
	between := borrow()
	defer scratch.Put(between)
	for _, end := range [...]int{s.starts[from].posting, s.starts[to].posting} {
		nearest := min((end+stride/2)/stride, len(s.parities))
		if nearest > 0 {
			between.InPlaceSymmetricDifference(s.parities[nearest-1])
		}
		flip(between, s.postings[min(end, nearest*stride):max(end, nearest*stride)])
	}
	if s.dead != nil {
		between.InPlaceDifference(s.dead)
	}
	out.InPlaceUnion(between)
}
