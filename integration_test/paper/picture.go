package main

import (
	"image/color"
	"math"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// drawBisector shows one bisector ruling out samples that the ball test leaves.
func (p plan) drawBisector() error {
	const left, right, top = -4.5, 5.5, 2.9
	q, x, y := plotter.XY{X: -1, Y: 0.6}, plotter.XY{X: 0, Y: 0}, plotter.XY{X: 1.6, Y: 0} // the bisector is upright
	r, plane := math.Hypot(q.X-x.X, q.Y-x.Y), (x.X+y.X)/2

	chart := plot.New()
	chart.HideAxes()
	chart.Add(&plotter.Polygon{
		XYs:   []plotter.XYs{{{X: plane, Y: -top}, {X: right, Y: -top}, {X: right, Y: top}, {X: plane, Y: top}}},
		Color: color.RGBA{252, 232, 214, 255},
	})
	line := func(points plotter.XYs, c color.Color, dashes ...vg.Length) {
		chart.Add(&plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: c, Width: 1.5, Dashes: dashes}})
	}
	line(plotter.XYs{{X: plane, Y: -top}, {X: plane, Y: top}}, palette[3])
	line(circle(q, r), palette[0])
	line(circle(x, 2*r), color.Gray{90}, 4, 3)
	line(plotter.XYs{q, x}, palette[0], 1, 2)
	line(plotter.XYs{q, {X: plane, Y: q.Y}}, palette[3], 1, 2)
	line(plotter.XYs{x, y}, color.Gray{90}, 1, 2)
	dots := func(shape draw.GlyphDrawer, c color.Color, points ...plotter.XY) {
		chart.Add(&plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: c, Radius: 3.5, Shape: shape}})
	}
	dots(draw.CircleGlyph{}, palette[0], q)
	dots(draw.CircleGlyph{}, color.Black, x, y)
	dots(draw.RingGlyph{}, color.Black, plotter.XY{X: -1.5, Y: 1.2}, plotter.XY{X: -0.7, Y: -1.5})
	dots(draw.CrossGlyph{}, palette[3], plotter.XY{X: 1.2, Y: 1.5}, plotter.XY{X: 1.9, Y: 0.8}, plotter.XY{X: 1.5, Y: -1.2})
	dots(draw.CrossGlyph{}, color.Gray{90}, plotter.XY{X: -3.4, Y: -0.4}, plotter.XY{X: -2.6, Y: 2.2}, plotter.XY{X: 3.9, Y: -1.6})

	var notes plotter.XYLabels
	note := func(x, y float64, text string) {
		notes.XYs, notes.Labels = append(notes.XYs, plotter.XY{X: x, Y: y}), append(notes.Labels, text)
	}
	note(q.X-0.28, q.Y-0.05, "q")
	note(x.X, x.Y-0.3, "x")
	note(y.X, y.Y-0.3, "y")
	note(-0.68, 0.1, "r")
	note(plane+0.1, 2.55, "bisector of x and y")
	note(2.5, 0.7, "Nearer to y than to x:\nruled out by the bisector,\nwhich is more than r from q")
	note(-4.4, -2.5, "Over 2r from x:\nruled out by the ball test")
	note(-0.58, -1.57, "open")
	note(-1.38, 1.13, "open")
	labels, err := plotter.NewLabels(notes)
	if err != nil {
		return err
	}
	for i := range labels.TextStyle {
		labels.TextStyle[i].Font.Size = 13
	}
	chart.Add(labels)
	chart.X.Min, chart.X.Max, chart.Y.Min, chart.Y.Max = left, right, -top, top
	const unit = 0.75 * vg.Inch
	return chart.Save((right-left)*unit, 2*top*unit, filepath.Join(p.pictures, "bisector.png"))
}

func circle(centre plotter.XY, radius float64) (points plotter.XYs) {
	for degrees := range 361 {
		sin, cos := math.Sincos(float64(degrees) * math.Pi / 180)
		points = append(points, plotter.XY{X: centre.X + radius*cos, Y: centre.Y + radius*sin})
	}
	return points
}
