package plugin

// A Preview shows the vectors of a stream of records before they arrive. It is only a hint: one
// that is wrong, or fails, changes no answer. The zero Preview shows nothing.
type Preview struct {
	// Records is how many the stream holds.
	Records int
	// Vector returns the vector of record i, counted from 0. Several goroutines call it at once, and
	// only while the stream is being loaded, so it must not share a buffer between calls, use the
	// collection, or wait for the stream.
	Vector func(i int) ([]float32, error)
}
