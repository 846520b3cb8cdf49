package bisect

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
)

// A worker takes a group of searches through the cells. Each search first visits the cells nearest
// to it, which brings its limit close to the final one. The other cells are then read once, for
// all the searches that cannot rule them out.
type worker struct {
	ctx context.Context
	*Snapshot
	source   Source
	searches []search
	err      error

	points, scratch, drifts, coordinates, anchorDistances []float32

	probes   [kernel.ProbesPerPass]kernel.Probe
	scanning []*search
	selector smallest[float32]
	// Survivors of a scan wait in the queue while their whole codes are fetched.
	queue   []survivors
	members []uint32
	dots    []float32
	vector  []float32
}

func (w *worker) prepare(ctx context.Context, s *Snapshot, source Source, n int) {
	w.ctx, w.Snapshot, w.source, w.err = ctx, s, source, nil
	w.queue, w.members = w.queue[:0], w.members[:0]
	anchorStride, frameStride := s.anchorMatrix.Stride(), 0
	if s.frame != nil {
		frameStride = s.frame.matrix.Stride()
	}
	w.points, w.scratch = resized(w.points, n*s.stride), resized(w.scratch, n*s.stride)
	w.drifts, w.vector = resized(w.drifts, n), resized(w.vector, s.dimension)
	w.coordinates, w.anchorDistances = resized(w.coordinates, n*frameStride), resized(w.anchorDistances, n*anchorStride)
	w.searches = resized(w.searches, n)
	for i := range w.searches {
		search := &w.searches[i]
		search.point = w.points[i*s.stride:][:s.stride]
		search.coordinates = w.coordinates[i*frameStride:][:frameStride]
		search.anchorDistances = w.anchorDistances[i*anchorStride:][:s.outliers()]
	}
	for i := range w.probes {
		p := &w.probes[i]
		p.Code = resized(p.Code, s.stride)
		p.Masks, p.Bounds = resized(p.Masks, scanMembers/kernel.Lanes), resized(p.Bounds, scanMembers)
	}
}

// release returns the worker to the pool, holding on to nothing of the caller's.
func (w *worker) release() {
	for i := range w.searches {
		s := &w.searches[i]
		s.Query, s.model, s.ruler, s.keeper.hits, s.reached, s.listed = Query{}, nil, ruler{}, nil, nil, nil
	}
	w.ctx, w.Snapshot, w.source = nil, nil, nil
	workers.Put(w)
}

// run carries out the searches, which have been started.
func (w *worker) run() error {
	n := len(w.searches)
	w.anchorMatrix.SquaredDistances(w.anchorDistances, w.points, n, w.stride)
	if w.frame != nil {
		w.frame.project(w.coordinates, w.drifts, w.points, w.scratch)
	}
	for i := range w.searches {
		w.searches[i].drift = w.drifts[i]
		w.visitLead(w.searches[i : i+1])
	}
	for c := 0; c < len(w.cells) && w.going(c); c++ {
		w.visit(c, w.searches)
	}
	w.drain(len(w.queue))
	for i := range w.searches {
		w.verify(&w.searches[i])
	}
	return w.err
}

// going reports whether work should go on. It looks at the context on every 64th step.
func (w *worker) going(step int) bool {
	if step%64 == 0 && w.err == nil {
		w.err = w.ctx.Err()
	}
	return w.err == nil
}

// visitLead takes one search through the cells nearest to it.
func (w *worker) visitLead(one []search) {
	s := &one[0]
	w.chooseLead(s)
	// Few eligible samples are cheaper to look up than to meet in a scan.
	if s.Among != nil && s.Among.Len() <= w.live/32 {
		s.stats.RuledOut.Filter = w.live - w.list(s, s.Among.All())
	}
	if p, ok := w.find(s.Self); ok {
		w.tryRow(s, candidatePlace{place: p})
	}
	for _, c := range s.lead {
		w.visit(c, one)
		w.drain(len(w.queue))
		w.tryRow(s, s.best)
	}
}

func (w *worker) chooseLead(s *search) {
	distances := s.anchorDistances
	w.selector.reset(min(len(distances), 4+len(distances)/64))
	for _, d := range distances {
		w.selector.offer(d)
	}
	for c, d := range distances {
		if d <= w.selector.largest() {
			s.lead = append(s.lead, c)
		}
	}
	slices.SortFunc(s.lead, func(a, b int) int { return cmp.Compare(distances[a], distances[b]) })
}

// list limits a search to the live samples among keys, and returns how many those are.
func (w *worker) list(s *search, keys iter.Seq[uint64]) int {
	var places []place
	s.starts = make([]uint32, len(w.cells)+2)
	for key := range keys {
		if p, ok := w.find(key); ok {
			places = append(places, p)
			s.starts[p.cell+2]++
		}
	}
	for c := 2; c < len(s.starts); c++ {
		s.starts[c] += s.starts[c-1]
	}
	s.listed = make([]uint32, len(places))
	for _, p := range places { // this moves each cell's start down into its place
		s.listed[s.starts[p.cell+1]] = p.member
		s.starts[p.cell+1]++
	}
	return len(places)
}

// visit passes cell c to those of the searches that cannot rule it out.
func (w *worker) visit(c int, searches []search) {
	cell := &w.cells[c]
	w.scanning = w.scanning[:0]
	for i := range searches {
		s := &searches[i]
		members := cell.live
		if s.listed != nil {
			members = int(s.starts[c+1] - s.starts[c])
		}
		if members == 0 || s.visited[c] {
			continue
		}
		s.visited[c] = true
		switch {
		case s.uncoded || c == w.outliers():
			w.takeAll(s, c)
		case w.rulesOut(s, c, members):
		case s.listed != nil:
			first := len(w.members)
			w.members = append(w.members, s.listed[s.starts[c]:s.starts[c+1]]...)
			w.enqueue(s, c, first)
			w.drain(len(w.queue) - 1)
		default:
			if w.scanning = append(w.scanning, s); len(w.scanning) == kernel.ProbesPerPass {
				w.scan(c, w.scanning)
				w.scanning = w.scanning[:0]
			}
		}
	}
	if len(w.scanning) > 0 {
		w.scan(c, w.scanning)
	}
}

// rulesOut applies the ball test and the bisector test to cell c as a whole.
func (w *worker) rulesOut(s *search, c, members int) bool {
	cell := &w.cells[c]
	limit := s.limit
	if s.lifted {
		limit += cell.maxLift
	} else if s.enterBelow > 0 {
		limit = max(limit, cell.maxReach)
	}
	toAnchor := s.anchorDistances[c] * (1 - w.epsilon)
	if d := max(0, sqrt(toAnchor)-cell.radius); d*d > limit {
		s.stats.RuledOut.Ball += members
		return true
	}
	// The paper's test, with the cell's gap added: the query's distance from the bisector of the
	// two anchors, plus that of the cell's nearest member on the other side.
	for _, j := range s.lead[:min(2, len(s.lead))] {
		gap := loadFloat(&w.gaps[c*len(s.anchorDistances)+j])
		d := (toAnchor - s.anchorDistances[j]*(1+w.epsilon) + gap) * w.slopes[j*w.anchorMatrix.Stride()+c]
		if d > 0 && d*d > limit {
			s.stats.RuledOut.Bisector += members
			return true
		}
	}
	return false
}
