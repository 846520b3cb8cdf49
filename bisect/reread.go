package bisect

// rereadFloats bounds the vectors that a rereader keeps. Only tests change it.
var rereadFloats = 1 << 20

// A rereader is a source that keeps the vectors it has lately read. It serves searches for rows that
// start close together, since those measure many of the same samples. It gives nothing else of a
// sample, so that they hold no payloads.
type rereader struct {
	Source
	starts  map[uint64]int // by key: where in vectors
	vectors []float32
}

func (r *rereader) reset(source Source) {
	if r.starts == nil {
		r.starts = map[uint64]int{}
	}
	clear(r.starts)
	r.Source, r.vectors = source, r.vectors[:0]
}

// Sample takes a buffer exactly as long as a vector.
func (r *rereader) Sample(key uint64, buffer []float32) (Sample, error) {
	if start, ok := r.starts[key]; ok {
		return Sample{Vector: r.vectors[start:][:len(buffer)]}, nil
	}
	sample, err := r.Source.Sample(key, buffer)
	if err != nil {
		return Sample{}, err
	}
	if len(r.vectors) >= rereadFloats {
		r.reset(r.Source)
	}
	r.starts[key], r.vectors = len(r.vectors), append(r.vectors, sample.Vector...)
	return Sample{Vector: sample.Vector}, nil
}
