// Package keyset is an immutable set of record keys. It is made of small pages, so that a commit
// copies and stores only those that it touches.
package keyset

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

// PageKeys is how many consecutive keys a page covers.
const PageKeys = 1024

// A Page has a bit for each of its keys.
type Page [PageKeys / 64]uint64

// A Set is a set of keys. The zero value is empty.
type Set struct {
	pages []numbered // ascending, none empty
	count int
}

type numbered struct {
	number uint64
	*Page
}

// Len returns the number of keys.
func (s Set) Len() int { return s.count }

func (s Set) search(number uint64) (int, bool) {
	return slices.BinarySearchFunc(s.pages, number, func(p numbered, n uint64) int { return cmp.Compare(p.number, n) })
}

// Page returns the page that starts at key number·PageKeys.
func (s Set) Page(number uint64) Page {
	if i, ok := s.search(number); ok {
		return *s.pages[i].Page
	}
	return Page{}
}

// Contains reports whether the key is in the set.
func (s Set) Contains(key uint64) bool {
	i, ok := s.search(key / PageKeys)
	return ok && s.pages[i].Page[key%PageKeys/64]>>(key%64)&1 == 1
}

// Between lists, in ascending order, the keys from start up to but not including end.
func (s Set) Between(start, end uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		first, _ := s.search(start / PageKeys)
		for _, p := range s.pages[first:] {
			for i, word := range p.Page {
				for ; word != 0; word &= word - 1 {
					key := p.number*PageKeys + uint64(64*i+bits.TrailingZeros64(word))
					if key >= end || key >= start && !yield(key) {
						return
					}
				}
			}
		}
	}
}

// Count returns the number of keys from start up to but not including end.
func (s Set) Count(start, end uint64) int {
	n := 0
	for range s.Between(start, end) {
		n++
	}
	return n
}

// WithPages returns the set with some pages replaced.
func (s Set) WithPages(pages map[uint64]*Page) Set {
	if len(pages) == 0 {
		return s
	}
	next := Set{make([]numbered, 0, len(s.pages)+len(pages)), s.count}
	for _, p := range s.pages {
		if pages[p.number] == nil {
			next.pages = append(next.pages, p)
		} else {
			next.count -= p.len()
		}
	}
	for number, page := range pages {
		if n := page.len(); n > 0 {
			next.pages, next.count = append(next.pages, numbered{number, page}), next.count+n
		}
	}
	slices.SortFunc(next.pages, func(a, b numbered) int { return cmp.Compare(a.number, b.number) })
	return next
}

// With returns the set with some keys added and then some removed.
func (s Set) With(added, removed []uint64) Set {
	pages := map[uint64]*Page{}
	word := func(key uint64) *uint64 {
		number := key / PageKeys
		if pages[number] == nil {
			pages[number] = new(s.Page(number))
		}
		return &pages[number][key%PageKeys/64]
	}
	for _, key := range added {
		*word(key) |= 1 << (key % 64)
	}
	for _, key := range removed {
		*word(key) &^= 1 << (key % 64)
	}
	return s.WithPages(pages)
}

func (p *Page) len() (n int) {
	for _, word := range p {
		n += bits.OnesCount64(word)
	}
	return n
}
