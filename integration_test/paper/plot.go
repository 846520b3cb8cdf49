package main

import (
	"bytes"
	"errors"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.Color{
	color.RGBA{0, 114, 178, 255}, color.RGBA{230, 159, 0, 255}, color.RGBA{0, 158, 115, 255},
	color.RGBA{213, 94, 0, 255}, color.RGBA{204, 121, 167, 255}, color.RGBA{86, 180, 233, 255},
}

// An axis is something that the Gaussian sets vary in.
type axis struct {
	symbol, label string
	values        []int
	of            func(result) int
}

func (p plan) drawShares(results []result) error {
	size := axis{"n", "samples stored, n", p.sizes, func(r result) int { return r.n }}
	dimension := axis{"d", "dimension, d", p.dimensions, func(r result) int { return r.dimension }}
	return errors.Join(p.drawShare("share-by-dimension.png", results, dimension, size), p.drawShare("share-by-n.png", results, size, dimension))
}

// drawShare plots the share measured along one axis, with a colour for each value of the other.
func (p plan) drawShare(name string, results []result, along, by axis) error {
	chart := plot.New()
	chart.Title.Text, chart.X.Label.Text, chart.Y.Label.Text = "Nearest neighbour in Gaussian data", along.label, "share of samples measured"
	var ticks plot.ConstantTicks
	for _, x := range along.values {
		ticks = append(ticks, plot.Tick{Value: float64(x), Label: strconv.Itoa(x)})
	}
	chart.X.Tick.Marker, chart.Y.Scale = ticks, plot.LogScale{}
	legend := plot.NewLegend()
	legend.Left, legend.Top, legend.Padding, legend.YOffs = true, true, 4, -20
	chart.Add(plotter.NewGrid())
	dashes := map[int][]vg.Length{withRadii: {4, 3}}
	for i, value := range by.values {
		for _, m := range []int{withRadii, lowestFirst} {
			var xys plotter.XYs
			for _, r := range results {
				if by.of(r) == value {
					xys = append(xys, plotter.XY{X: float64(along.of(r)), Y: r.outcomes[m].share})
				}
			}
			line, points, err := plotter.NewLinePoints(xys)
			if err != nil {
				return err
			}
			line.Color, line.Width, line.Dashes = palette[i%len(palette)], 1.5, dashes[m]
			points.Color, points.Shape, points.Radius = line.Color, draw.CircleGlyph{}, 2
			if chart.Add(line, points); m == lowestFirst {
				legend.Add(fmt.Sprintf("%s = %d", by.symbol, value), line)
			}
		}
	}
	legend.Add("the paper's procedure", &plotter.Line{LineStyle: draw.LineStyle{Color: color.Black, Width: 1.5, Dashes: dashes[withRadii]}})
	legend.Add("lowest bound first", &plotter.Line{LineStyle: draw.LineStyle{Color: color.Black, Width: 1.5}})
	var decades plot.ConstantTicks
	for power := 0; math.Pow10(power+1) > chart.Y.Min; power-- {
		decades = append(decades, plot.Tick{Value: math.Pow10(power), Label: strconv.FormatFloat(math.Pow10(power), 'f', -1, 64)})
	}
	chart.X.Min, chart.Y.Min, chart.Y.Max, chart.Y.Tick.Marker = 0, decades[len(decades)-1].Value, 1.2, decades

	const width, height, margin, legendWidth = 8 * vg.Inch, 4.5 * vg.Inch, 8, 2 * vg.Inch
	image := vgimg.New(width, height)
	chart.Draw(draw.Crop(draw.New(image), margin, -legendWidth, margin, -margin))
	legend.Draw(draw.Crop(draw.New(image), width-legendWidth+margin, 0, margin, -margin))
	var file bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: image}).WriteTo(&file); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.pictures, name), file.Bytes(), 0o644)
}
