package adapter

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
	"github.com/bisectdb/bisectdb/plugin"
)

// This file has the sources of vectors that a head start reads.

// written has the records of one commit, whose keys are consecutive.
type written struct {
	keys     []uint64
	payloads [][]byte
}

func (w written) Vectors(keys []uint64, visit func(int, []float32)) error {
	var buffer []float32
	for i, key := range keys {
		raw, err := codec.SplitRecord(w.payloads[key-w.keys[0]])
		if err != nil {
			return err
		}
		buffer = raw.Floats(buffer)
		visit(i, buffer)
	}
	return nil
}

// previewed has a preview's vectors under the keys that they would get in a new collection.
type previewed struct {
	ctx context.Context
	plugin.Preview
}

func (p previewed) Vectors(keys []uint64, visit func(int, []float32)) (err error) {
	defer func() { // the caller of Load could not recover from a panic on this goroutine
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the preview panicked: %v", cause)
		}
	}()
	for i, key := range keys {
		vector, err := p.Vector(int(key - firstKey))
		if err = cmp.Or(err, p.ctx.Err()); err != nil {
			return err
		}
		visit(i, vector)
	}
	return nil
}

// yielding has its reader give way to other goroutines. Otherwise Badger's writer, whose pace is the
// load's, would wait out a whole time slice after each of its syncs.
type yielding struct{ bisect.VectorSource }

func (y yielding) Vectors(keys []uint64, visit func(int, []float32)) error {
	const perTurn = 128
	return y.VectorSource.Vectors(keys, func(i int, vector []float32) {
		if visit(i, vector); i%perTurn == perTurn-1 {
			runtime.Gosched()
		}
	})
}
