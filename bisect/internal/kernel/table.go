package kernel

import "math"

// TableSlack is the share of its terms that [Raise] takes off a bound: 16 float32 roundings, of
// which the entries and the arithmetic on them use at most 11.
const TableSlack = 0x1p-20

// A Pivot describes a measured sample y, and its bisector with an earlier one x.
type Pivot struct {
	Distance  float32 // from the query to y
	BallFloor float32 // slack beyond that for the entries: at least TableSlack·Distance
	// Scale² turns d²(z,x) − d²(z,y) into z's signed distance from the bisector. NaN means no bisector.
	Scale         float32
	Position      float32 // the query's signed distance from the bisector
	BisectorFloor float32 // at least TableSlack·|Position|
}

// Raise lifts each sample's lower bound to what the ball test and the bisector give, from its
// distances to y and to x, and returns the least bound. A bound that comes out NaN is ignored.
// The slices need no padding. Meanwhile it starts fetching the entries for the next call, from next on.
func Raise(lower, toY, toX []float32, next *float32, p *Pivot) float32 {
	whole := len(lower) / Lanes * Lanes
	toY, toX = toY[:len(lower)], toX[:len(lower)]
	return min(active.raise(lower[:whole], toY, toX, next, p), raiseGo(lower[whole:], toY[whole:], toX[whole:], nil, p))
}

func raiseGo(lower, toY, toX []float32, _ *float32, p *Pivot) float32 {
	least := float32(math.Inf(1))
	for i, bound := range lower {
		if ball := magnitude(toY[i]-p.Distance) - TableSlack*toY[i] - p.BallFloor; ball > bound {
			bound = ball
		}
		x, y := toX[i]*p.Scale, toY[i]*p.Scale
		x, y = float32(x*x), float32(y*y) // unfused, so that an overflow reaches both terms below
		if across := magnitude(x-y-p.Position) - TableSlack*(x+y) - p.BisectorFloor; across > bound {
			bound = across
		}
		if lower[i] = bound; bound < least {
			least = bound
		}
	}
	return least
}

func magnitude(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
