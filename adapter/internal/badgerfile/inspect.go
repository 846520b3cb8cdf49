// Package badgerfile reads a closed Badger database's files without Badger.
//
// Badger takes any damage for the trace of a crash: it cuts a log at a flipped bit, deletes the
// tables that a shortened MANIFEST no longer lists, and panics on a shortened table. So files are
// inspected here before it sees them, and salvaged here when it must not.
//
// The database must have no compression or encryption, and its commits must have consecutive
// versions and each leave a key behind.
package badgerfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// An Inspection is what was found in a database's directory.
type Inspection struct {
	// Damage names each file that is damaged or missing. Values in the value log are not read.
	Damage []string

	dir     string
	version uint64          // of the last commit found
	tables  []string        // those in force
	strays  []string        // tables and logs that a crash left, which hold nothing that is needed
	logs    map[string]int  // write-ahead logs, and where their commits end
	values  map[uint32]bool // the numbers of the value logs
	gaps    bool            // some commit may be missing from the tables and write-ahead logs
}

// Inspect checks that dir holds every commit up to the acknowledged version, and changes nothing.
func Inspect(dir string, acknowledged uint64) (*Inspection, error) {
	in := &Inspection{dir: dir, logs: map[string]int{}, values: map[uint32]bool{}}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var tables []string
	var versions []uint64
	for _, file := range files {
		var logged []uint64
		switch name := file.Name(); {
		case name == badger.KeyRegistryFileName:
			err = in.inspectRegistry()
		case strings.HasSuffix(name, ".sst") && number(name) > 0:
			tables = append(tables, name)
		case strings.HasSuffix(name, ".mem") && number(name) > 0:
			logged, err = in.inspectLog(name)
		case strings.HasSuffix(name, ".vlog") && number(name) > 0:
			err = in.inspectValueLog(name)
		}
		if versions = append(versions, logged...); err != nil {
			return nil, err
		}
	}
	if err := in.inspectTables(tables, acknowledged > 0); err != nil {
		return nil, err
	}
	slices.Sort(versions)
	for _, version := range versions {
		if acknowledged = max(acknowledged, version); version == in.version+1 {
			in.version++
		}
	}
	if in.version < acknowledged && !in.gaps {
		suspects := append(slices.Sorted(maps.Keys(in.logs)), badger.ManifestFilename)
		in.lose("commits %d to %d are not all there: a write-ahead log is missing, or %s is damaged or cut short",
			in.version+1, acknowledged, strings.Join(suspects, " or "))
	}
	if in.version = max(in.version, acknowledged); in.gaps {
		in.tables = tables // the list itself may be what is wrong
	}
	return in, nil
}

// number returns the number that a file is named by, or 0.
func number(name string) uint32 {
	n, _ := strconv.ParseUint(strings.TrimSuffix(name, filepath.Ext(name)), 10, 32)
	return uint32(n)
}

func (in *Inspection) path(name string) string { return filepath.Join(in.dir, name) }

// lose notes damage that may have taken commits with it.
func (in *Inspection) lose(format string, args ...any) {
	in.Damage, in.gaps = append(in.Damage, fmt.Sprintf(format, args...)), true
}

func (in *Inspection) inspectRegistry() error {
	const ivBytes, text = 16, "Hello Badger"
	data, err := os.ReadFile(in.path(badger.KeyRegistryFileName))
	if err == nil && (len(data) != ivBytes+len(text) || !bytes.HasSuffix(data, []byte(text))) {
		in.Damage = append(in.Damage, badger.KeyRegistryFileName+" is damaged")
	}
	return err
}

func (in *Inspection) inspectHeader(name string, log []byte) {
	if !headerIntact(log) {
		in.Damage = append(in.Damage, "the header of "+name+" is damaged")
	}
}

func (in *Inspection) inspectLog(name string) (versions []uint64, err error) {
	log, err := os.ReadFile(in.path(name)) // to map its holes would take space on a tmpfs
	if err != nil {
		return nil, err
	}
	if versions, in.logs[name] = commits(log); len(versions) == 0 {
		in.strays = append(in.strays, name)
	}
	in.inspectHeader(name, log)
	return versions, nil
}

func (in *Inspection) inspectValueLog(name string) error {
	f, err := os.Open(in.path(name))
	if err != nil {
		return err
	}
	defer f.Close()
	header, err := io.ReadAll(io.LimitReader(f, logHeaderBytes))
	if in.values[number(name)] = true; len(header) == 0 {
		in.strays = append(in.strays, name)
	}
	in.inspectHeader(name, header)
	return err
}

func (in *Inspection) inspectTables(present []string, used bool) error {
	listed := map[string]bool{}
	switch f, err := os.Open(in.path(badger.ManifestFilename)); {
	case errors.Is(err, fs.ErrNotExist):
		if used || len(present) > 0 {
			in.lose("%s is missing", badger.ManifestFilename)
		}
	case err != nil:
		return err
	default:
		defer f.Close()
		manifest, _, err := badger.ReplayManifestFile(f, 0, badger.Options{})
		if err != nil {
			in.lose("%s is damaged", badger.ManifestFilename)
		}
		for id := range manifest.Tables {
			listed[table.IDToFilename(id)] = true
		}
	}
	for _, name := range present {
		if !listed[name] {
			in.strays = append(in.strays, name)
			continue
		}
		delete(listed, name)
		data, unmap, err := mapFile(in.path(name))
		if err != nil {
			return err
		}
		_, version := tableBlocks(data)
		if unmap(); version == 0 {
			in.lose("%s is damaged or cut short", name)
		}
		in.tables, in.version = append(in.tables, name), max(in.version, version)
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		in.lose("%s is missing", name)
	}
	return nil
}

// mapFile maps a file for reading.
func mapFile(path string) (data []byte, unmap func(), err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return nil, func() {}, err
	}
	data, err = z.Mmap(f, false, info.Size())
	return data, func() { _ = z.Munmap(data) }, err // it fails only for what is not mapped
}
