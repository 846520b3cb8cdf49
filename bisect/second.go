package bisect

import "github.com/bisectdb/bisectdb/bisect/internal/kernel"

// Where the frame's first axes rule out most samples by themselves, the short code has only those.
// A second code has the others, and a search reads it only for the blocks that still have a
// survivor. The short code's bound takes the parts that it leaves out to point the same way, and
// so spends rest(u)·rest(v) on them. The second code replaces that term, with hats for its levels:
//
//	⟨û,v̂⟩ + error(u)·‖v̂‖ + rest(u)·error(v) + rest₂(u)·rest₂(v)

// secondGroups is 0 if there are no second codes.
func (m *model) secondGroups() int {
	if m.frame == nil {
		return 0
	}
	return groupsFor(m.frame.width - m.frame.first)
}

func (m *model) secondBytes(members int) int {
	if m.secondGroups() == 0 {
		return 0
	}
	return blockBytes(m.secondGroups(), members)
}

// secondCode is like shortCode, and follows it. In place of the norm it has the short code's rest.
func (m *model) secondCode(levels []byte, y, zeros []float32, squared float32, short kernel.Side) kernel.Side {
	side := m.nibbleCode(levels, y, zeros, m.frame.first, m.frame.width, squared)
	side.Norm = short.Rest
	return side
}

// aimSecond sets a probe whose bounds add to those of short. y is the query's other coordinates, and
// inFrame is the squared length of them all.
func (m *model) aimSecond(p, short *kernel.Probe, y []float32, largest, inFrame, squared, drift float32) {
	moved, length := m.setCode(p, y, largest)
	p.Norm = -short.Rest*(1-m.epsilon) - 2*(moved+drift)*(1+m.epsilon)
	p.Error = -2 * length * (1 + m.epsilon)
	p.Rest = -2 * m.rest(squared, inFrame, drift)
}

// rescan checks the second codes of what a probe kept, out of the n members of cell c from first on.
// It keeps to the limits and extras of that scan, and reports whether there was anything to check.
func (w *worker) rescan(s *search, short *kernel.Probe, c, first, n int, extras []float32) bool {
	blocks, groups := w.cells[c].second[w.secondBytes(first):], w.secondGroups()
	if w.kept = kernel.KeptBlocks(w.kept, short.Masks[:(n+63)/64], blocks, groups); len(w.kept) == 0 {
		return false
	}
	f, p := w.frame, &w.secondProbe
	y := w.scratch[:kernel.Pad(f.width)-f.first]
	largest, inFrame := kernel.Offset(y, s.coordinates[f.first:], f.anchor(c)[f.first:])
	w.aimSecond(p, short, y, largest, s.inShortCode+inFrame, s.anchorDistances[c], s.drift+f.anchorDrift[c])
	p.Masks, p.Bounds, p.Floor, p.Base = short.Masks, short.Bounds, short.Floor, short.Base
	kernel.Rescan(blocks, w.kept, groups, n, extras, p)
	return true
}
