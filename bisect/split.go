package bisect

import (
	"context"
	"math"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// leastSplitSaving makes up for the roughness of a split's estimated cost.
const leastSplitSaving = 0.05

// chooseSplit divides a frame between a short and a second code, if that is cheaper. It needs no
// more trials: a split scans as a narrow frame did, and leaves the survivors that a wide one did.
// Those trials had the usual cells, but large ones change little in how they compare.
func (t *trainer) chooseSplit(ctx context.Context, m *model) (*model, error) {
	least := math.Inf(1)
	for _, whole := range t.framed {
		least = min(least, whole.cost*(1-leastSplitSaving))
	}
	var first, width int
	for i, narrow := range t.framed {
		for _, wide := range t.framed[i+1:] {
			if cost := t.splitCost(narrow, wide); cost < least {
				least, first, width = cost, narrow.frame.width, wide.frame.width
			}
		}
	}
	if first == 0 {
		return m, nil
	}
	short, err := t.mix(ctx, t.axes[:first*t.stride])
	if err != nil {
		return nil, err
	}
	second, err := t.mix(ctx, t.axes[first*t.stride:width*t.stride])
	if err != nil {
		return nil, err
	}
	// Each half is orthonormal to the last digits, but the two are not yet so to each other.
	axes, err := t.orthonormal(ctx, append(short, second...), t.stride, 2)
	if err != nil {
		return nil, err
	}
	return m.withFrame(axes, m.frame.centre, first), nil
}

func (t *trainer) splitCost(narrow, wide trial) float64 {
	secondBytes := memberBytes(groupsFor(wide.frame.width - narrow.frame.width))
	if narrow.frame.width%kernel.Lanes != 0 || !t.staysCompact(memberBytes(narrow.groups())+secondBytes) {
		return math.Inf(1)
	}
	// Survivors gather in a few cells, so fewer blocks have one than chance would give. The curve is
	// fitted to image and text vectors. Second codes are read out of order, and for one search at a time.
	rescanned := narrow.scanned * min(1, 2*math.Pow(narrow.refined/narrow.scanned, 0.7))
	secondCost := secondBytes*3/2 + 36
	return wide.cost - wide.scanCost + narrow.scanCost + rescanned*float64(secondCost)*float64(t.trainedOn)
}

// staysCompact reports whether an index with that many bytes of 4-bit codes a sample would be within
// half the size of its vectors, plus an allowance.
func (t *trainer) staysCompact(codeBytes int) bool {
	const allowance, bookkeepingBytes = 32 << 20, 28
	return codeBytes+t.wholeBytes()+bookkeepingBytes <= 2*t.dimension+allowance/t.trainedOn
}
