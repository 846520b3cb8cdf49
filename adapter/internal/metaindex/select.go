package metaindex

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/bisectdb/bisectdb/plugin"
	"github.com/bits-and-blooms/bitset"
)

// A Set is the keys that a filter selected. It is immutable, and the zero Set is empty.
//
// It is not compressed within a window, because a search tests thousands of keys against it and
// each test must cost no more than reading a bit.
type Set struct {
	bases []uint64
	bits  []*bitset.BitSet
	count int
}

// Len returns the number of keys.
func (s *Set) Len() int { return s.count }

// Contains reports whether key was selected.
func (s *Set) Contains(key uint64) bool {
	if len(s.bases) == 0 {
		return false
	}
	// Windows are usually consecutive, which tells where to look.
	i := (key - s.bases[0]) / windowKeys
	if i >= uint64(len(s.bases)) || s.bases[i] != baseOf(key) {
		at, found := slices.BinarySearch(s.bases, baseOf(key))
		if !found {
			return false
		}
		i = uint64(at)
	}
	return s.bits[i].Test(uint(key % windowKeys))
}

// All yields the keys in ascending order.
func (s *Set) All() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i, base := range s.bases {
			for offset := range s.bits[i].EachSet() {
				if !yield(base + uint64(offset)) {
					return
				}
			}
		}
	}
}

// A Reader returns a record's text and metadata as they were when the snapshot was made.
type Reader func(key uint64) (text string, metadata map[string]any, err error)

// Select returns the keys of the records that filter matches.
//
// It calls read, in ascending order and at most once each, for the keys that the index leaves
// undecided: those whose outcome rests on their text, or on the order of two strings that are longer
// than 64 bytes and agree that far. It returns read's error, the context's, or the filter's own.
func (x Index) Select(ctx context.Context, filter plugin.Filter, read Reader) (*Set, error) {
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	p := compile(filter)
	set := &Set{bases: make([]uint64, 0, len(x.windows)), bits: make([]*bitset.BitSet, 0, len(x.windows))}
	for i := range x.windows {
		w := &x.windows[i]
		matches := w.evaluate(ctx, &p, false)
		if p.inexact {
			undecided := w.evaluate(ctx, &p, true)
			undecided.InPlaceDifference(matches)
			for offset := range undecided.EachSet() {
				if ctx.Err() != nil {
					break
				}
				text, metadata, err := read(w.base + uint64(offset))
				if err != nil {
					return nil, err
				}
				matches.SetTo(offset, filter.Match(text, metadata))
			}
			scratch.Put(undecided)
		}
		set.bases, set.bits = append(set.bases, w.base), append(set.bits, matches)
		set.count += int(matches.Count())
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// A plan is a filter with its conditions turned into ranges of terms.
type plan struct {
	op           plugin.FilterOp
	operands     []plan
	sure, unsure []termRange
	inexact      bool // some record may have to be read
}

func compile(filter plugin.Filter) plan {
	node := filter.Node()
	p := plan{op: node.Op}
	switch node.Op {
	case plugin.OpAnd, plugin.OpOr, plugin.OpNot:
		p.operands = make([]plan, len(node.Operands))
		for i, operand := range node.Operands {
			p.operands[i] = compile(operand)
			p.inexact = p.inexact || p.operands[i].inexact
		}
	case plugin.OpTextContains:
		p.inexact = true
	default:
		p.sure, p.unsure = rangesOf(node)
		p.inexact = len(p.unsure) > 0
	}
	return p
}

// evaluate returns the keys that surely match or, if hopeful, all that may. Once ctx has ended its
// answer means nothing.
func (w *window) evaluate(ctx context.Context, p *plan, hopeful bool) *bitset.BitSet {
	out := borrow()
	if p.op == plugin.OpAnd || p.op == plugin.OpNot || p.op == plugin.OpTextContains && hopeful {
		w.live.Copy(out)
	}
	for i := 0; i < len(p.operands) && ctx.Err() == nil; i++ {
		operand := w.evaluate(ctx, &p.operands[i], hopeful != (p.op == plugin.OpNot))
		switch p.op {
		case plugin.OpAnd:
			out.InPlaceIntersection(operand)
		case plugin.OpOr:
			out.InPlaceUnion(operand)
		default:
			out.InPlaceDifference(operand)
		}
		scratch.Put(operand)
	}
	for i := 0; i < len(w.segments) && len(p.sure) > 0; i++ {
		w.segments[i].collect(p.sure, out)
		if hopeful {
			w.segments[i].collect(p.unsure, out)
		}
	}
	return out
}

var scratch = sync.Pool{New: func() any { return bitset.New(windowKeys) }}

// borrow returns an empty bitmap, which the caller may keep or put back in scratch.
func borrow() *bitset.BitSet {
	set := scratch.Get().(*bitset.BitSet)
	clear(set.Words())
	return set
}
