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

// The kinds of code, as [cell.codes] lists them. All but whole codes lie in blocks.
const (
	shortKind = iota
	secondKind
	wholeKind
	codeKinds
)

func (c *cell) codes() [codeKinds]*[]byte { return [...]*[]byte{&c.blocks, &c.second, &c.whole} }

// grow lengthens the cell to that many members, and leaves the new ones blank. Its codes must have the capacity.
func (c *cell) grow(m *model, members int) {
	c.keys = append(c.keys, make([]uint64, members-len(c.keys))...)
	padding := kernel.Pad(members) - len(c.reaches) // a scan reads these a whole block at a time
	c.reaches = append(c.reaches, slices.Repeat([]float32{noReach}, padding)...)
	if m.metric == plugin.Dot {
		c.lifts = append(c.lifts, make([]float32, padding)...)
	}
	sizes := m.codeBytes(members)
	for kind, codes := range c.codes() {
		*codes = (*codes)[:sizes[kind]]
	}
}

// put writes the codes at a slot of a list into the room reserved for a member.
func (c *cell) put(member uint32, list *codeList, slot int) {
	lane := int(member % kernel.Lanes)
	for kind, codes := range c.codes() {
		code, room := list.at(kind, slot), (*codes)[:cap(*codes)]
		if kind == wholeKind {
			copy(room[int(member)*len(code):], code)
		} else {
			kernel.SetLane(room[(int(member)-lane)*len(code):], lane, code)
		}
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

// admit fills in a blank member.
func (c *cell) admit(key uint64, e entrant) {
	if c.lifts != nil {
		c.lifts[e.member], c.maxLift = e.lift, max(c.maxLift, e.lift)
	}
	c.keys[e.member], c.live, c.radius = key, c.live+1, max(c.radius, e.offset)
}

func floatBits(f *float32) *uint32 { return (*uint32)(unsafe.Pointer(f)) }

func loadFloat(f *float32) float32 { return math.Float32frombits(atomic.LoadUint32(floatBits(f))) }

func storeFloat(f *float32, x float32) { atomic.StoreUint32(floatBits(f), math.Float32bits(x)) }
