package main

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

func printTables(results []result) {
	fmt.Println("| Set | `Search`, µs | FAISS flat | hnswlib (recall) | chromem-go | FAISS flat, against AVX2 | `SearchBatch`, µs | FAISS batched |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range results {
		fmt.Printf("| %s | %.0f | %.1f× | %.1f× (%.3f) | %.0f× | %.1f× | %.0f | %.1f× |\n", r.Set, r.Search, r.Flat/r.Search,
			r.HNSW/r.Search, r.HNSWRecall, r.Chromem/r.Search, r.Flat/r.AVX2, r.Batch, r.FlatBatch/r.Batch)
	}
	fmt.Println("\n| Set | Vectors, MiB | Heap, MiB | Disk, MiB | Load, s | Open to first answer, s |")
	fmt.Println("|---|--:|--:|--:|--:|--:|")
	for _, r := range results {
		fmt.Printf("| %s | %.0f | %.0f | %.0f | %.1f | %.2f |\n", r.Set, float64(4*r.Records*r.Dimension)/(1<<20), r.HeapMiB, r.DiskMiB, r.Load, r.FirstAnswer)
	}
}

func drawChart(results []result, path string) error {
	const barWidth = 26
	p := plot.New()
	p.Title.Text = "Queries a second: one thread, k = 10"
	p.Legend.Top, p.Legend.Left = true, true
	p.Legend.XOffs, p.Legend.YOffs = 190, -10
	contenders := []struct {
		name  string
		shade color.Color
		time  func(result) float64
	}{
		{"bisectdb (exact)", color.RGBA{0x00, 0x72, 0xB2, 0xFF}, func(r result) float64 { return r.Search }},
		{"hnswlib (approximate, up to 0.999 recall)", color.RGBA{0xE6, 0x9F, 0x00, 0xFF}, func(r result) float64 { return r.HNSW }},
		{"FAISS flat", color.Gray{0x88}, func(r result) float64 { return r.Flat }},
	}
	for i, c := range contenders {
		var rates plotter.Values
		var tops plotter.XYLabels
		for x, r := range results {
			rate := 1e6 / c.time(r)
			rates, tops.XYs = append(rates, rate), append(tops.XYs, plotter.XY{X: float64(x), Y: rate})
			tops.Labels = append(tops.Labels, fmt.Sprintf("%.0f", rate))
		}
		bars, err := plotter.NewBarChart(rates, barWidth)
		if err != nil {
			return err
		}
		labels, err := plotter.NewLabels(tops)
		if err != nil {
			return err
		}
		bars.Color, bars.LineStyle.Width, bars.Offset = c.shade, 0, vg.Length(i-1)*barWidth
		labels.Offset = vg.Point{X: bars.Offset, Y: 3}
		for j := range labels.TextStyle {
			labels.TextStyle[j].XAlign = text.XCenter
		}
		p.Add(bars, labels)
		p.Legend.Add(c.name, bars)
	}
	var names []string
	for _, r := range results {
		names = append(names, fmt.Sprintf("%s\n%d × %d", r.Set, r.Records, r.Dimension))
	}
	p.NominalX(names...)
	p.X.Min, p.X.Max, p.Y.Max = -0.4, float64(len(results))-0.6, p.Y.Max*1.08
	p.HideY()
	return p.Save(640, 300, path)
}
