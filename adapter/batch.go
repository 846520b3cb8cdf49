package adapter

import (
	"cmp"
	"context"

	"github.com/dgraph-io/badger/v4"
	"golang.org/x/sync/errgroup"
)

// A batch commits once it has this much. Larger commits sync less often, but need more free disk.
const (
	batchEntries = 1 << 14
	batchBytes   = 8 << 20
)

// A batch takes entries that need not land together, and gathers each commit while the one before
// is written. After a failure or a crash, some leading part of them has been applied.
type batch struct {
	ctx     context.Context
	to      *storage
	entries []entry
	bytes   int
	writing errgroup.Group // at most one commit, of the entries before these
}

// inBatch applies the entries that fill adds, in order. No commit is under way when it returns.
func (s *storage) inBatch(ctx context.Context, fill func(*batch) error) (err error) {
	b := &batch{ctx: ctx, to: s}
	defer func() { err = cmp.Or(b.writing.Wait(), err) }()
	if err := fill(b); err != nil {
		return err
	}
	return b.startCommit()
}

func (b *batch) add(entries ...entry) error {
	for _, e := range entries {
		b.entries, b.bytes = append(b.entries, e), b.bytes+len(e.key)+len(e.value)
	}
	if len(b.entries) < batchEntries && b.bytes < batchBytes {
		return nil
	}
	return b.startCommit()
}

func (b *batch) startCommit() error {
	if err := b.writing.Wait(); err != nil {
		return err
	}
	full := b.entries
	b.entries, b.bytes = nil, 0
	b.writing.Go(func() error { return b.to.write(b.ctx, full...) })
	return nil
}

// clear deletes the keys that have a prefix, except those that keep accepts. It leaves a host's
// writes running, which Badger's DropPrefix does not.
func (s *storage) clear(ctx context.Context, prefix []byte, keep func(key []byte) bool) error {
	return s.inBatch(ctx, func(doomed *batch) error {
		return s.read(func(v view) error {
			return v.scan(prefix, prefix, func(item *badger.Item) error {
				if keep != nil && keep(item.Key()) {
					return nil
				}
				return doomed.add(remove(item.KeyCopy(nil)))
			})
		})
	})
}
