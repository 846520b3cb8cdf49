package flatfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/bisectdb/bisectdb/plugin"
)

const maxPower = 64

// powersOfTen[i] is ten to the power i-maxPower.
var powersOfTen = func() (p [2*maxPower + 1]float64) {
	for i := range p {
		p[i] = math.Pow10(i - maxPower)
	}
	return p
}()

// scanFloat reads a plain decimal number at b[i:] and returns the index after it, or -1 to leave
// the number to strconv. It gives the same float32 as strconv, several times faster: the product
// below is within a few float64 steps of the true value, so both round alike unless it lies that
// near to halfway between two float32s.
func scanFloat(b []byte, i int, point byte) (float32, int) {
	if i >= len(b) {
		return 0, -1
	}
	var negative uint32
	if b[i] == '-' {
		negative = 1
	}
	i += int(negative)
	start := i
	var mantissa uint64
	for ; i < len(b) && b[i]-'0' <= 9; i++ {
		mantissa = mantissa*10 + uint64(b[i]-'0')
	}
	digits, power := i-start, 0
	if digits > 18 {
		return 0, -1
	}
	if i < len(b) && b[i] == point {
		for i++; i < len(b) && b[i]-'0' <= 9; i++ {
			if mantissa < 1e17 { // later digits are below float64's precision
				mantissa = mantissa*10 + uint64(b[i]-'0')
				power--
			}
			digits++
		}
	}
	if digits == 0 {
		return 0, -1
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		sign, exponent := 1, 0
		if i++; i < len(b) && (b[i] == '-' || b[i] == '+') {
			if b[i] == '-' {
				sign = -1
			}
			i++
		}
		for start = i; i < len(b) && b[i]-'0' <= 9; i++ {
			exponent = exponent*10 + int(b[i]-'0')
		}
		if i == start || i-start > 3 {
			return 0, -1
		}
		power += sign * exponent
	}
	f := float64(int64(mantissa))
	if power != 0 || mantissa >= 1<<53 {
		if power < -maxPower || power > maxPower {
			return 0, -1
		}
		f *= powersOfTen[power+maxPower]
		const dropped, halfway, slack = 1<<29 - 1, 1 << 28, 16
		if math.Float64bits(f)&dropped-(halfway-slack) <= 2*slack || f > math.MaxFloat32 || f < 0x1p-126 && mantissa != 0 {
			return 0, -1
		}
	}
	return math.Float32frombits(math.Float32bits(float32(f)) | negative<<31), i
}

var errShortened = errors.New(`the vector was shortened with "..." when it was printed, and its middle is lost: save it again as a list (tolist() in numpy)`)

// parseFloat reads a whole cell as a finite float32.
func parseFloat(cell []byte, point byte) (float32, error) {
	if f, end := scanFloat(cell, 0, point); end == len(cell) {
		return f, nil
	}
	s := strings.ReplaceAll(string(bytes.TrimSpace(cell)), "−", "-")
	switch {
	case s == "":
		return 0, errors.New("a coordinate is missing")
	case s == "..." || s == "…":
		return 0, errShortened
	case point == ',' && strings.Contains(s, "."):
		return 0, fmt.Errorf("%s has a point, in a file with decimal commas", quote(cell))
	}
	f, err := strconv.ParseFloat(strings.Replace(s, string(point), ".", 1), 32)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is too large for a float32", quote(cell))
	case err != nil || strings.ContainsAny(s, "xX_"):
		return 0, fmt.Errorf("%s is not a number", quote(cell))
	case math.IsNaN(f) || math.IsInf(f, 0):
		return 0, fmt.Errorf("%s is not a finite number", quote(cell))
	}
	return float32(f), nil
}

// closers pairs the brackets that may surround a vector.
var closers = [256]byte{'[': ']', '{': '}', '(': ')'}

// unwrap removes what JSON, Postgres, numpy and PyTorch print around a vector's numbers.
func unwrap(b []byte) (inner []byte, bracketed bool) {
	b = trim(b)
	if bytes.HasPrefix(b, []byte("array([")) || bytes.HasPrefix(b, []byte("tensor([")) {
		if end := bytes.LastIndexByte(b, ']'); end > 0 {
			b = b[bytes.IndexByte(b, '[') : end+1]
		}
	}
	for len(b) >= 2 && closers[b[0]] != 0 && closers[b[0]] == b[len(b)-1] {
		b, bracketed = trim(b[1:len(b)-1]), true
	}
	return b, bracketed
}

// ParseVector reads one vector as it is typed or printed, such as "1,2,3", "[1 2 3]" or
// "tensor([1., 2., 3.])", by the same rules as a vector in a table's cell.
func ParseVector(text string) ([]float32, error) { return parseVector([]byte(text), 0) }

// parseVector reads numbers that are separated by commas, semicolons or white space, in brackets
// or not. The vector is expected to have about size numbers.
func parseVector(cell []byte, size int) ([]float32, error) {
	b, _ := unwrap(cell)
	vector := make([]float32, 0, min(size, len(b)))
	var separator byte
	for i := 0; i < len(b); {
		f, end := scanFloat(b, i, '.')
		if end < 0 || end < len(b) && !endsNumber(b[end]) {
			for end = i; end < len(b) && !endsNumber(b[end]); {
				end++
			}
			var err error
			if f, err = parseFloat(unwrapScalar(b[i:end]), '.'); err != nil {
				return nil, fmt.Errorf("coordinate %d: %w", len(vector)+1, err)
			}
		}
		if vector = append(vector, f); len(vector) > plugin.MaxDimension {
			return nil, errTooManyDimensions
		}
		if i = skipSpace(b, end); i == len(b) {
			break
		}
		found := byte(' ')
		if b[i] == ',' || b[i] == ';' {
			found, i = b[i], skipSpace(b, i+1)
		}
		// "0,5 0,25" must not pass as four numbers.
		if separator != 0 && found != separator {
			return nil, fmt.Errorf("the numbers are separated by both %q and %q: a vector in one cell needs decimal points and one separator", separator, found)
		}
		separator = found
	}
	if len(vector) == 0 {
		return nil, errNoVector
	}
	return vector, nil
}

func endsNumber(c byte) bool { return c == ',' || c == ';' || isSpace(c) }

// unwrapScalar turns np.float32(0.5), as a printed list of numpy's numbers has it, and "0.5" into 0.5.
func unwrapScalar(b []byte) []byte {
	if open := bytes.IndexByte(b, '('); open > 0 && bytes.HasPrefix(b, []byte("np.")) && b[len(b)-1] == ')' {
		return b[open+1 : len(b)-1]
	}
	if len(b) > 2 && b[0] == '"' && b[len(b)-1] == '"' {
		return b[1 : len(b)-1]
	}
	return b
}

var (
	errNoVector          = errors.New("the vector is missing or empty")
	errTooManyDimensions = fmt.Errorf("the vector has more than %d numbers", plugin.MaxDimension)
)

// checkVector refuses what no collection would take.
func checkVector(vector []float32) error {
	switch {
	case len(vector) == 0:
		return badRow("", errNoVector)
	case len(vector) > plugin.MaxDimension:
		return badRow("", errTooManyDimensions)
	}
	const exponent = 0xff << 23
	for i, f := range vector {
		if math.Float32bits(f)&exponent == exponent {
			return badRow("", fmt.Errorf("coordinate %d is %v as a float32, not a finite number", i+1, f))
		}
	}
	return nil
}
