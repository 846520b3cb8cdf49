package bisect

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// noReach is the reach of a sample that has no row yet.
const noReach = -1

// A cell holds the codes of the samples nearest to one anchor. Its slices only grow, so a copy of
// the struct stays valid while later members are appended.
type cell struct {
	keys   []uint64
	blocks []byte   // short codes
	second []byte   // second codes, if the model has them
	whole  []byte   // whole codes
	dead   []uint64 // a bit for each removed member; replaced, never changed, and may be short
	live   int
	radius float32 // no member is farther from the anchor

	// reaches holds each member's squared reach, loosened. It is the one slice that changes in
	// place: the writer relies on it, and searches read it atomically as a hint.
	reaches  []float32
	maxReach float32
	// lifts holds at least ‖x‖² for each member x, under the dot metric only.
	lifts   []float32
	maxLift float32
}

const codeKinds = 3

func (c *cell) codes() [codeKinds]*[]byte { return [...]*[]byte{&c.blocks, &c.second, &c.whole} }

// extend lengthens the codes, within their capacity, to those of that many members.
func (c *cell) extend(m *model, members int) {
	sizes := m.codeBytes(members)
	for kind, codes := range c.codes() {
		*codes = (*codes)[:sizes[kind]]
	}
}

func (c *cell) deadMask(word int) uint64 {
	if word < len(c.dead) {
		return c.dead[word]
	}
	return 0
}

func (c *cell) isDead(member uint32) bool { return c.deadMask(int(member/64))>>(member%64)&1 == 1 }

// listLive returns, in buffer, the live members whose bits are set in masks, which start at member first.
func (c *cell) listLive(buffer []uint32, first int, masks []uint64) []uint32 {
	members, n := resized(buffer, 64*len(masks)+2), 0
	for i, mask := range masks {
		if mask == 0 {
			continue
		}
		mask &^= c.deadMask(first/64 + i)
		start, at := uint32(first+64*i), n
		// Most masks have few bits, and writing two too many costs less than a missed branch.
		for n += bits.OnesCount64(mask); ; at += 2 {
			members[at] = start + uint32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			members[at+1] = start + uint32(bits.TrailingZeros64(mask))
			if mask &= mask - 1; mask == 0 {
				break
			}
		}
	}
	return members[:n]
}

// kill marks live members as removed, and returns how many different ones they were.
func (c *cell) kill(members []uint32) int {
	slices.Sort(members)
	members = slices.Compact(members)
	dead := make([]uint64, (len(c.keys)+63)/64)
	copy(dead, c.dead)
	for _, member := range members {
		dead[member/64] |= 1 << (member % 64)
	}
	c.dead, c.live = dead, c.live-len(members)
	return len(members)
}

func (c *cell) setReach(member uint32, reach float32) {
	old := c.reaches[member]
	storeFloat(&c.reaches[member], reach)
	if reach >= c.maxReach {
		c.maxReach = reach
	} else if old == c.maxReach {
		c.maxReach = slices.Max(c.reaches[:len(c.keys)])
	}
}

// admit makes a member of the sample whose codes have been written just past the others. Its
// offset from the anchor is at most the given length.
func (c *cell) admit(m *model, key uint64, offset, lift float32) {
	member := len(c.keys)
	if member%kernel.Lanes == 0 { // a scan reads these a whole block at a time
		for range kernel.Lanes {
			c.reaches = append(c.reaches, noReach)
		}
		if m.metric == plugin.Dot {
			c.lifts = append(c.lifts, make([]float32, kernel.Lanes)...)
		}
	}
	if m.metric == plugin.Dot {
		c.lifts[member], c.maxLift = lift, max(c.maxLift, lift)
	}
	c.keys, c.live, c.radius = append(c.keys, key), c.live+1, max(c.radius, offset)
	c.extend(m, member+1)
}

func floatBits(f *float32) *uint32 { return (*uint32)(unsafe.Pointer(f)) }

func loadFloat(f *float32) float32 { return math.Float32frombits(atomic.LoadUint32(floatBits(f))) }

func storeFloat(f *float32, x float32) { atomic.StoreUint32(floatBits(f), math.Float32bits(x)) }
