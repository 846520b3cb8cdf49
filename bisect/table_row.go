package bisect

// A TableRow is the part of a table that one sample brought: its Euclidean distances to the samples
// before it. It stays true whatever is added or removed later, so a store writes it once.
type TableRow struct {
	Keys      []KeyRun  // ascending
	Distances []float32 // one for each key; NaN where the distance is over 2¹²⁰
}

// A KeyRun is Count consecutive keys.
type KeyRun struct{ First, Count uint64 }

// Row returns a sample's row, if it is in the table.
func (s *TableSnapshot) Row(key uint64) (TableRow, bool) {
	slot, ok := s.find(key)
	if !ok {
		return TableRow{}, false
	}
	row := TableRow{Distances: make([]float32, 0, slot)}
	var run *KeyRun
	for earlier, key := range s.keys[:slot] {
		if s.blank[earlier] == closed {
			continue
		}
		if run == nil || key != run.First+run.Count {
			row.Keys = append(row.Keys, KeyRun{First: key})
			run = &row.Keys[len(row.Keys)-1]
		}
		run.Count++
		row.Distances = append(row.Distances, *s.entries.at(slot, earlier))
	}
	return row, true
}

// restoreRow fills in a slot's entries from a saved row, and reports whether that had them all.
// The zero TableRow stands for one that was never saved.
func (s *TableSnapshot) restoreRow(slot int, row TableRow) bool {
	runs, distances := row.Keys, row.Distances
	for earlier := 0; earlier < slot; {
		key := s.keys[earlier]
		if s.blank[earlier] == closed {
			earlier++
			continue
		}
		for len(runs) > 0 && key >= runs[0].First+runs[0].Count {
			runs, distances = runs[1:], distances[min(runs[0].Count, uint64(len(distances))):]
		}
		if len(runs) == 0 || key < runs[0].First || key-runs[0].First >= uint64(len(distances)) {
			return false
		}
		saved := distances[key-runs[0].First : min(runs[0].Count, uint64(len(distances)))]
		entries := s.entries.run(slot, earlier, min(slot, earlier+len(saved)))
		if last := len(entries) - 1; s.keys[earlier+last] != key+uint64(last) { // some have gone since
			entries = entries[:1]
		}
		earlier += copy(entries, saved)
	}
	return distances != nil
}
