package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/bisectdb/bisectdb/integration_test/benchkit"
	"github.com/bisectdb/bisectdb/integration_test/oracle"
	"github.com/bisectdb/bisectdb/plugin"
)

// verify checks each answer against the base file, whose rows have their numbers as IDs.
func (b *bench) verify() error {
	if !*verify {
		return nil
	}
	base, err := benchkit.ReadVectors(*basePath)
	if err != nil {
		return err
	}
	if len(base) != b.report.Records {
		return fmt.Errorf("the store has %d records and the base file %d", b.report.Records, len(base))
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.NumCPU()))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	const queriesPerPass = 25
	for first := 0; first < len(b.queries); first += queriesPerPass {
		group.Go(func() error {
			end := min(first+queriesPerPass, len(b.queries))
			for i, contenders := range b.contenders(base, b.queries[first:end], b.answers[first:end]) {
				if err := oracle.Check(b.metric, contenders, b.queries[first+i], b.answers[first+i]); err != nil {
					return fmt.Errorf("query %d is not exact: %w", first+i, err)
				}
			}
			return nil
		})
	}
	b.report.Exact = len(b.queries)
	return group.Wait()
}

// contenders scans the base for the vectors that are not clearly farther than each answer's last.
func (b *bench) contenders(base [][]float32, queries []plugin.Query, answers [][]plugin.Match) []map[string][]float32 {
	found, edges := make([]map[string][]float32, len(queries)), slices.Repeat([]float64{math.Inf(1)}, len(queries))
	for i, answer := range answers {
		found[i] = map[string][]float32{}
		if len(answer) == queries[i].K {
			last := answer[len(answer)-1].Distance
			edges[i] = last + 1e-9*(1+math.Abs(last))
		}
	}
	for row, v := range base {
		for i, q := range queries {
			if b.within(q.Vector, v, edges[i]) {
				found[i][strconv.Itoa(row)] = v
			}
		}
	}
	return found
}

func (b *bench) within(q, v []float32, edge float64) bool {
	if b.metric != plugin.L2 {
		return oracle.Distance(b.metric, q, v) <= edge
	}
	var sum float64
	for start := 0; start < len(q) && sum <= edge*edge; start += 32 {
		end := min(start+32, len(q))
		d := oracle.Distance(plugin.L2, q[start:end], v[start:end])
		sum += d * d
	}
	return sum <= edge*edge
}
