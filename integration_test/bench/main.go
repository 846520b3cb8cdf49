// Command bench times a store on any pair of vector files, and checks every answer against a
// float64 scan. It prints one JSON object. docs/benchmarks.md describes the method.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/bisectdb/bisectdb/integration_test/benchkit"
	"github.com/bisectdb/bisectdb/plugin"
)

var (
	basePath  = flag.String("base", "", "the vectors to store, as .npy")
	queryPath = flag.String("query", "", "the vectors to search for, as .npy")
	storeDir  = flag.String("store", "", "a store that the base was imported into; if it is missing it is made, and by default a temporary one is")
	metric    = flag.String("metric", "l2", "the metric of a store that is made")
	rows      = flag.Bool("rows", false, "build the distance rows of a store that is made")
	grow      = flag.Bool("grow", false, "make the store with one Upsert a record, and not with Load")
	k         = flag.Int("k", 10, "neighbours a query")
	cores     = flag.Int("cores", 1, "cores to use")
	verify    = flag.Bool("verify", true, "check every answer against a float64 scan")
	writes    = flag.Bool("writes", false, "also time Upserts of the queries, which are then deleted")
	profile   = flag.String("profile", "", "write CPU profiles of the timed steps to files with this prefix")
)

// A report has the times in microseconds a query or record, unless the name says otherwise.
type report struct {
	Records   int `json:"records"`
	Dimension int `json:"dimension"`

	LoadSeconds float64 `json:"load_s,omitzero"`
	RowsSeconds float64 `json:"rows_s,omitzero"`
	DiskMiB     float64 `json:"disk_mib"`

	FirstAnswerSeconds float64 `json:"first_answer_s"`
	HeapMiB            float64 `json:"heap_mib"`
	Search             float64 `json:"search_us"`
	Batch              float64 `json:"batch_us"`
	Concurrent         float64 `json:"concurrent_us,omitzero"`

	Scanned  float64 `json:"scanned"` // short codes a query
	Refined  float64 `json:"refined"` // whole codes
	Measured float64 `json:"measured"`
	Exact    int     `json:"verified_exact,omitzero"` // queries

	Upsert      float64 `json:"upsert_median_us,omitzero"`
	Commit      float64 `json:"commit_median_us,omitzero"`
	BatchUpsert float64 `json:"batch_upsert_us,omitzero"`
}

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if *basePath == "" || *queryPath == "" {
		return errors.New("give -base and -query; -help lists the other flags")
	}
	runtime.GOMAXPROCS(*cores)
	if *storeDir == "" {
		dir, err := os.MkdirTemp("", "bisectdb-bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		*storeDir = dir
	}
	vectors, err := benchkit.ReadVectors(*queryPath)
	if err != nil {
		return err
	}
	b := &bench{ctx: ctx}
	for _, v := range vectors {
		b.queries = append(b.queries, plugin.Query{Vector: v, K: *k})
	}
	for _, step := range []func() error{b.load, b.search, b.searchBatch, b.searchConcurrently, b.verify, b.write} {
		if err := step(); err != nil {
			return err
		}
	}
	return json.NewEncoder(os.Stdout).Encode(b.report)
}

// timed returns the seconds that work takes, and profiles it if that was asked for.
func timed(name string, work func() error) (float64, error) {
	if *profile != "" {
		out, err := os.Create(*profile + "." + name + ".prof")
		if err != nil {
			return 0, err
		}
		defer out.Close()
		if err := pprof.StartCPUProfile(out); err != nil {
			return 0, err
		}
		defer pprof.StopCPUProfile()
	}
	start := time.Now()
	err := work()
	return time.Since(start).Seconds(), err
}
