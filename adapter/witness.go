package adapter

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/bisectdb/bisectdb/codec"
)

// witnessFile holds two little-endian uint64s, sealed: the generation in force, and a Badger
// version that it is known to have committed.
const (
	witnessFile  = "WITNESS"
	witnessBytes = 16 + codec.SealBytes
)

// A witness tells a log that has lost its tail from one that a crash cut short, which look the same
// to Badger. It is overwritten in place after each commit is on disk, and so is never ahead. It
// need not be synced with the commit, which makes it cost one small write.
type witness struct {
	file                *os.File // nil in a read-only store
	generation, version uint64
	unsynced            atomic.Bool
}

func (w *witness) open(dir string, readOnly bool) error {
	path := filepath.Join(dir, witnessFile)
	sealed, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	payload, err := codec.Unseal([]byte(witnessFile), sealed)
	if err != nil || len(sealed) != witnessBytes {
		return corruptf("the file %s is damaged or missing", witnessFile)
	}
	w.generation, w.version = binary.LittleEndian.Uint64(payload), binary.LittleEndian.Uint64(payload[8:])
	if !readOnly {
		w.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	}
	return err
}

func (w *witness) create(dir string, generation, version uint64) (err error) {
	if w.file, err = os.OpenFile(filepath.Join(dir, witnessFile), os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return err
	}
	return errors.Join(w.file.Truncate(witnessBytes), w.moveTo(generation, version))
}

// moveTo puts another generation in force, durably.
func (w *witness) moveTo(generation, version uint64) error {
	w.generation = generation
	return errors.Join(w.note(version), w.file.Sync())
}

func (w *witness) note(version uint64) error {
	w.version = version
	payload := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, w.generation), version)
	_, err := w.file.WriteAt(codec.Seal([]byte(witnessFile), payload), 0)
	w.unsynced.Store(true)
	return err
}

// sync may run concurrently with note.
func (w *witness) sync() error {
	if !w.unsynced.Swap(false) {
		return nil
	}
	return w.file.Sync()
}

func (w *witness) close() error {
	if w.file == nil {
		return nil
	}
	return errors.Join(w.sync(), w.file.Close())
}
