package adapter

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/bisectdb/bisectdb/adapter/internal/disk"
	"github.com/bisectdb/bisectdb/plugin"
)

// Badger writes through memory maps, where a full disk kills the process instead of giving an
// error. So each write must leave room for whatever Badger may then do by itself.

// A reserve is the space to keep free. Each is larger than the one before, so that a store that
// refuses writes can still roll one back, be closed and be opened again.
type reserve int

const (
	roomToClose reserve = iota
	roomToOpen          // and to roll back
	roomToWrite
)

// mostMergedBytes is a generous bound on the tables that Badger merges at once.
const mostMergedBytes = 1 << 30

// checkFree reports whether that many bytes can be written to the database in dir.
func checkFree(dir string, bytes int64, r reserve) error {
	free := disk.Free(dir)
	if free > bytes+4*mostMergedBytes {
		return nil
	}
	used := measure(dir)
	need := bytes + 2*used.logs + 256<<10 // the logs turn into tables
	if r >= roomToOpen {
		need += 1<<20 + min(used.tables+used.logs, mostMergedBytes)
	}
	if r >= roomToWrite {
		need += 8<<20 + 3*min(bytes, 16<<20) // what the write adds to the logs counts above, next time
	}
	if free < need {
		return fmt.Errorf("%w: this needs %.1f MiB free, and there are %.1f", plugin.ErrDiskFull, float64(need)/(1<<20), float64(free)/(1<<20))
	}
	return nil
}

// usage is the disk space that a Badger database takes.
type usage struct {
	tables, logs, values int64
	files                int
}

func measure(dir string) (used usage) {
	files, _ := os.ReadDir(dir) // what cannot be listed cannot be written either
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue // Badger has just deleted it
		}
		used.files++
		switch size := disk.Allocated(info); filepath.Ext(file.Name()) {
		case ".sst":
			used.tables += size
		case ".mem":
			used.logs += size
		case ".vlog":
			if size != mappedValueLogBytes { // on a filesystem without holes, how full that one is cannot be seen
				used.values += size
			}
		}
	}
	return used
}
