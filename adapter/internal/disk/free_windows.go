package disk

import (
	"math"

	"golang.org/x/sys/windows"
)

// Free returns the bytes that can still be written under dir, or the greatest int64 if the
// filesystem does not say.
func Free(dir string) int64 {
	var free uint64
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil || windows.GetDiskFreeSpaceEx(path, &free, nil, nil) != nil {
		return math.MaxInt64
	}
	return int64(min(free, math.MaxInt64))
}
