package plugin

// A Preview shows the vectors of a stream of records before they arrive. It is only a hint: one
// that is wrong, or fails, changes no answer. The zero Preview shows nothing.
type Preview struct {
	// Records is how many the stream holds.
	Records int
	// Vector returns that of the i-th record, from 0. It is called from several goroutines at once.
	Vector func(i int) ([]float32, error)
}
