package flatfile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

// pandasScript prints the least seconds, of three tries, that pandas takes to get a float array.
const pandasScript = `
import json, sys, timeit, numpy as np, pandas as pd
path = sys.argv[1]
def read():
    if path.endswith(".jsonl"):
        return np.array(pd.read_json(path, lines=True)["vector"].tolist(), dtype="float32")
    if path.endswith("cell.csv"):
        return np.array([json.loads(v) for v in pd.read_csv(path)["vector"]], dtype="float32")
    return pd.read_csv(path, header=None, dtype="float32").to_numpy()
print(min(timeit.repeat(read, number=1, repeat=3)))
`

// BenchmarkRead opens and reads whole files. With BISECTDB_PYTHON naming a Python that has
// pandas, it also reports how many times longer pandas takes over each text file.
func BenchmarkRead(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	sets := []struct {
		name      string
		rows, dim int
		number    func() float32
	}{
		{"floats", 8_000, 384, func() float32 { return float32(random.NormFloat64() / 20) }},
		{"integers", 60_000, 128, func() float32 { return float32(int(random.ExpFloat64() * 30)) }},
	}
	for _, set := range sets {
		records := make([]plugin.Record, set.rows)
		for i := range records {
			records[i].ID = strconv.Itoa(i)
			for range set.dim {
				records[i].Vector = append(records[i].Vector, set.number())
			}
		}
		for _, name := range []string{"columns.csv", "cell.csv", "lines.jsonl", "f.npy", "f.parquet"} {
			b.Run(set.name+"/"+name, func(b *testing.B) { benchmarkRead(b, saveForBenchmark(b, name, records), len(records)) })
		}
	}
}

// saveForBenchmark writes text as other programs do, with no ".0" to make whole numbers longer.
func saveForBenchmark(b *testing.B, name string, records []plugin.Record) string {
	var text bytes.Buffer
	if name == "cell.csv" {
		text.WriteString("id,vector\n")
	}
	for _, record := range records {
		numbers := strings.ReplaceAll(strings.Trim(fmt.Sprint(record.Vector), "[]"), " ", ",")
		switch name {
		case "columns.csv":
			fmt.Fprintf(&text, "%s\n", numbers)
		case "cell.csv":
			fmt.Fprintf(&text, "%s,\"[%s]\"\n", record.ID, numbers)
		case "lines.jsonl":
			fmt.Fprintf(&text, "{\"id\":%q,\"vector\":[%s]}\n", record.ID, numbers)
		default:
			path := filepath.Join(b.TempDir(), name)
			must(WriteFile(path, "", each(records)))
			return path
		}
	}
	return save(b, name, text.String())
}

func benchmarkRead(b *testing.B, path string, rows int) {
	b.SetBytes(must(os.Stat(path)).Size())
	for b.Loop() {
		r, n := must(Open(path, Options{})), 0
		for _, err := range r.Records() {
			n += must(1, err)
		}
		if must(0, r.Close()); n != rows {
			b.Fatalf("read %d of %d rows", n, rows)
		}
	}
	if python, ext := os.Getenv("BISECTDB_PYTHON"), extension(path); python != "" && (ext == "csv" || ext == "jsonl") {
		out := must(exec.Command(python, "-c", pandasScript, path).Output())
		seconds := must(strconv.ParseFloat(strings.TrimSpace(string(out)), 64))
		b.ReportMetric(seconds/(b.Elapsed().Seconds()/float64(b.N)), "x-pandas")
	}
}
