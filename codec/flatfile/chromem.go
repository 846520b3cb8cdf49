package flatfile

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

// These mirror what chromem-go v0.7.0 encodes with gob, which matches fields by name.
type (
	chromemDocument struct {
		ID        string
		Metadata  map[string]string
		Embedding []float32
		Content   string
	}
	chromemCollection struct {
		Name      string
		Documents map[string]*chromemDocument // only in an export
	}
	chromemExport struct {
		Collections map[string]*chromemCollection
	}
)

// chromemHead is the file in a collection's folder that holds its name.
const chromemHead = "00000000.gob"

func openChromem(in *input, opts Options) (*source, error) {
	if err := opts.refuseColumns(Chromem); err != nil {
		return nil, err
	}
	if in.isDir {
		return openChromemDir(in, opts.Collection)
	}
	var export chromemExport
	if err := gob.NewDecoder(in.stream).Decode(&export); err != nil {
		return nil, fmt.Errorf("this is no chromem-go export, or an encrypted one, which must be exported again without a key: %w", cutShort(err))
	}
	return chooseCollection(slices.Sorted(maps.Keys(export.Collections)), opts.Collection, func(src *source, name string) error {
		readExported(src, in, export.Collections[name].Documents)
		return nil
	})
}

func readExported(src *source, in *input, documents map[string]*chromemDocument) {
	ids := slices.Sorted(maps.Keys(documents))
	src.rows = int64(len(ids))
	in.done.Store(0) // the whole file has been read, and the work is all ahead
	src.next = func(at *Position) (plugin.Record, error) {
		if at.Row == src.rows {
			return plugin.Record{}, io.EOF
		}
		at.Row++
		in.done.Store(int64(float64(in.size) * float64(at.Row) / float64(src.rows)))
		return documents[ids[at.Row-1]].record()
	}
}

// chooseCollection makes a source for the named collection or the only one. The function start
// gives it its records.
func chooseCollection(names []string, name string, start func(src *source, name string) error) (*source, error) {
	src := &source{collections: names, mapping: Mapping{
		Format: Chromem, ID: "ID", Vector: "Embedding", Text: "Content", Metadata: []string{"Metadata"},
	}}
	src.choose = func(name string) (*source, error) { return chooseCollection(names, name, start) }
	switch {
	case len(names) == 0:
		return nil, errors.New("there is no chromem-go collection here")
	case name == "" && len(names) > 1:
		src.next = func(*Position) (plugin.Record, error) {
			return plugin.Record{}, fmt.Errorf("%w: choose one of the collections %q with --from-collection", ErrAmbiguous, names)
		}
		return src, nil
	case name == "":
		name = names[0]
	case !slices.Contains(names, name):
		return nil, fmt.Errorf("there is no collection %q, only %q", name, names)
	}
	src.mapping.Layout = fmt.Sprintf("collection %q", name)
	return src, start(src, name)
}

// openChromemDir reads a database's directory, or the folder of one of its collections.
func openChromemDir(in *input, want string) (*source, error) {
	entries, err := os.ReadDir(in.name)
	if err != nil {
		return nil, err
	}
	candidates := []string{in.name}
	for _, entry := range entries {
		if entry.IsDir() {
			candidates = append(candidates, filepath.Join(in.name, entry.Name()))
		}
	}
	folders := map[string]string{}
	for _, folder := range candidates {
		for _, head := range []string{chromemHead, chromemHead + ".gz"} {
			var collection chromemCollection
			if err := readGob(filepath.Join(folder, head), &collection); err == nil {
				folders[collection.Name] = folder
			} else if !errors.Is(err, os.ErrNotExist) {
				return nil, fmt.Errorf("reading %s: %w", filepath.Join(folder, head), err)
			}
		}
	}
	if len(folders) == 0 {
		return nil, errors.New("this is a directory, and not one of chromem-go: name the files in it instead")
	}
	return chooseCollection(slices.Sorted(maps.Keys(folders)), want, func(src *source, name string) error {
		return readFolder(src, in, folders[name])
	})
}

func readFolder(src *source, in *input, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	in.size = 0
	in.done.Store(0)
	for _, entry := range entries {
		if file := entry.Name(); extension(file) == "gob" && !strings.HasPrefix(file, chromemHead) && !strings.HasPrefix(file, ".") {
			info, err := entry.Info()
			if err != nil {
				return err
			}
			src.files, in.size = append(src.files, filepath.Join(folder, file)), in.size+info.Size()
		}
	}
	src.rows = int64(len(src.files))
	var done int64
	src.next = func(at *Position) (plugin.Record, error) {
		if done == src.rows {
			return plugin.Record{}, io.EOF
		}
		at.File = src.files[done]
		done++
		in.done.Store(int64(float64(in.size) * float64(done) / float64(src.rows)))
		var document chromemDocument
		if err := readGob(at.File, &document); err != nil {
			return plugin.Record{}, badRow("", fmt.Errorf("the document cannot be read: %w", err))
		}
		return document.record()
	}
	return nil
}

func readGob[T chromemCollection | chromemDocument](path string, into *T) error {
	in, err := openInput(path)
	if err != nil {
		return err
	}
	if err = in.start(); err == nil {
		err = cutShort(gob.NewDecoder(in.stream).Decode(into))
	}
	return errors.Join(err, in.close())
}

func (d *chromemDocument) record() (plugin.Record, error) {
	record := plugin.Record{Vector: d.Embedding}
	err := errors.Join(errors.Unwrap(checkVector(d.Embedding)), put(&record, idRole, "", d.ID), put(&record, textRole, "", d.Content))
	for key, value := range d.Metadata {
		if err == nil {
			err = put(&record, metadataRole, key, value)
		}
	}
	if err != nil {
		return record, badRow("", fmt.Errorf("document %s: %w", quote(d.ID), err))
	}
	return record, nil
}
