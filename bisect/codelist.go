package bisect

import (
	"context"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/bisect/parallel"
)

// A codeList has a slot for the codes of each of some samples, whatever their cells. It takes as much
// memory as cells would, so it can turn into their slabs where it lies.
type codeList struct {
	slots int
	sizes [codeKinds]int // of one code
	slabs [codeKinds][]byte
}

func (m *model) newCodeList(slots int) *codeList {
	l := &codeList{sizes: m.codeBytes(kernel.Lanes)}
	for kind := range l.sizes {
		l.sizes[kind] /= kernel.Lanes
	}
	l.grow(slots)
	return l
}

func (l *codeList) grow(slots int) {
	for kind, old := range l.slabs {
		l.slabs[kind] = newSlab(slots * l.sizes[kind])
		copy(l.slabs[kind], old)
	}
	l.slots = slots
}

func (l *codeList) at(kind, slot int) []byte {
	return l.slabs[kind][slot*l.sizes[kind]:][:l.sizes[kind]]
}

// dealOut gives empty cells the codes of entrants, which are at the given slots, and uses up the
// list. It must have the slots for cells of these sizes, each padded to whole blocks.
func (l *codeList) dealOut(ctx context.Context, cells []cell, sizes []int, entrants []entrant, slots []uint32) error {
	starts := make([]int, len(sizes)+1)
	for c, size := range sizes {
		starts[c+1] = starts[c] + kernel.Pad(size)
	}
	destinations := slices.Repeat([]uint32{nowhere}, l.slots)
	for i, e := range entrants {
		destinations[slots[i]] = uint32(starts[e.cell]) + e.member
	}
	route := planRoute(destinations)
	return parallel.Each(ctx, codeKinds, func(i int) error {
		kind := codeKinds - 1 - i // the largest first
		if l.sizes[kind] == 0 {
			return nil
		}
		l.carry(kind, route)
		for c, size := range sizes {
			room := slices.Clip(l.slabs[kind][starts[c]*l.sizes[kind] : starts[c+1]*l.sizes[kind]])
			clear(room[size*l.sizes[kind]:])
			if kind != wholeKind {
				formBlocks(room, l.sizes[kind])
			}
			*cells[c].codes()[kind] = room[:0]
		}
		return nil
	})
}

// nowhere is the destination of a slot that is empty, or whose sample has gone.
const nowhere = math.MaxUint32

// planRoute returns the slots to visit so that, by exchanging what is in hand for what is there, each
// code comes to its destination. Knowing them in advance lets the visits overlap their cache misses.
// It uses up the destinations.
func planRoute(destinations []uint32) []uint32 {
	route := make([]uint32, 0, len(destinations))
	for start, to := range destinations {
		if to == nowhere || int(to) == start {
			continue
		}
		for at := uint32(start); at != nowhere; at, destinations[at] = destinations[at], nowhere {
			route = append(route, at)
		}
	}
	return route
}

// carry follows a route with one kind of code.
func (l *codeList) carry(kind int, route []uint32) {
	const inFlight = 16
	held, displaced := make([]byte, l.sizes[kind]), make([]byte, l.sizes[kind])
	for stops := range slices.Chunk(route, inFlight) {
		kernel.Prefetch(l.slabs[kind], l.sizes[kind], stops)
		for _, slot := range stops {
			code := l.at(kind, int(slot))
			copy(displaced, code)
			copy(code, held)
			held, displaced = displaced, held
		}
	}
}

// formBlocks turns codes of the given size, which lie one after another, into blocks.
func formBlocks(codes []byte, size int) {
	loose := make([]byte, kernel.Lanes*size)
	for block := range slices.Chunk(codes, len(loose)) {
		copy(loose, block)
		for lane := range kernel.Lanes {
			kernel.SetLane(block, lane, loose[lane*size:][:size])
		}
	}
}
