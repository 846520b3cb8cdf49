// Command peers times bisectdb beside FAISS, hnswlib and chromem-go, prints the tables of
// docs/benchmarks.md and draws its chart. It is a module of its own so that users depend on none
// of that. Run it from this folder.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

var (
	dataDir = flag.String("data", "", "a folder with NAME.base.npy and NAME.query.npy for each set named after the flags")
	workDir = flag.String("work", "", "a folder for hnswlib's indexes and each set's result; a set that has a result there is not run again")
	python  = flag.String("python", "python3", "a Python that has numpy, faiss and hnswlib")
	chart   = flag.String("chart", "", "where to draw the chart, as .png or .svg")
)

// A result is one set's times, in microseconds a query unless the name says otherwise.
type result struct {
	Set       string  `json:"set"`
	Records   int     `json:"records"`
	Dimension int     `json:"dimension"`
	Search    float64 `json:"search_us"`
	Batch     float64 `json:"batch_us"`
	AVX2      float64 `json:"avx2_us"`

	Load        float64 `json:"load_s"`
	FirstAnswer float64 `json:"first_answer_s"`
	HeapMiB     float64 `json:"heap_mib"`
	DiskMiB     float64 `json:"disk_mib"`

	Flat       float64 `json:"flat_us"`
	FlatBatch  float64 `json:"flat_batch_us"`
	HNSW       float64 `json:"hnsw_us"`
	HNSWRecall float64 `json:"hnsw_recall"`
	Chromem    float64 `json:"chromem_us"`
}

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "peers:", err)
		os.Exit(1)
	}
}

func run(sets []string) error {
	if *dataDir == "" || *workDir == "" || len(sets) == 0 {
		return errors.New("give -data, -work and the names of some sets; -help explains them")
	}
	var err error
	if *workDir, err = filepath.Abs(*workDir); err != nil {
		return err
	}
	if err := os.MkdirAll(*workDir, 0o755); err != nil {
		return err
	}
	if out, err := exec.Command("go", "build", "-C", "../bench", "-o", benchPath()).CombinedOutput(); err != nil {
		return fmt.Errorf("building the benchmark: %w: %s", err, out)
	}
	results := make([]result, len(sets))
	for i, set := range sets {
		if err := results[i].get(set); err != nil {
			return fmt.Errorf("%s: %w", set, err)
		}
	}
	printTables(results)
	if *chart == "" {
		return nil
	}
	return drawChart(results, *chart)
}

func benchPath() string { return filepath.Join(*workDir, "bench.exe") }

// get reads a set's result, or measures and keeps it.
func (r *result) get(set string) error {
	path := filepath.Join(*workDir, set+".json")
	saved, err := os.ReadFile(path)
	if err == nil {
		return json.Unmarshal(saved, r)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := r.measure(set); err != nil {
		return err
	}
	if saved, err = json.Marshal(r); err != nil {
		return err
	}
	return os.WriteFile(path, saved, 0o644)
}

func (r *result) measure(set string) error {
	base, query := filepath.Join(*dataDir, set+".base.npy"), filepath.Join(*dataDir, set+".query.npy")
	store, err := os.MkdirTemp(*workDir, "store")
	if err != nil {
		return err
	}
	defer os.RemoveAll(store)
	bench := func(flags ...string) *exec.Cmd {
		common := []string{"-base", base, "-query", query, "-store", store}
		return exec.Command(benchPath(), append(common, flags...)...)
	}

	r.Set = set
	if err := decodeOutput(bench(), r); err != nil {
		return err
	}
	if err := decodeOutput(exec.Command(*python, "peers.py", base, query, "--hnsw", filepath.Join(*workDir, set+".hnsw")), r); err != nil {
		return err
	}
	var narrow result
	withoutAVX512 := bench("-verify=false")
	withoutAVX512.Env = append(os.Environ(), "GODEBUG=cpu.avx512f=off")
	if err := decodeOutput(withoutAVX512, &narrow); err != nil {
		return err
	}
	r.AVX2 = narrow.Search
	r.Chromem, err = timeChromem(base, query)
	return err
}

// decodeOutput runs a command that prints a JSON object, and sets the fields that it names.
func decodeOutput(command *exec.Cmd, into *result) error {
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	return json.Unmarshal(out, into)
}
