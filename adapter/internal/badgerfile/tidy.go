package badgerfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// DiscardFile holds the statistics for Badger's garbage collector. Badger does not check it, and
// makes it afresh if it is missing.
const DiscardFile = "DISCARD"

// Tidy clears away what a crash left in an undamaged database, after which Badger can open it even
// for reading. It needs no free space, and touches nothing if there was no crash.
func (in *Inspection) Tidy() error {
	for name, end := range in.logs {
		info, err := os.Stat(in.path(name))
		if err == nil && info.Size() > int64(end) {
			err = os.Truncate(in.path(name), int64(end))
		}
		if err != nil {
			return err
		}
	}
	for _, name := range in.strays {
		if err := os.Remove(in.path(name)); err != nil {
			return err
		}
	}
	return nil
}

func valueLogName(number uint32) string { return fmt.Sprintf("%06d.vlog", number) }

// PrepareToWrite follows Tidy. Badger would cut the newest value log at its first damaged entry and
// so destroy all that follow, so this gives it an empty one to cut. Badger makes each value log
// with the size mapped, which one keeps if it was in use at a crash.
func (in *Inspection) PrepareToWrite(mapped int64) error {
	var newest uint32
	for number := range in.values {
		newest = max(newest, number)
		if err := trim(in.path(valueLogName(number)), mapped); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.Remove(in.path(DiscardFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if newest == 0 && in.version == 0 {
		return nil
	}
	return os.WriteFile(in.path(valueLogName(newest+1)), make([]byte, logHeaderBytes), 0o600)
}

// trim cuts the unused end off a log that has the size mapped.
func trim(path string, mapped int64) error {
	if info, err := os.Stat(path); err != nil || info.Size() != mapped {
		return err
	}
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	const slack = 64 // the last entry may end in zeros of its own
	chunk := make([]byte, 1<<20)
	for start := mapped - int64(len(chunk)); start >= 0; start -= int64(len(chunk)) {
		if _, err := f.ReadAt(chunk, start); err != nil {
			return err
		}
		if used := start + int64(usedBytes(chunk)); used > logHeaderBytes && used > start {
			return f.Truncate(used + slack)
		}
	}
	return f.Truncate(logHeaderBytes)
}
