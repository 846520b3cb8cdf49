package bisect

import (
	"math"
	"slices"
)

// largestEntry keeps sums of entries from overflowing. A greater distance is entered as NaN, which
// fails every comparison and so rules nothing out.
const largestEntry = 0x1p120

// entryUnderflow is more than rounding can move a float32 that is too small to be normal.
const entryUnderflow = 0x1p-146

func tableEntry(distance float64) float32 {
	if distance > largestEntry {
		return float32(math.NaN())
	}
	return float32(distance)
}

const tileSide = 512

// A grid is a square of entries, in tiles so that growing moves nothing. Both halves are kept,
// because a search reads whole rows. A copy stays valid while the original grows and fills in its
// new rows and columns.
type grid [][]*[tileSide][tileSide]float32

func (g *grid) grow(side int) {
	for n := len(*g); n*tileSide < side; n++ {
		*g = append(slices.Clone(*g), nil)
		for i, tiles := range *g {
			for tiles = slices.Clip(tiles); len(tiles) <= n; {
				tiles = append(tiles, new([tileSide][tileSide]float32))
			}
			(*g)[i] = tiles
		}
	}
}

func (g grid) at(row, column int) *float32 {
	i, j := uint(row), uint(column)
	return &g[i/tileSide][j/tileSide][i%tileSide][j%tileSide]
}

// run returns a row's entries from start up to end, or as many of them as lie in one tile.
func (g grid) run(row, start, end int) []float32 {
	run := g[row/tileSide][start/tileSide][row%tileSide][start%tileSide:]
	return run[:min(len(run), end-start)]
}

// mirror copies the part of some rows that lies before the diagonal into their columns.
func (g grid) mirror(start, end int) {
	for column := range end {
		for row := max(start, column+1); row < end; row++ {
			*g.at(column, row) = *g.at(row, column)
		}
	}
}
