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

	approaches []approach // [cell][search]
	order      []int

	probes      [kernel.ProbesPerPass]kernel.Probe
	secondProbe kernel.Probe // writes to the masks and bounds of the probe that it follows
	scanning    []*search
	next        int // the cell that will probably be scanned after this one
	selector    smallest[float32]
	kept        []uint32
	backlog     backlog
	// Survivors of a scan wait in the queue while their whole codes are fetched.
	queue    []run
	members  []uint32
	sighted  run // the search and cell that seen and words are for
	seen     sight
	words    []int16
	dots     []int32
	vector   []float32
	twinRun  twinRun
	requests []request
	rereader rereader

	reachedRows int // by all the searches, repeats included
}

func (w *worker) prepare(ctx context.Context, s *Snapshot, source Source, n int) {
	w.ctx, w.Snapshot, w.source, w.err = ctx, s, source, nil
	w.queue, w.members, w.reachedRows = w.queue[:0], w.members[:0], 0
	w.sighted = run{}
	w.backlog.reset()
	anchorStride, frameStride := s.anchorMatrix.Stride(), 0
	if s.frame != nil {
		frameStride = s.frame.matrix.Stride()
	}
	w.points, w.scratch = resized(w.points, n*s.stride), resized(w.scratch, max(n*s.stride, s.levelRoom()))
	w.drifts, w.vector, w.words = resized(w.drifts, n), resized(w.vector, s.dimension), resized(w.words, s.stride)
	w.coordinates, w.anchorDistances = resized(w.coordinates, n*frameStride), resized(w.anchorDistances, n*anchorStride)
	w.searches, w.approaches, w.order = resized(w.searches, n), resized(w.approaches, n*len(s.cells)), w.order[:0]
	for i := range w.searches {
		search := &w.searches[i]
		search.point = w.points[i*s.stride:][:s.stride]
		search.coordinates = w.coordinates[i*frameStride:][:frameStride]
		search.anchorDistances = w.anchorDistances[i*anchorStride:][:s.outliers()]
	}
	w.secondProbe.Code = resized(w.secondProbe.Code, s.levelRoom())
	for i := range w.probes {
		p := &w.probes[i]
		p.Code = resized(p.Code, s.levelRoom())
		p.Masks, p.Bounds = resized(p.Masks, scanMembers/64), resized(p.Bounds, scanMembers)
	}
}

// release returns the worker to the pool, holding on to nothing of the caller's.
func (w *worker) release() {
	for i := range w.searches {
		s := &w.searches[i]
		s.Query, s.model, s.ruler, s.keeper.hits, s.reached, s.listed = Query{}, nil, ruler{}, nil, nil, nil
	}
	w.ctx, w.Snapshot, w.source, w.rereader.Source = nil, nil, nil, nil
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
		w.chooseLead(&w.searches[i])
		w.approach(i)
		w.order = append(w.order, i)
	}
	// Searches that start in the same cell find each other's codes still in the cache.
	slices.SortFunc(w.order, func(a, b int) int { return cmp.Compare(w.searches[a].lead[0], w.searches[b].lead[0]) })
	for _, i := range w.order {
		w.visitLead(i)
	}
	for c := 0; c < len(w.cells) && w.going(c); c++ {
		if c == w.next || c == 0 {
			w.next = w.likelyAfter(c)
		}
		w.visit(c, 0, n)
	}
	w.drain(len(w.queue))
	// Exact distances give a lower limit than whole codes do, but some may be read in vain.
	const bytesPerRead = 30_000 // of waiting whole codes, to make that risk worth it
	if w.backlog.suspects/n/max(1, bytesPerRead/w.wholeBytes()) > w.searches[0].K {
		w.verifyAll()
	}
	w.clearBacklog()
	w.verifyAll()
	return w.err
}

// likelyAfter returns the first cell after c that a search cannot yet rule out, or else c.
func (w *worker) likelyAfter(c int) int {
	for next := c + 1; next < len(w.cells); next++ {
		for i, approach := range w.approaches[next*len(w.searches):][:len(w.searches)] {
			if approach.bound <= w.searches[i].cellLimit(&w.cells[next]) {
				return next
			}
		}
	}
	return c
}

// going reports whether work should go on. It looks at the context on every 64th step.
func (w *worker) going(step int) bool {
	if step%64 == 0 && w.err == nil {
		w.err = w.ctx.Err()
	}
	return w.err == nil
}

// visitLead takes search i through the cells nearest to it.
func (w *worker) visitLead(i int) {
	s := &w.searches[i]
	// Few eligible samples are cheaper to look up than to meet in a scan.
	if s.Among != nil && s.Among.Len() <= w.live/32 {
		s.stats.RuledOut.Filter = w.live - w.list(s, s.Among.All())
	}
	if p, ok := w.find(s.Self); ok {
		w.tryRow(i, candidatePlace{place: p})
	}
	if len(w.searches) >= kernel.ProbesPerPass && fewCells(w.outliers(), w.trainedOn) {
		return // no cell is much better than another, and a shared pass is cheaper
	}
	for j, c := range s.lead {
		w.next = s.lead[min(j+1, len(s.lead)-1)]
		w.visit(c, i, i+1)
		w.drain(len(w.queue))
		w.tryRow(i, s.best)
	}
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

// visit passes cell c to those of searches start to end that cannot rule it out.
func (w *worker) visit(c, start, end int) {
	cell, approaches := &w.cells[c], w.approaches[c*len(w.searches):]
	if cell.live == 0 {
		return
	}
	w.scanning = w.scanning[:0]
	for i := start; i < end; i++ {
		s, approach := &w.searches[i], approaches[i]
		approaches[i].bound = visited
		switch limit := s.cellLimit(cell); {
		case approach.bound == visited:
		case approach.bound > limit:
			if s.Stats != nil {
				w.countRuledOut(s, c, approach, limit)
			}
		case s.uncoded || c == w.outliers():
			w.takeAll(s, c)
		case s.listed != nil:
			w.feed(s, c, s.listed[s.starts[c]:s.starts[c+1]])
		default:
			w.aimAt(&w.probes[len(w.scanning)], s, c, approach.squared)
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
