package adapter

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/bisectdb/bisectdb/codec"
)

// A write too large for one transaction is made atomic with an undo log:
//
//  1. store what each key holds now, then a mark that counts those chunks
//  2. apply the entries
//  3. delete the mark, which is the moment of commit
//  4. delete the log
//
// Readers keep a view from before step 1 until the write is published. Whoever finds the mark
// after a failure or a crash plays the log back.

// writeAtomically applies the entries, all or none. Before them it applies the loose ones, which
// must each be harmless alone. The view shows the keyspace as it stands. After an error, nothing
// may write to the keyspace or take a new view of it until rollBack has succeeded.
func (s *storage) writeAtomically(ctx context.Context, space keyspace, before view, loose, entries []entry) error {
	all := slices.Concat(loose, entries)
	if n, err := s.transact(all, len(all)); n > 0 || err != nil {
		return err
	}
	if len(loose) > 0 {
		if err := s.write(ctx, loose...); err != nil {
			return err
		}
		return s.writeAtomically(ctx, space, before, nil, entries)
	}
	log, err := s.undoLog(ctx, space, before, entries)
	if err != nil {
		return err
	}
	// A log that step 4 failed to delete must not become part of this one.
	if err := s.clear(ctx, space.key(undoKind), nil); err != nil {
		return err
	}
	mark := space.key(undoMarkKind)
	if err := s.write(ctx, slices.Concat(log, []entry{put(mark, binary.AppendUvarint(nil, uint64(len(log))))}, entries, []entry{remove(mark)})...); err != nil {
		return err
	}
	_ = s.clear(context.WithoutCancel(ctx), space.key(undoKind), nil) // the write has happened; a log without a mark is only litter
	return nil
}

func (s *storage) undoLog(ctx context.Context, space keyspace, before view, entries []entry) ([]entry, error) {
	var log []entry
	var chunk codec.Undo
	size := 0
	flush := func() {
		log = append(log, put(space.key(undoKind, uint64(len(log))), codec.Encode(chunk)))
		chunk, size = chunk[:0], 0
	}
	for _, e := range entries {
		previous := codec.Previous{Key: e.key}
		err := before.getSealed(e.key, func(value []byte) error {
			if previous.Value = bytes.Clone(value); len(value) == 0 {
				previous.Value = []byte{0} // what is unreadable must not come back as absent
			}
			return nil
		})
		if err != nil && !errors.Is(err, errAbsent) {
			return nil, err
		}
		grown := len(previous.Key) + len(previous.Value) + 12
		if size > 0 && size+grown > s.chunkBytes {
			if flush(); ctx.Err() != nil {
				return nil, ctx.Err()
			}
		}
		chunk, size = append(chunk, previous), size+grown
	}
	flush()
	return log, nil
}

// interrupted reports whether the view shows a write that was neither committed nor rolled back.
func (v view) interrupted(space keyspace) (bool, error) {
	err := v.get(space.key(undoMarkKind), func([]byte) error { return nil })
	if errors.Is(err, errAbsent) {
		return false, nil
	}
	return err == nil, err
}

// playBack passes apply the entries that undo an interrupted write, if there is one, ending with
// the removal of its mark. It reads each payload with get.
func playBack(space keyspace, get func(key []byte, use func(payload []byte) error) error, apply func(...entry) error) error {
	mark := space.key(undoMarkKind)
	var chunks uint64
	err := get(mark, func(payload []byte) error {
		chunks, _ = binary.Uvarint(payload)
		return nil
	})
	if errors.Is(err, errAbsent) {
		return nil
	}
	for i := uint64(0); i < chunks && err == nil; i++ {
		var chunk codec.Undo
		err = get(space.key(undoKind, i), func(payload []byte) (err error) {
			chunk, err = codec.Decode[codec.Undo](payload)
			return err
		})
		if err == nil {
			entries := make([]entry, len(chunk))
			for i, previous := range chunk {
				entries[i] = entry{previous.Key, previous.Value}
			}
			err = apply(entries...)
		}
	}
	if errors.Is(err, errAbsent) {
		return corruptf("part of the undo log is missing")
	} else if err != nil {
		return err
	}
	return apply(remove(mark))
}

// rollBack undoes an interrupted write, if there is one. It can be interrupted itself.
func (s *storage) rollBack(ctx context.Context, space keyspace) error {
	s = new(*s)
	s.reserve = roomToOpen // the write may have failed for want of the usual room
	err := s.read(func(v view) error {
		return playBack(space, v.get, func(entries ...entry) error { return s.write(ctx, entries...) })
	})
	if err != nil {
		return err
	}
	return s.clear(ctx, space.key(undoKind), nil)
}
