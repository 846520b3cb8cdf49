//go:build !(linux || darwin || freebsd || windows)

package disk

import "math"

// Free returns the greatest int64, since free space is not measured on this system.
func Free(string) int64 { return math.MaxInt64 }
