package plugin

// A Query asks for the records nearest to a vector. The answer is the one that a float64 scan
// of the stored vectors gives, ordered by distance and then by ID.
type Query struct {
	// Vector is the point to search around. Set either it or ID.
	Vector []float32
	// ID searches around a stored record, and leaves that record out of the answer.
	ID string
	// K is the most matches to return. With a Radius, 0 means no limit; without one it is an error.
	K int
	// Radius, if set, is the greatest distance to return, inclusive and in the metric's units.
	// Zero and negative radii are real values: write Radius: new(0.25).
	Radius *float64
	// Filter limits the search to the records that match it, before the nearest K are taken.
	Filter Filter
	// WithVectors asks for each match's vector.
	WithVectors bool
	// Stats, if set, receives an account of the search. Queries must not share one.
	Stats *Stats
}

// A Match is a record that answers a query.
type Match struct {
	ID       string
	Distance float64
	Text     string
	Metadata map[string]any
	Vector   []float32 // nil unless the query had WithVectors
}

// Stats says what a search did with each sample (a stored vector). Distances and the counts in
// RuledOut add up to Samples.
type Stats struct {
	Samples   int      `json:"samples"`
	Distances int      `json:"distances"` // full vectors measured
	RuledOut  RuledOut `json:"ruled_out"`
	// EndedByThreshold is true when a sample's termination threshold or distance row proved the
	// answer complete.
	EndedByThreshold bool `json:"ended_by_threshold"`
}

// RuledOut counts the samples that were never measured, by the first test that excluded each.
type RuledOut struct {
	Filter    int `json:"filter"`    // not eligible for this query
	Ball      int `json:"ball"`      // the triangle inequality
	Bisector  int `json:"bisector"`  // on the far side of a bisector
	Frame     int `json:"frame"`     // the short code, and any second one
	Code      int `json:"code"`      // the code of the whole vector
	Threshold int `json:"threshold"` // still untested when a threshold ended the search
}
