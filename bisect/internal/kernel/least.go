package kernel

import "math"

// The slices in this file need no padding, and must hold no NaN.

// Least returns the least number in v.
func Least(v []float32) float32 {
	whole := len(v) / Lanes * Lanes
	return min(active.least(v[:whole]), leastGo(v[whole:]))
}

func leastGo(v []float32) float32 {
	least := float32(math.Inf(1))
	for _, x := range v {
		if x < least {
			least = x
		}
	}
	return least
}

// Lower takes each number of dst down to v·scale − offset, where that is less.
func Lower(dst, v []float32, scale, offset float32) {
	whole := len(dst) / Lanes * Lanes
	v = v[:len(dst)]
	active.lower(dst[:whole], v, scale, offset)
	lowerGo(dst[whole:], v[whole:], scale, offset)
}

func lowerGo(dst, v []float32, scale, offset float32) {
	for i, x := range v[:len(dst)] {
		if x = x*scale - offset; x < dst[i] {
			dst[i] = x
		}
	}
}
