//go:build linux || darwin || freebsd

package disk

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"
)

// Free returns the bytes that can still be written under dir, or the greatest int64 if the
// filesystem does not say.
func Free(dir string) int64 {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil || stat.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(min(float64(stat.Bavail)*float64(stat.Bsize), 1<<62))
}

// Allocated returns the bytes that a file takes, not counting its holes.
func Allocated(file fs.FileInfo) int64 {
	return min(file.Size(), 512*file.Sys().(*syscall.Stat_t).Blocks)
}

// SyncDir makes a directory's entries durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
