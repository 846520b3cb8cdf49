package bisect

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for the whole 2 MiB pages within a slab to be huge ones, which spares a
// search most of its TLB misses. It is advice, so a refusal does not matter.
func preferHugePages(slab []byte) {
	const hugePage = 2 << 20
	start := int(-uintptr(unsafe.Pointer(unsafe.SliceData(slab))) % hugePage)
	if pages := (len(slab) - start) / hugePage; pages > 0 {
		aligned := slab[start:][:pages*hugePage]
		_ = unix.Madvise(aligned, unix.MADV_HUGEPAGE)
		// Memory that the heap has used before already has small pages. The slab is all zeros, so
		// nothing is lost by dropping them.
		_ = unix.Madvise(aligned, unix.MADV_DONTNEED)
	}
}
