package bisect

import (
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// passesPerReview is how often a search asks whether its passes over the table still pay. On noise
// in many dimensions they rule out nothing, and a pass for each sample would take n² steps.
const passesPerReview = 32

// lowestFirst measures the sample with the lowest bound, and raises the others' bounds from its
// row, until none is low enough to be in the answer.
func (t *tableSearch) lowestFirst() {
	t.least, t.passed = resized(t.least, len(t.entries)), t.passed[:0]
	clear(t.least)
	self, ownRow := t.find(t.Self)
	if ownRow = ownRow && t.metric != plugin.Dot; ownRow {
		t.pass(pivot{self, euclidean(t.metric, t.ruler.to(t.vectors[self]))})
	}
	for before := math.MaxInt; t.err == nil; {
		slot, ok := t.lowest()
		if !ok {
			break
		}
		p := t.measure(slot)
		if t.endsAt(p) {
			return
		}
		if t.pass(p); len(t.passed)%passesPerReview != 0 || math.IsInf(t.keeper.bound(), 1) {
			continue
		}
		// Passes go on while each spares a measurement, or while too few samples are left to matter.
		left := t.countPossible()
		if before-left < 2*passesPerReview && left > 8*passesPerReview {
			t.measureRest()
			break
		}
		before = left
	}
	if ownRow {
		t.endByThreshold()
	} else if t.Stats != nil {
		t.countRuledOut()
	}
}

// score turns a sample's bound into one that is comparable with [tableSearch.limit]. Under dot it
// bounds −⟨q,x⟩, which is (d² − ‖q‖² − ‖x‖²) / 2.
func (t *tableSearch) score(slot int) float64 {
	lower := float64(t.lower[slot])
	if t.metric == plugin.Dot {
		return (lower*lower - (t.squared+t.squares[slot])*rowSlack) / 2
	}
	return lower
}

// limit is the greatest score that a sample of the answer can have. It is below that of a closed one.
func (t *tableSearch) limit() float64 {
	bound := t.keeper.bound()
	if t.metric != plugin.Dot {
		bound = t.within(bound, 0)
	}
	return min(bound, math.MaxFloat64)
}

// lowest returns the slot with the lowest score, if that may be in the answer.
func (t *tableSearch) lowest() (slot int, ok bool) {
	if t.metric != plugin.Dot && len(t.passed) > 0 {
		least := slices.Min(t.least)
		start := slices.Index(t.least, least) * tileSide
		return start + slices.Index(t.lower[start:], least), float64(least) <= t.limit()
	}
	least := math.Inf(1)
	for i := 0; i < len(t.lower) && (least > 0 || t.metric == plugin.Dot); i++ {
		if score := t.score(i); score < least {
			slot, least = i, score
		}
	}
	return slot, least <= t.limit()
}

// pass raises the bounds by the ball around a pivot, and by its bisector with the best so far.
func (t *tableSearch) pass(p pivot) {
	terms, other := ballTerms(p), p
	if t.best.slot >= 0 {
		other = t.best
		bisectorTerms(&terms, other.distance, p.distance, *t.entries.at(other.slot, p.slot))
	}
	limit := t.limit()
	for tile, least := range t.least {
		if t.metric == plugin.Dot || float64(least) <= limit { // a tile that is ruled out stays so
			t.least[tile] = t.raise(tile, p, other, &terms)
		}
	}
	if t.passed = append(t.passed, p); p.distance < t.best.distance {
		t.best = p
	}
}

// raise runs the kernel over one tile's slots. It takes care to read no entry past the last slot,
// which the writer may be filling in.
func (t *tableSearch) raise(tile int, y, x pivot, terms *kernel.Pivot) float32 {
	start, end := tile*tileSide, len(t.keys)
	toY, toX := t.entries.run(y.slot, start, end), t.entries.run(x.slot, start, end)
	next := t.entries.at(y.slot, min(start+tileSide, end-1))
	return kernel.Raise(t.lower[start:start+len(toY)], toY, toX, next, terms)
}

func ballTerms(p pivot) kernel.Pivot {
	return kernel.Pivot{
		Distance: tableEntry(p.distance), BallFloor: tableEntry(p.distance*kernel.TableSlack + entryUnderflow),
		Scale: float32(math.NaN()),
	}
}

// bisectorTerms adds the bisector of two pivots, given their distances from the query and the entry
// between them. Overstating that entry only shrinks the bound, and makes duplicates harmless.
func bisectorTerms(terms *kernel.Pivot, toX, toY float64, between float32) {
	scale := float32(1 / math.Sqrt(2*atMost(between)))
	squared := float64(scale) * float64(scale)
	x, y := toX*toX*squared, toY*toY*squared
	if x+y <= largestEntry {
		// An entry that underflowed is off by δ ≤ 2⁻¹⁵⁰, and its square by 2δu ≤ 2⁻²⁴u² + 2²⁴δ².
		floor := (x+y)*kernel.TableSlack + squared*0x1p-272 + entryUnderflow
		terms.Scale, terms.Position, terms.BisectorFloor = scale, float32(x-y), float32(floor)
	}
}

// countPossible returns the number of samples that are neither measured nor ruled out.
func (t *tableSearch) countPossible() (n int) {
	limit := t.limit()
	for slot := range t.lower {
		if t.score(slot) <= limit {
			n++
		}
	}
	return n
}

// measureRest measures the samples that the bounds leave, with no more passes. By now the limit has
// all but settled, so sorting them would cost more than it spared.
func (t *tableSearch) measureRest() {
	for slot := 0; slot < len(t.lower) && t.err == nil; slot++ {
		if t.score(slot) <= t.limit() {
			t.measure(slot)
		}
	}
}

// countRuledOut credits the ball test with the samples that it rules out alone, and the bisectors
// with the rest. It repeats the passes, so that a search without Stats need keep only one bound.
func (t *tableSearch) countRuledOut() {
	for slot, lower := range t.lower {
		if lower != closed {
			t.lower[slot] = 0
		}
	}
	for _, p := range t.passed {
		terms := ballTerms(p)
		for tile := range t.least {
			t.raise(tile, p, p, &terms)
		}
	}
	t.stats.RuledOut.Bisector = t.countPossible()
	t.stats.RuledOut.Ball = t.open()
}
