package bisect

import (
	"encoding/binary"
	"math"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// Each sample has a short and a whole code of u, its offset from its cell's anchor, and in some
// models a second code between them. With v the query's offset from the same anchor,
// d² = ‖u‖² + ‖v‖² − 2⟨u,v⟩, and each code bounds ⟨u,v⟩. Offsets keep both the codes and the
// rounding in proportion to the cell, wherever in space it lies.

// midLevel is the level of a short code that stands for zero.
const midLevel = 7.5

// clips are the shares of its largest coordinate that a short code tries to span. Clipping a few
// large coordinates buys a finer step for the others.
var clips = [...]float32{1, 0.9, 0.8, 0.7}

// shortCode writes the 4-bit levels of y, which is u or its coordinates in the frame, up to where a
// second code takes over. squared is ‖u‖², and zeros is as long as y.
func (m *model) shortCode(levels []byte, y, zeros []float32, squared float32) kernel.Side {
	side := m.nibbleCode(levels, y, zeros, 0, m.codeLevels(), squared)
	side.Norm = kernel.Floor16(squared)
	return side
}

// nibbleCode writes the levels of y from start to end, and leaves Side.Norm unset.
func (m *model) nibbleCode(levels []byte, y, zeros []float32, start, end int, squared float32) kernel.Side {
	_, before := kernel.Offset(y[:start], y, zeros)
	y = y[start:kernel.Pad(end)]
	largest, inFrame := kernel.Offset(y, y, zeros)
	side := kernel.Side{Error: unbounded}
	padding := float32(kernel.Pad(end)-end) / 4 // each padding zero lies half a level off
	for _, clip := range clips {
		step := kernel.Ceil16(max(largest*clip/midLevel, smallestStep))
		sums := kernel.Quantize(levels, y, 1/step, midLevel, 0, 15)
		if e := step * m.codeError(sums.Error*(1+m.epsilon)-padding, len(y)); e < side.Error {
			side.Step, side.Error = step, e
		}
	}
	kernel.Quantize(levels, y, 1/side.Step, midLevel, 0, 15)
	if m.frame != nil {
		drift := m.frame.drift * sqrt(squared)
		side.Error += drift
		side.Rest = kernel.Ceil16(m.rest(squared, before+inFrame, drift))
	}
	side.Error = kernel.Ceil16(side.Error * (1 + 0x1p-10)) // the excess covers the scan's own rounding
	return side
}

// codeError bounds, in steps, how far rounding to levels moved n numbers. Each was itself rounded,
// by under 2⁻¹⁵ of a step, when it was scaled.
func (m *model) codeError(squared float32, n int) float32 {
	return sqrt(squared)*(1+m.epsilon) + sqrt(float32(n))*0x1p-15
}

// byteCode writes the 8-bit levels of v, and returns their step and how far they are from v.
func (m *model) byteCode(levels []byte, v []float32, largest float32) (step, moved float32, sums kernel.Sums) {
	step = larger(smallestStep, largest*(1.0/127))
	sums = kernel.Quantize(levels, v, 1/step, 0, -127, 127)
	return step, step * m.codeError(sums.Error, len(v)), sums
}

// setCode gives a probe the 8-bit code of y, and returns how far that is from y, and its length.
func (m *model) setCode(p *kernel.Probe, y []float32, largest float32) (moved, length float32) {
	step, moved, sums := m.byteCode(p.Code, y, largest)
	p.Step, p.Offset = -2*step, (1-15*int32(sums.Levels))>>1 // −midLevel·Σ, rounded up
	return moved, step * sqrt(sums.Squares)
}

// aim sets a probe so that a scan gives lower bounds on d². squared is ‖v‖², and y is v or its
// coordinates, which rounding has moved by up to drift. With hats for the codes,
//
//	⟨u,v⟩ ≤ ⟨û,v̂⟩ + error(u)·‖v̂‖ + ‖u‖·error(v) + rest(u)·rest(v)
//
// and 2‖u‖·error(v) ≤ ρ‖u‖² + error(v)²/ρ for any ρ > 0, which saves the scan a square root.
func (m *model) aim(p *kernel.Probe, y []float32, largest, inFrame, squared, drift float32) {
	moved, length := m.setCode(p, y, largest)
	moved += drift
	rho := larger(0x1p-20, moved/larger(2*moved, sqrt(squared)))
	p.Norm = 1 - rho - m.epsilon
	p.Const = squared*(1-m.epsilon) - moved*(moved/rho)*(1+m.epsilon)
	p.Error = -2 * length * (1 + m.epsilon)
	p.Rest = 0
	if m.frame != nil {
		p.Rest = -2 * m.rest(squared, inFrame, drift)
	}
}

// A whole code is the 8-bit levels of all of u, then three float32s:
//
//	along   u's length along the direction of the levels
//	across  at least its length across that direction
//	unit    what scales the levels to length 1
const wholeSideBytes = 12

func (m *model) wholeBytes() int { return m.stride + wholeSideBytes }

func (m *model) wholeCode(dst []byte, u []float32, largest float32) {
	step, across, sums := m.byteCode(dst, u, largest)
	var unit float32
	if sums.Squares > 0 {
		unit = 1 / sqrt(sums.Squares)
	}
	for i, x := range [...]float32{step * sums.Product * unit, across, unit} {
		binary.LittleEndian.PutUint32(dst[m.stride+4*i:], math.Float32bits(x))
	}
}

// A sight is a query's offset v from an anchor, ready to meet that cell's whole codes.
type sight struct {
	squared float32 // ‖v‖²
	length  float32 // at least ‖v‖
	step    float32 // of v's 16-bit levels
	slack   float32 // relative to the squared lengths; covers float32 sums and those levels
}

// wordLevels is the length of v in levels: short enough that no coordinate, and no product with a
// code, can overflow.
const wordLevels = 32_000

func (m *model) sight(levels []int16, point, anchor []float32, squared float32) sight {
	step := sqrt(squared*(1+m.epsilon)+underflow) / wordLevels
	kernel.WordOffset(levels, point, anchor, 1/step)
	slack := 4*m.epsilon + sqrt(float32(m.dimension))*(0.6/wordLevels)
	return sight{squared, sqrt(squared * (1 + 3*slack)), step, slack}
}

// wholeSide is the numbers that follow a whole code's levels.
type wholeSide [wholeSideBytes]byte

func (w *wholeSide) at(i int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(w[4*i:]))
}

// bounds brackets d², given the dot product of the levels of u and v. Along the code's direction
// both offsets are known; across it, only their lengths are. Above limit, it takes less trouble.
func (v *sight) bounds(u *wholeSide, dot int32, limit float32) (lower, upper float32) {
	along, across, vAlong := u.at(0), u.at(1), float32(dot)*u.at(2)*v.step
	norms := v.squared + along*along
	middle, rounding := norms-2*along*vAlong, v.slack*(norms+across*across)
	if lower = middle - (2*across*v.length + rounding); lower > limit {
		return lower, math.MaxFloat32
	}
	spread := 2*across*sqrt(larger(0, v.squared*(1+3*v.slack)-vAlong*vAlong)) + rounding
	return middle - spread, middle + spread + across*across
}
