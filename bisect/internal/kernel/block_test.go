package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// Small whole numbers make every float32 step exact, so the bounds in these tests must match to the bit.
func small(rng *rand.Rand) float32 { return float32(rng.IntN(8)) }

// A scanCase is random blocks. Some rounds have the greatest levels, where 16-bit sums could overflow.
type scanCase struct {
	round, groups, n int
	levels, blocks   []byte
	sides            []Side
	extra            []float32
}

func newScanCase(rng *rand.Rand, round, n int) *scanCase {
	c := &scanCase{round: round, groups: 1 + rng.IntN(12), n: n}
	width := c.groups * GroupLevels
	c.levels, c.blocks = codes(rng, Pad(n)*width, round%2*15, 15), make([]byte, Pad(n)/Lanes*BlockBytes(c.groups))
	for i := range Pad(n) {
		c.sides = append(c.sides, Side{small(rng), small(rng), small(rng), small(rng)})
		code := make([]byte, BlockBytes(c.groups)/Lanes)
		Pack(code, c.sides[i], c.levels[i*width:][:width])
		SetLane(c.blocks[i/Lanes*BlockBytes(c.groups):], i%Lanes, code)
		if round%3 > 0 {
			c.extra = append(c.extra, 1000*small(rng)*float32(round%3))
		}
	}
	return c
}

func (c *scanCase) probe(t *testing.T, rng *rand.Rand) Probe {
	p := Probe{
		Code:  codes(rng, c.groups*GroupLevels, -127+c.round%4/3*254, 127),
		Masks: guarded[uint64](t, rng, (c.n+63)/64), Bounds: guarded[float32](t, rng, Pad(c.n)),
		Offset: int32(small(rng)), Norm: small(rng), Const: small(rng), Step: -small(rng), Error: small(rng), Rest: small(rng),
		Floor: 1000 * small(rng), Base: 1000 * small(rng),
	}
	for i := range p.Masks {
		p.Masks[i] = rng.Uint64() & rng.Uint64() & rng.Uint64() & rng.Uint64()
	}
	return p
}

func (c *scanCase) bound(p Probe, i int) float32 {
	s, width := c.sides[i], c.groups*GroupLevels
	dot, _ := sum(width, func(j int) float64 { return level(p.Code[j]) * float64(c.levels[i*width+j]) })
	return p.Const + p.Norm*s.Norm + p.Step*s.Step*float32(int32(dot)+p.Offset) + p.Error*s.Error + p.Rest*s.Rest
}

func isKept(masks []uint64, i int) bool { return masks[i/64]>>(i%64)&1 == 1 }

func (c *scanCase) expect(t *testing.T, p Probe, i int, bound float32) {
	t.Helper()
	keep := i < c.n && (bound <= p.Floor || c.extra != nil && bound <= p.Base+c.extra[i])
	if i < c.n && p.Bounds[i] != bound || isKept(p.Masks, i) != keep {
		t.Fatalf("round %d, sample %d: bound %v, kept %v; want bound %v", c.round, i, p.Bounds[i], isKept(p.Masks, i), bound)
	}
}

func TestScan(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for round := range 60 {
			c := newScanCase(rng, round, 1+rng.IntN(9*Lanes))
			probes := make([]Probe, 1+rng.IntN(9))
			for i := range probes {
				probes[i] = c.probe(t, rng)
			}
			Scan(c.blocks, c.blocks[:rng.IntN(len(c.blocks))], c.groups, c.n, c.extra, probes)
			for _, p := range probes {
				for i := range Pad(c.n) {
					c.expect(t, p, i, c.bound(p, i))
				}
			}
		}
	})
}

func TestRescanAddsToTheBlocksThatWereKeptAndToNoOthers(t *testing.T) {
	eachTier(t, func(t *testing.T, rng *rand.Rand) {
		for round := range 60 {
			c := newScanCase(rng, round, 1+rng.IntN(30*Lanes))
			p := c.probe(t, rng)
			p.keepFirst(c.n)
			kept := rng.IntN(c.n)
			p.Masks[kept/64] |= 1 << (kept % 64)
			for i := range p.Bounds {
				p.Bounds[i] = 500 * small(rng)
			}
			masks, bounds := slices.Clone(p.Masks), slices.Clone(p.Bounds)
			Rescan(c.blocks, KeptBlocks(nil, p.Masks, c.blocks, c.groups), c.groups, c.n, c.extra, &p)
			for i, before := range bounds {
				if uint16(masks[i/64]>>(i%64/Lanes*Lanes)) != 0 {
					c.expect(t, p, i, before+c.bound(p, i))
				} else if p.Bounds[i] != before || isKept(p.Masks, i) {
					t.Fatalf("round %d: sample %d was rescanned in a block without survivors", round, i)
				}
			}
		}
	})
}
