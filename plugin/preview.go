package plugin

// A Preview shows the vectors of a stream of records before they arrive. It is only a hint: one
// that is wrong, or fails, changes no answer. The zero Preview shows nothing.
type Preview struct {
	// Records is how many the stream holds.
	Records int
	// Vector returns the vector of record i, counted from 0. A load asks for a sample, in ascending
	// order. It does so on a goroutine of its own while it reads the stream, so Vector must not use
	// the collection or wait for the stream.
	Vector func(i int) ([]float32, error)
}
