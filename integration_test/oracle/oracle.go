// Package oracle is what the tests compare answers with: a plain float64 scan that shares no code
// with the search, and data that breaks careless bounds.
package oracle

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/plugin"
)

// Distance is a metric's distance, summed in the obvious order.
func Distance(metric plugin.Metric, a, b []float32) float64 {
	scaleA, scaleB := 1.0, 1.0
	switch metric {
	case plugin.Dot:
		return -dot(a, b)
	case plugin.Cosine:
		scaleA, scaleB = 1/norm(a), 1/norm(b)
	}
	var sum float64
	for i := range a {
		d := float64(float64(a[i])*scaleA) - float64(float64(b[i])*scaleB)
		sum += float64(d * d) // the conversion stops a fused multiply-add
	}
	if metric == plugin.Cosine {
		return sum / 2
	}
	return math.Sqrt(sum)
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func norm(v []float32) float64 { return math.Sqrt(dot(v, v)) }

// Tolerance is how far two float64 workings of one distance may differ.
func Tolerance(metric plugin.Metric, a, b []float32, distance float64) float64 {
	rounding := float64(len(a)+8) * 0x1p-51
	switch metric {
	case plugin.Dot:
		return rounding * norm(a) * norm(b)
	case plugin.Cosine:
		return rounding * (distance + math.Sqrt(distance) + rounding)
	default:
		return rounding * distance
	}
}

// Check returns an error unless got is a scan's answer to the query's Vector, K and Radius over the
// eligible vectors. It allows another order only where distances differ in their last digits, and
// never between equal vectors.
func Check(metric plugin.Metric, eligible map[string][]float32, q plugin.Query, got []plugin.Match) error {
	edge := math.Inf(1)
	if q.Radius != nil {
		edge = *q.Radius
	}
	returned := map[string]bool{}
	for i, m := range got {
		v, ok := eligible[m.ID]
		if !ok || returned[m.ID] {
			return fmt.Errorf("match %d, %q, is repeated or not eligible", i, m.ID)
		}
		returned[m.ID] = true
		want := Distance(metric, q.Vector, v)
		if !(math.Abs(m.Distance-want) <= Tolerance(metric, q.Vector, v, want)) || m.Distance > edge {
			return fmt.Errorf("match %d, %q, is at %v, want %v within radius %v", i, m.ID, m.Distance, want, edge)
		}
		if i > 0 && cmp.Or(cmp.Compare(got[i-1].Distance, m.Distance), cmp.Compare(got[i-1].ID, m.ID)) > 0 {
			return fmt.Errorf("match %d, %q, is out of order", i, m.ID)
		}
	}
	if q.K > 0 && len(got) > q.K {
		return fmt.Errorf("%d matches for K = %d", len(got), q.K)
	}
	var last plugin.Match
	if q.K > 0 && len(got) == q.K {
		last = got[q.K-1]
		edge = last.Distance
	}
	for id, v := range eligible {
		d := Distance(metric, q.Vector, v)
		if returned[id] || d > edge {
			continue
		}
		tied := id < last.ID && (slices.Equal(v, eligible[last.ID]) || d == edge && exact(metric, q.Vector, v))
		onRadius := last.ID == "" && exact(metric, q.Vector, v)
		if tied || onRadius || d+Tolerance(metric, q.Vector, v, d) < edge {
			return fmt.Errorf("%q at %v is missing from %d matches that reach %v", id, d, len(got), edge)
		}
	}
	return nil
}

// exact reports whether a distance involves no rounding that could depend on the order of a sum.
func exact(metric plugin.Metric, a, b []float32) bool {
	rounds := func(x float32) bool { return x != float32(int16(x)) }
	return metric != plugin.Cosine && !slices.ContainsFunc(a, rounds) && !slices.ContainsFunc(b, rounds)
}
