// Package metaindex finds the records that match a filter without reading them. It indexes every
// metadata field, in RAM.
//
// Each value in a record becomes a term, a byte string chosen so that every condition on a field
// is a range of terms. Keys are divided into windows of 65,536, whose sets are plain bitmaps. A
// window keeps its terms in a few immutable segments of geometrically falling size, so an update
// makes one small segment and, now and then, merges some.
package metaindex

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// windowKeys is how many keys a window spans. A key's offset in its window is a uint16.
const windowKeys = 1 << 16

// sizeRatio trades the copying that updates do against the segments that a filter visits.
const sizeRatio = 8

// An Index is an immutable snapshot, safe for concurrent use. The zero Index is empty.
type Index struct {
	windows []window // ascending, none empty
}

// A Change adds a record, replaces its metadata or deletes it. Records without metadata must be
// added too, since negations match them.
type Change struct {
	Key      uint64
	Metadata map[string]any // normalised; not retained
	Deleted  bool
}

type window struct {
	base     uint64
	live     *bitset.BitSet
	segments []segment // oldest and largest first; a live key is alive in exactly one
}

func baseOf(key uint64) uint64 { return key &^ (windowKeys - 1) }

// Apply returns the index after changes, and leaves x as it was. Of several changes to one key the
// last counts. Deleting an unknown key does nothing.
func (x Index) Apply(changes ...Change) Index {
	changes = slices.Clone(changes)
	slices.Reverse(changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Key, b.Key) })
	changes = slices.CompactFunc(changes, func(a, b Change) bool { return a.Key == b.Key })

	windows := slices.Clone(x.windows)
	for len(changes) > 0 {
		base, n := baseOf(changes[0].Key), 1
		for n < len(changes) && baseOf(changes[n].Key) == base {
			n++
		}
		i, found := slices.BinarySearchFunc(windows, base, func(w window, base uint64) int { return cmp.Compare(w.base, base) })
		if !found {
			windows = slices.Insert(windows, i, window{base: base, live: bitset.New(windowKeys)})
		}
		if windows[i] = windows[i].apply(changes[:n]); len(windows[i].segments) == 0 {
			windows = slices.Delete(windows, i, i+1)
		}
		changes = changes[n:]
	}
	return Index{windows}
}

// apply takes changes to distinct keys, in ascending order.
func (w window) apply(changes []Change) window {
	next := window{base: w.base, live: w.live.Clone(), segments: make([]segment, 0, len(w.segments)+1)}
	var stale []uint16
	var added []Change
	for _, c := range changes {
		offset := uint16(c.Key)
		if w.live.Test(uint(offset)) {
			stale = append(stale, offset)
		}
		next.live.SetTo(uint(offset), !c.Deleted)
		if !c.Deleted {
			added = append(added, c)
		}
	}
	for _, s := range w.segments {
		next.push(s.without(stale))
	}
	if len(added) > 0 {
		next.push(build(added))
	}
	return next
}

// push appends s, merging so that each segment stays over sizeRatio times the size of the next.
func (w *window) push(s segment) {
	if len(s.keys) == 0 {
		return
	}
	for last := len(w.segments) - 1; last >= 0 && w.segments[last].size() <= sizeRatio*s.size(); last-- {
		s = merge(w.segments[last], s)
		w.segments = slices.Delete(w.segments, last, last+1)
	}
	w.segments = append(w.segments, s.withParities())
}
