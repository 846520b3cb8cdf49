package main

import "fmt"

// An instruction is one that Go's assembler lacks, emitted as a WORD. Its operands are in Arm's
// order: the destination, then the sources.
type instruction func(operands ...vector)

// word takes an instruction's encoding with every register 0, and its syntax as objdump prints it.
func word(bits uint32, syntax string) instruction {
	return func(operands ...vector) {
		encoded, numbers := bits, make([]any, len(operands))
		for i, v := range operands {
			encoded |= uint32(v) << [...]int{0, 5, 16}[i]
			numbers[i] = v
		}
		emit("WORD $0x%08x // %s", encoded, fmt.Sprintf(syntax, numbers...))
	}
}

const (
	twoSingles   = " v%d.4s, v%d.4s"
	threeSingles = " v%d.4s, v%d.4s, v%d.4s"
	threeDoubles = " v%d.2d, v%d.2d, v%d.2d"
)

var (
	fadd   = word(0x4e20d400, "fadd"+threeSingles)
	faddp  = word(0x6e20d400, "faddp"+threeSingles)
	fsub   = word(0x4ea0d400, "fsub"+threeSingles)
	fmul   = word(0x6e20dc00, "fmul"+threeSingles)
	fmla   = word(0x4e20cc00, "fmla"+threeSingles)
	fmin   = word(0x4ea0f400, "fmin"+threeSingles)
	fmax   = word(0x4e20f400, "fmax"+threeSingles)
	fmaxnm = word(0x4e20c400, "fmaxnm"+threeSingles) // ignores a NaN
	fcmge  = word(0x6e20e400, "fcmge"+threeSingles)
	fabs   = word(0x4ea0f800, "fabs"+twoSingles)
	fcvtns = word(0x4e21a800, "fcvtns"+twoSingles) // to the nearest integer, ties to even
	scvtf  = word(0x4e21d800, "scvtf"+twoSingles)
	fmaxv  = word(0x6e30f800, "fmaxv s%d, v%d.4s")

	faddDouble = word(0x4e60d400, "fadd"+threeDoubles)
	fsubDouble = word(0x4ee0d400, "fsub"+threeDoubles)
	fmulDouble = word(0x6e60dc00, "fmul"+threeDoubles)

	// These widen the lower or the upper half of their sources.
	fcvtl = [2]instruction{word(0x0e617800, "fcvtl v%d.2d, v%d.2s"), word(0x4e617800, "fcvtl2 v%d.2d, v%d.4s")}
	sxtl  = [2]instruction{word(0x0f08a400, "sxtl v%d.8h, v%d.8b"), word(0x4f08a400, "sxtl2 v%d.8h, v%d.16b")}
	smlal = [2]instruction{word(0x0e608000, "smlal v%d.4s, v%d.4h, v%d.4h"), word(0x4e608000, "smlal2 v%d.4s, v%d.8h, v%d.8h")}

	// sdot takes the first or the second four bytes of its last source. It alone needs the
	// dot-product extension.
	sdot = [2]instruction{word(0x4f80e000, "sdot v%d.4s, v%d.16b, v%d.4b[0]"), word(0x4fa0e000, "sdot v%d.4s, v%d.16b, v%d.4b[1]")}
)
