package bisect

import (
	"fmt"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// metrics lists the metrics. A saved index names its own by position.
var metrics = []plugin.Metric{plugin.L2, plugin.Cosine, plugin.Dot}

// Distance is the function that defines every reported distance. It gives the same bits on every
// CPU. Both vectors should pass [CheckVector]; if their lengths differ, it is NaN.
func Distance(metric plugin.Metric, a, b []float32) float64 {
	if len(a) != len(b) {
		return math.NaN()
	}
	return newRuler(metric, a).to(b)
}

// CheckMetric reports whether a metric is one that this package knows.
func CheckMetric(metric plugin.Metric) error {
	if !slices.Contains(metrics, metric) {
		return fmt.Errorf("%w: unknown metric %q: use l2, cosine or dot", plugin.ErrSettings, metric)
	}
	return nil
}

// CheckVector reports why a vector cannot be measured under a metric, if it cannot. A dimension of
// 0 accepts any length.
func CheckVector(metric plugin.Metric, dimension int, v []float32) error {
	switch {
	case len(v) == 0:
		return fmt.Errorf("%w: it is empty", plugin.ErrBadVector)
	case dimension != 0 && len(v) != dimension:
		return fmt.Errorf("%w: the vector has %d numbers and the collection's have %d", plugin.ErrDimension, len(v), dimension)
	case len(v) > plugin.MaxDimension:
		return fmt.Errorf("%w: it has %d numbers and the limit is %d", plugin.ErrBadVector, len(v), plugin.MaxDimension)
	}
	// Squares of float32s neither overflow nor vanish in float64, so one sum tells all.
	squares := kernel.ExactDot(v, v)
	if squares == 0 && metric == plugin.Cosine {
		return fmt.Errorf("%w: it is zero, so it has no direction for the cosine metric", plugin.ErrBadVector)
	}
	if finite(squares) {
		return nil
	}
	i := 0
	for finite(float64(v[i])) {
		i++
	}
	return fmt.Errorf("%w: the number at index %d is %v", plugin.ErrBadVector, i, v[i])
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func length(v []float32) float64 { return math.Sqrt(kernel.ExactDot(v, v)) }

// A ruler measures exact distances from one vector.
type ruler struct {
	metric plugin.Metric
	from   []float32
	unit   float64 // under cosine, what scales from to length 1
}

func newRuler(metric plugin.Metric, from []float32) ruler {
	r := ruler{metric: metric, from: from}
	if metric == plugin.Cosine {
		r.unit = 1 / length(from)
	}
	return r
}

func (r ruler) to(v []float32) float64 {
	switch r.metric {
	case plugin.Cosine:
		// Half the squared chord is 1 − cos, but it neither cancels nor goes negative.
		return kernel.ExactSquares(r.from, v, r.unit, 1/length(v)) / 2
	case plugin.Dot:
		return 0 - kernel.ExactDot(r.from, v) // not a negation, which would give −0
	default:
		return math.Sqrt(kernel.ExactSquares(r.from, v, 1, 1))
	}
}

// rowMetric is the metric that orders a distance row. Dot is no distance, so its rows use L2.
func rowMetric(metric plugin.Metric) plugin.Metric {
	if metric == plugin.Dot {
		return plugin.L2
	}
	return metric
}

// euclidean turns a non-negative L2 or cosine distance into one that obeys the triangle inequality.
func euclidean(metric plugin.Metric, distance float64) float64 {
	if metric == plugin.Cosine {
		return math.Sqrt(2 * distance)
	}
	return distance
}
