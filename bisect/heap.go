package bisect

// smallest keeps the smallest few of the numbers offered to it.
type smallest[T float32 | float64] struct {
	limit  int
	values []T // a max-heap
}

func (h *smallest[T]) reset(limit int) { h.limit, h.values = limit, h.values[:0] }

func (h *smallest[T]) full() bool { return len(h.values) == h.limit }

func (h *smallest[T]) largest() T { return h.values[0] }

// offer reports whether it kept x.
func (h *smallest[T]) offer(x T) bool {
	if len(h.values) == h.limit && x >= h.values[0] {
		return false
	}
	h.keep(x)
	return true
}

func (h *smallest[T]) keep(x T) {
	if !h.full() {
		h.values = append(h.values, x)
		i := len(h.values) - 1
		for ; i > 0 && h.values[(i-1)/2] < x; i = (i - 1) / 2 {
			h.values[i] = h.values[(i-1)/2]
		}
		h.values[i] = x
		return
	}
	v, i := h.values, 0
	for child := 1; child < len(v); child = 2*i + 1 {
		if child+1 < len(v) && v[child+1] > v[child] {
			child++
		}
		if v[child] <= x {
			break
		}
		v[i], i = v[child], child
	}
	v[i] = x
}
