package bisect

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/bisectdb/bisectdb/plugin"
)

func TestAxesAreOrthonormalWhateverTheRankOfTheRows(t *testing.T) {
	const dimension, count = 90, 75
	for _, rank := range []int{0, 5, 40, count} {
		tr := trainer{model: newModel(plugin.L2, dimension), rng: rand.New(rand.NewPCG(*seed, uint64(rank)))}
		rows := make([]float32, count*tr.stride)
		for i := 0; i < count && rank > 0; i++ {
			for j := range dimension {
				rows[i*tr.stride+j] = 1000 + float32(tr.rng.NormFloat64()) // nearly parallel, which is the hard case
				if i >= rank {
					rows[i*tr.stride+j] = rows[i%rank*tr.stride+j]
				}
			}
		}
		axes, err := tr.orthonormal(t.Context(), rows, tr.stride, 2)
		if err != nil {
			t.Fatal(err)
		}
		for a := range count {
			for b := range a + 1 {
				var off float64
				if a == b {
					off = -1
				}
				for j := range dimension {
					off += float64(axes[a*tr.stride+j]) * float64(axes[b*tr.stride+j])
				}
				if !(math.Abs(off) <= 0x1p-23) { // all that rounding to float32 allows
					t.Fatalf("rank %d: the product of axes %d and %d is off by %g", rank, a, b, off)
				}
			}
		}
	}
}
