// Package parallel spreads loops over all cores, for the search and the store.
package parallel

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Each runs task(0) to task(n−1) on all cores, until one fails or the context ends.
func Each(ctx context.Context, n int, task func(i int) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if n == 1 {
		return task(0)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return task(i)
		})
	}
	return group.Wait()
}

// Chunks splits the range from 0 to n among parallel tasks of at most size each.
func Chunks(ctx context.Context, n, size int, task func(start, end int) error) error {
	return Each(ctx, (n+size-1)/size, func(i int) error { return task(i*size, min(n, (i+1)*size)) })
}
