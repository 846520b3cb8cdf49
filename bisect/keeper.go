package bisect

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A keeper holds the best hits so far, for k-NN and radius search alike.
type keeper struct {
	radius    float64
	distances smallest[float64]
	hits      []Hit // the best k and some others, in no order
}

func (kp *keeper) reset(q *Query) {
	kp.radius, kp.hits = math.Inf(1), make([]Hit, 0, min(q.K, 128)*3/2)
	if q.Radius != nil {
		kp.radius = *q.Radius
	}
	kp.distances.reset(cmp.Or(q.K, math.MaxInt))
}

// k is the most hits that the answer may have.
func (kp *keeper) k() int { return kp.distances.limit }

// bound is the greatest distance at which a hit could still be kept.
func (kp *keeper) bound() float64 {
	if kp.distances.full() {
		return kp.distances.largest()
	}
	return kp.radius
}

func (kp *keeper) offer(hit Hit) {
	if hit.Distance > kp.bound() {
		return
	}
	kp.distances.offer(hit.Distance)
	if kp.hits = append(kp.hits, hit); len(kp.hits)/2-32 > kp.k() {
		kp.best()
	}
}

// best drops all hits but the best k, and returns those in order.
func (kp *keeper) best() []Hit {
	slices.SortFunc(kp.hits, func(a, b Hit) int {
		if a.Distance != b.Distance {
			return cmp.Compare(a.Distance, b.Distance)
		}
		return strings.Compare(a.ID, b.ID)
	})
	kp.hits = slices.Delete(kp.hits, min(kp.k(), len(kp.hits)), len(kp.hits))
	return kp.hits
}
