package bisect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// A Procedure holds the settings of the paper's own search. They never change an answer.
type Procedure struct {
	// Bisectors is the paper's s: how many of the latest effective bisectors are kept. The default,
	// 0, means half the dimension, as in the paper.
	Bisectors int
	// Radii is the radius schedule, ascending and in the metric's units. The search stops at the
	// first radius that holds its whole answer, and a last round with no radius is implied.
	Radii []float64
}

// SearchAsPaper gives the answers of [TableSnapshot.Search] by the paper's procedure, which takes
// the samples in stored order and so measures several times as many.
//
// The paper's two shares follow from a query's Stats: α is (Distances + RuledOut.Bisector) / Samples,
// and αβ is Distances / Samples.
func (s *TableSnapshot) SearchAsPaper(ctx context.Context, source Source, procedure Procedure, queries ...Query) ([][]Hit, error) {
	if procedure.Bisectors < 0 || !slices.IsSorted(procedure.Radii) || slices.ContainsFunc(procedure.Radii, math.IsNaN) {
		return nil, fmt.Errorf("%w: a procedure needs 0 or more bisectors and ascending radii, not %d and %v",
			plugin.ErrBadQuery, procedure.Bisectors, procedure.Radii)
	}
	radii := append(slices.Clip(procedure.Radii), math.Inf(1))
	var longest float64
	if s.metric == plugin.Dot && len(s.squares) > 0 {
		longest = slices.Max(s.squares)
	}
	return s.searchEach(ctx, source, queries, func(t *tableSearch) {
		p := paperSearch{tableSearch: t, most: cmp.Or(procedure.Bisectors, max(1, s.dimension/2)), longest: longest}
		for _, radius := range radii {
			if p.round(radius) {
				return
			}
		}
	})
}

type paperSearch struct {
	*tableSearch
	most      int
	longest   float64    // under dot, the greatest squared length of a sample
	effective []bisector // oldest first
}

// A bisector is the plane halfway between two measured samples.
type bisector struct {
	near, far int     // slots, by their distance from the query
	clearance float64 // at most the query's distance from the plane
}

// round goes through the samples not yet measured, looking within a radius, and reports whether the
// search is over.
func (p *paperSearch) round(radius float64) bool {
	r := min(radius, p.keeper.bound())
	// Unlike the paper, check the bisectors again: a wider radius may reach across them.
	p.effective = slices.DeleteFunc(p.effective, func(b bisector) bool { return !p.isEffective(b, r) })
	out := &p.stats.RuledOut
	out.Ball, out.Bisector = 0, 0
	reach := p.within(r, p.longest)
	for slot := 0; slot < len(p.keys) && p.err == nil; slot++ {
		if p.metric == plugin.Dot {
			reach = p.within(r, p.squares[slot])
		}
		switch {
		case p.lower[slot] == closed:
		case p.outsideBall(slot, reach):
			out.Ball++
		case p.acrossBisector(slot):
			out.Bisector++
		default:
			measured := p.measure(slot)
			if p.endsAt(measured) {
				return true
			}
			r = min(radius, p.keeper.bound())
			reach = p.within(r, p.longest)
			p.pair(measured, r)
		}
	}
	return p.err != nil || p.keeper.bound() <= radius
}

// outsideBall is the ball test about the best sample c. The paper prints d(c,x) < R as the condition
// for measuring x, which misses neighbours: the triangle inequality gives |d(c,x) − R| ≤ r.
func (p *paperSearch) outsideBall(slot int, r float64) bool {
	if p.best.slot < 0 {
		return false
	}
	entry, toBest := *p.entries.at(p.best.slot, slot), p.best.distance
	return atLeast(entry)-toBest*rowSlack > r || toBest/rowSlack-atMost(entry) > r
}

// acrossBisector reports whether a sample lies on the far side of an effective bisector.
func (p *paperSearch) acrossBisector(slot int) bool {
	for _, b := range slices.Backward(p.effective) {
		if atMost(*p.entries.at(b.far, slot)) < atLeast(*p.entries.at(b.near, slot)) {
			return true
		}
	}
	return false
}

func (p *paperSearch) isEffective(b bisector, r float64) bool {
	return b.clearance > p.within(r, p.longest)
}

// pair keeps the bisector of a measured sample and the best so far, if it is effective.
func (p *paperSearch) pair(measured pivot, r float64) {
	near, far := p.best, measured
	if far.distance < near.distance {
		near, far, p.best = far, near, far
	}
	if far.slot < 0 {
		return
	}
	// Between duplicates the difference of squares is not positive, so they have no effective bisector.
	difference := far.distance*far.distance*(1-kernel.TableSlack) - near.distance*near.distance
	b := bisector{near.slot, far.slot, difference / (2 * atMost(*p.entries.at(near.slot, far.slot)))}
	if p.isEffective(b, r) {
		p.effective = append(p.effective[max(0, len(p.effective)+1-p.most):], b)
	}
}
