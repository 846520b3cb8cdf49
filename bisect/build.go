package bisect

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/bisectdb/bisectdb/bisect/internal/kernel"
	"github.com/bisectdb/bisectdb/plugin"
)

// Build trains an index on the samples with the given ascending keys, and adds them. There must be
// at least one, and all must pass [CheckVector].
func Build(ctx context.Context, metric plugin.Metric, dimension int, source Source, keys []uint64) (*Index, error) {
	b, err := train(ctx, metric, dimension, source, keys, 32*rowsPerProduct)
	if err != nil {
		return nil, err
	}
	return b.Finish(ctx, source, keys)
}

// A Builder does the work of [Build] in steps, so that most of it can be done while the samples
// are still arriving. It has one user at a time.
type Builder struct {
	index *Index
	keys  []uint64 // of the samples placed, ascending
	// Those samples in the same order, and after them any that Finish has had to place.
	entrants []entrant
	codes    *codeList
}

// NewBuilder trains on some of the samples with the given keys, which it reads in one call. They need
// only be like those to come, and about as many: if they are not, searches are slower but still exact.
func NewBuilder(ctx context.Context, metric plugin.Metric, dimension int, source VectorSource, keys []uint64) (*Builder, error) {
	return train(ctx, metric, dimension, source, keys, len(keys))
}

// train reads the source in parallel calls, each for up to perRead samples.
func train(ctx context.Context, metric plugin.Metric, dimension int, source VectorSource, keys []uint64, perRead int) (*Builder, error) {
	if err := CheckMetric(metric); err != nil {
		return nil, err
	}
	if len(keys) == 0 || dimension < 1 || dimension > plugin.MaxDimension {
		return nil, errors.New("bisect: an index needs at least one sample and a valid dimension")
	}
	t := &trainer{model: newModel(metric, dimension), rng: rand.New(rand.NewPCG(uint64(len(keys)), keys[0]))}
	t.trainedOn = len(keys)
	if err := t.draw(ctx, source, keys, perRead); err != nil {
		return nil, err
	}
	if err := t.placeAnchors(ctx, t.anchorsWanted()); err != nil {
		return nil, err
	}
	m, err := t.tune(ctx)
	if err != nil {
		return nil, err
	}
	return &Builder{index: newIndex(m), codes: m.newCodeList(0)}, nil
}

// Place reads samples whose keys ascend from above those of earlier calls. The vector under a key
// must not change afterwards. The first call takes the memory for as many as the Builder was trained for.
func (b *Builder) Place(ctx context.Context, source VectorSource, keys []uint64) error {
	err := checkKeys(keys, last(b.keys))
	if err == nil {
		err = b.place(ctx, source, keys)
	}
	if err == nil {
		b.keys = append(b.keys, keys...)
	}
	return err
}

// place chooses the cells of samples, and gives their codes the next slots.
func (b *Builder) place(ctx context.Context, source VectorSource, keys []uint64) error {
	s, placed := &b.index.current, len(b.entrants)
	needed, padding := placed+len(keys), kernel.Lanes*len(s.cells)
	if needed+padding > b.codes.slots {
		room := max(needed+placed/4, s.trainedOn+s.trainedOn/100) // the count may be a little off
		b.codes.grow(room + padding)
		b.entrants = slices.Grow(b.entrants, room-placed)
	}
	entrants := b.entrants[placed:needed]
	err := s.inBatches(ctx, source, keys, func(e *encoder, first, n int) {
		b.index.chooseCells(e, entrants[first:first+n])
		e.encode(entrants[first:first+n], b.codes, placed+first)
	})
	if err == nil {
		b.entrants = b.entrants[:needed]
	}
	return err
}

// Finish returns an index of exactly the samples with the given ascending keys, whether they were
// placed or not. It fails if they are far fewer than it was trained for. The Builder must not be
// used again.
func (b *Builder) Finish(ctx context.Context, source VectorSource, keys []uint64) (*Index, error) {
	if err := checkKeys(keys, 0); err != nil {
		return nil, err
	}
	m := b.index.current.model
	if m.cells()*m.cells() > len(keys) { // Restore bounds its memory by cells² ≤ trainedOn ≤ keys
		return nil, fmt.Errorf("bisect: %d samples are too few for an index trained for %d", len(keys), m.trainedOn)
	}
	m.trainedOn = min(m.trainedOn, len(keys))
	slots, unplaced := b.slotsOf(keys)
	if err := b.place(ctx, source, unplaced); err != nil {
		return nil, err
	}
	entrants := make([]entrant, len(keys))
	for i, slot := range slots {
		entrants[i] = b.entrants[slot]
	}
	b.keys, b.entrants = nil, nil
	s := &b.index.current
	sizes := s.lineUp(entrants)
	if err := b.codes.dealOut(ctx, s.cells, sizes, entrants, slots); err != nil {
		return nil, err
	}
	b.index.admit(keys, entrants, sizes)
	return b.index, nil
}

// slotsOf returns the slot of each key, as it will be once those that have none are placed.
func (b *Builder) slotsOf(keys []uint64) (slots []uint32, unplaced []uint64) {
	slots = make([]uint32, len(keys))
	slot := 0
	for i, key := range keys {
		for slot < len(b.keys) && b.keys[slot] < key {
			slot++
		}
		if slot < len(b.keys) && b.keys[slot] == key {
			slots[i] = uint32(slot)
		} else {
			slots[i], unplaced = uint32(len(b.keys)+len(unplaced)), append(unplaced, key)
		}
	}
	return slots, unplaced
}
