package plugin

// Limits on one record. A write past any of them fails with [ErrBadRecord], or with
// [ErrBadVector] for the dimension.
const (
	MaxDimension     = 65_536
	MaxIDBytes       = 4_096
	MaxRecordBytes   = 16 << 20 // ID, vector, text and metadata together, as stored
	MaxMetadataDepth = 32       // lists and maps inside one another, the outermost map included
)

// A Record is a vector and what is kept with it. Its strings must be valid UTF-8.
type Record struct {
	// ID names the record within its collection. Writing a record without one gives it a UUID.
	ID string
	// Vector comes back bit for bit. Its numbers must be finite.
	Vector []float32
	Text   string
	// Metadata comes back with the same values, in the types that [NormalizeMetadata] lists.
	Metadata map[string]any
}

// A Metric is a way to measure distance. Smaller is nearer under all of them.
type Metric string

// The metrics that a collection can have.
const (
	L2     Metric = "l2"     // Euclidean distance, not squared
	Cosine Metric = "cosine" // 1 − cos, from 0 to 2; a zero vector is refused
	Dot    Metric = "dot"    // the inner product, negated
)
