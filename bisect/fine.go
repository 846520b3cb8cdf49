package bisect

import (
	"math"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// Where samples spread evenly over hundreds of dimensions, no frame helps, and a 4-bit code errs by
// as much as their distances differ. A fine code takes the short code's place there. It spends three
// levels, a, b and c, on each pair of numbers, one from each half of the offset:
//
//	x ≈ a + c/16
//	y ≈ b + c/4
//
// Those points form a nearly square grid with four times the levels' resolution. And since both
// sums are linear, the same scan serves: to (x, y) the query adds a third number, x/16 + y/4.
const (
	thirdInX = 1.0 / 16
	thirdInY = 1.0 / 4
)

// withFineCodes returns a copy of a model that has no frame.
func (m *model) withFineCodes() *model {
	fine := *m
	fine.fine = true
	return &fine
}

// fineCode writes the levels of u: all the a's, then the b's, then the c's. squared is ‖u‖², and
// zeros is as long as u. Side.Rest is the length of the levels.
func (m *model) fineCode(levels []byte, u, zeros []float32, squared float32) kernel.Side {
	largest, _ := kernel.Offset(u, u, zeros)
	step := kernel.Ceil16(max(largest/midLevel, smallestStep))
	half, scale := len(u)/2, 1/float64(step)
	var moved, length float64
	for i := range half {
		a, b, c, off := nearestLevels(float64(u[i])*scale+midLevel*(1+thirdInX), float64(u[half+i])*scale+midLevel*(1+thirdInY))
		levels[i], levels[half+i], levels[2*half+i] = byte(a), byte(b), byte(c)
		a, b, c = a-midLevel, b-midLevel, c-midLevel
		moved, length = moved+off, length+a*a+b*b+c*c
	}
	const excess = 1 + 0x1p-10 // covers the scan's own rounding
	return kernel.Side{
		Norm: kernel.Floor16(squared), Step: step,
		Error: kernel.Ceil16(step * m.codeError(float32(moved), len(u)) * excess),
		Rest:  kernel.Ceil16(step * sqrt(float32(length)) * excess),
	}
}

// nearestLevels returns the levels that stand for a point close to (x, y), and their squared
// distance from it.
func nearestLevels(x, y float64) (a, b, c, squared float64) {
	first, last := 0, 15
	if y >= 15*thirdInY && y <= 15 { // away from the edges the grid is whole, so rounding finds c
		row := math.RoundToEven(4 * y)
		first = int(row+4*math.RoundToEven(4*x-row/4)) & 15
		last = first
	}
	squared = math.Inf(1)
	for level := first; level <= last; level++ {
		restX, restY := x-float64(level)*thirdInX, y-float64(level)*thirdInY
		inX, inY := nearestLevel(restX), nearestLevel(restY)
		if off := (restX-inX)*(restX-inX) + (restY-inY)*(restY-inY); off < squared {
			a, b, c, squared = inX, inY, float64(level), off
		}
	}
	return a, b, c, squared
}

func nearestLevel(x float64) float64 { return float64(min(max(int(x+0.5), 0), 15)) }

// aimFine is like aim. w starts with v, and has room for the third numbers. With z for the levels,
//
//	⟨u,v⟩ ≤ ⟨z,ŵ⟩ + error(u)·‖v‖ + ‖z‖·error(w)
func (m *model) aimFine(p *kernel.Probe, w []float32, largest, squared float32) {
	half := m.stride / 2
	xs, ys, thirds := w[:half], w[half:][:half], w[m.stride:][:half]
	for i := range thirds {
		thirds[i] = xs[i]*thirdInX + ys[i]*thirdInY
	}
	clear(w[3*half:])
	moved, _ := m.setCode(p, w, largest)
	p.Norm, p.Const = 1-m.epsilon, squared*(1-m.epsilon)
	p.Error, p.Rest = -2*sqrt(squared+underflow)*(1+m.epsilon), -2*moved
}
