package bisect

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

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
	// The samples whose cells have been chosen, by ascending key.
	keys   []uint64
	places []place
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
	return &Builder{index: newIndex(m)}, nil
}

// Place chooses the cells of samples whose keys ascend from above those of earlier calls. The
// vector under a key must not change afterwards.
func (b *Builder) Place(ctx context.Context, source VectorSource, keys []uint64) error {
	if err := checkKeys(keys, last(b.keys)); err != nil {
		return err
	}
	places, err := b.index.chooseCells(ctx, source, keys)
	if err == nil {
		b.keys, b.places = append(b.keys, keys...), append(b.places, places...)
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
	places := make([]place, len(keys))
	var unplaced []uint64
	var slots []int
	for i, key := range keys {
		for len(b.keys) > 0 && b.keys[0] < key {
			b.keys, b.places = b.keys[1:], b.places[1:]
		}
		if len(b.keys) > 0 && b.keys[0] == key {
			places[i] = b.places[0]
		} else {
			unplaced, slots = append(unplaced, key), append(slots, i)
		}
	}
	b.keys, b.places = nil, nil
	chosen, err := b.index.chooseCells(ctx, source, unplaced)
	if err != nil {
		return nil, err
	}
	for i, slot := range slots {
		places[slot] = chosen[i]
	}
	if err := b.index.admit(ctx, source, keys, places); err != nil {
		return nil, err
	}
	return b.index, nil
}
