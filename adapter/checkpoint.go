package adapter

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"

	"github.com/bisectdb/bisectdb/bisect"
	"github.com/bisectdb/bisectdb/codec"
)

// The index is saved whole, and opening adds whatever was written since. So saving waits until the
// unsaved samples are a share of them all: a small one at Close, and in a running store one large
// enough to keep the rewriting cheap.
const (
	closingShare = 200
	runningShare = 2
	leastUnsaved = 1024
	everything   = math.MaxInt32 // is unsaved after training
)

// saveIndex saves the index if more than 1/share of it is unsaved. Writes go on meanwhile.
func (c *Collection) saveIndex(ctx context.Context, share int) error {
	if c.db.readOnly || c.db.engine().dir == "" {
		return nil
	}
	c.saving.Lock()
	defer c.saving.Unlock()
	unsaved := c.unsaved.Load()
	st := c.hold()
	defer st.release()
	if st == nil || !st.indexed || unsaved < int64(max(leastUnsaved, st.Count/share)) {
		return nil
	}
	var previous codec.Checkpoint
	_ = c.db.read(func(v view) (err error) { // without one, any generation will do
		previous, err = fetch[codec.Checkpoint](v, st.space.key(checkpointKind))
		return err
	})
	out := &chunkWriter{space: st.space}
	out.Generation = previous.Generation + 1
	err := c.db.inBatch(ctx, func(b *batch) error {
		out.batch = b
		if st.snapshot != nil {
			if err := st.snapshot.Save(out); err != nil {
				return err
			}
		}
		return out.close()
	})
	if err != nil {
		return err
	}
	if c.unsaved.Add(-unsaved) < 0 {
		c.unsaved.Store(0)
	}
	kept := st.space.key(chunkKind, out.Generation)
	return c.db.clear(ctx, st.space.key(chunkKind), func(key []byte) bool {
		return bytes.HasPrefix(key, kept) && lastNumber(key) < out.Chunks
	})
}

// A chunkWriter stores a stream as a checkpoint, which comes into force when it is closed.
type chunkWriter struct {
	codec.Checkpoint
	batch *batch
	space keyspace
	chunk []byte
}

func (w *chunkWriter) Write(p []byte) (int, error) {
	size := w.batch.to.chunkBytes
	for rest := p; len(rest) > 0; {
		if w.chunk == nil {
			w.chunk = make([]byte, 0, size+codec.SealBytes)
		}
		n := min(len(rest), size-len(w.chunk))
		if w.chunk, rest = append(w.chunk, rest[:n]...), rest[n:]; len(w.chunk) < size {
			continue
		}
		if err := w.endChunk(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *chunkWriter) endChunk() error {
	chunk := put(w.space.key(chunkKind, w.Generation, w.Chunks), w.chunk)
	w.chunk, w.Chunks = nil, w.Chunks+1
	return w.batch.add(chunk)
}

func (w *chunkWriter) close() error {
	if len(w.chunk) > 0 {
		if err := w.endChunk(); err != nil {
			return err
		}
	}
	return w.batch.add(put(w.space.key(checkpointKind), codec.Encode(w.Checkpoint)))
}

// restoreIndex reads the saved index, or returns nil if there is none.
func (st *state) restoreIndex(ctx context.Context) (*bisect.Index, error) {
	checkpoint, err := fetch[codec.Checkpoint](st.view, st.space.key(checkpointKind))
	if errors.Is(err, errAbsent) || err == nil && checkpoint.Chunks == 0 {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return bisect.Restore(&chunkReader{Checkpoint: checkpoint, ctx: ctx, state: st})
}

// A chunkReader reads a checkpoint's stream.
type chunkReader struct {
	codec.Checkpoint
	ctx    context.Context
	state  *state
	next   uint64
	unread bytes.Buffer
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if r.unread.Len() == 0 {
		if r.next == r.Chunks {
			return 0, io.EOF
		}
		err := r.state.get(r.state.space.key(chunkKind, r.Generation, r.next), func(payload []byte) error {
			r.unread.Write(payload)
			return r.ctx.Err()
		})
		if err != nil {
			return 0, err
		}
		r.next++
	}
	return r.unread.Read(p)
}
