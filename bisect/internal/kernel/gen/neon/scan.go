package main

import "fmt"

// scanAhead is how far ahead a scan prefetches, in bytes.
const scanAhead = 8192

type scanner struct {
	adds   bool   // to the bounds that are there
	groups string // the argument

	line, ahead, probes, extra string
	done                       string // samples before this block
	pointer                    string // scratch

	sums             [][]vector // a line for each probe: its dot products, and then its bounds
	low, high        []vector   // the halves of a line's bytes or words
	numbers          []vector   // scratch, for what the probes hold
	nibbles, weights vector
}

// scan emits kernel.Scan for a fixed number of probes.
func scan(probes int) {
	begin(fmt.Sprint("scanNEONx", probes), 72)
	k := newScanner(probes, argument("blocks_base+0"), "groups+32", "extra+40", "probes+48")
	end, next := argument("blocks_len+8"), argument("next+24")
	emit("ADD %s, %s", k.line, end)

	top := newLabel()
	label(top)
	emit("ADD $%d, %s, %s", scanAhead, k.line, k.ahead)
	emit("SUBS %s, %s, %s", end, k.ahead, k.pointer)
	emit("ADD %s, %s", next, k.pointer)
	emit("CSEL HS, %[1]s, %[2]s, %[2]s", k.pointer, k.ahead) // past the last block, count on into next
	k.step()
	emit("ADD $16, %s", k.done)
	emit("CMP %s, %s", end, k.line)
	emit("BLO %s", top)
	emit("RET")
}

// rescan emits kernel.Rescan. It prefetches the listed block that comes lead later, or the last.
func rescan() {
	begin("rescanNEON", 64)
	k := newScanner(1, register(), "groups+40", "extra+48", "probes+56")
	k.adds = true
	blocks, list, left, lead := argument("blocks+0"), argument("list_base+8"), argument("list_len+16"), argument("lead+32")
	size := argument(k.groups)
	emit("ADD $const_sideLines, %s", size)
	emit("LSL $6, %s", size)
	repeat(left, 1, func() {
		emit("SUB $1, %s, %s", left, k.pointer)
		emit("CMP %s, %s", lead, k.pointer)
		emit("CSEL HI, %[1]s, %[2]s, %[2]s", lead, k.pointer)
		emit("MOVWU (%[1]s)(%[2]s<<2), %[2]s", list, k.pointer)
		emit("MADD %s, %s, %s, %s", size, blocks, k.pointer, k.ahead)
		emit("MOVWU.P 4(%s), %s", list, k.done)
		emit("MADD %s, %s, %s, %s", size, blocks, k.done, k.line)
		emit("LSL $4, %s", k.done)
		k.step()
	})
	emit("RET")
}

func newScanner(n int, line, groups, extra, probes string) *scanner {
	constants := vectors(2)
	k := &scanner{
		line: line, groups: groups, extra: argument(extra), probes: argument(probes),
		done: set("ZR"), ahead: register(), pointer: register(),
		low: vectors(parts), high: vectors(parts), numbers: vectors(2), nibbles: constants[0], weights: constants[1],
	}
	for range n {
		k.sums = append(k.sums, vectors(parts))
	}
	emit("VMOVI $15, V%d.B16", k.nibbles)
	emit("VDUP %s, V%d.D2", set("$0x8040201008040201"), k.weights)
	return k
}

// step scans the block at k.line, and leaves that at the next one.
func (k *scanner) step() {
	side := set(k.line)
	emit("ADD $(const_sideLines*const_lineBytes), %s", k.line)
	k.levelDots()
	k.bounds(side)
	for probe := range k.sums {
		k.compare(probe)
	}
}

func (k *scanner) field(probe int, name string) string {
	return fmt.Sprintf("(%d*Probe__size+Probe_%s)(%s)", probe, name, k.probes)
}

// pair broadcasts two of a probe's numbers.
func (k *scanner) pair(probe int, first, second string) (vector, vector) {
	return broadcast(k.numbers[0], k.field(probe, first)), broadcast(k.numbers[1], k.field(probe, second))
}

// levelDots sets each probe's sums to its offset plus its dot products with the levels, which are
// small enough to pass for signed bytes. It leaves k.line at the next block.
func (k *scanner) levelDots() {
	var codes []string
	for probe, sums := range k.sums {
		codes = append(codes, set(k.field(probe, "Code")))
		broadcast(sums[0], k.field(probe, "Offset"))
		for _, sum := range sums[1:] {
			emit("VMOV V%d.B16, V%d.B16", sums[0], sum)
		}
	}
	repeat(argument(k.groups), 1, func() {
		prefetch(k.ahead)
		load(k.high, k.line)
		for p := range parts {
			emit("VAND V%d.B16, V%d.B16, V%d.B16", k.nibbles, k.high[p], k.low[p])
			emit("VUSHR $4, V%[1]d.B16, V%[1]d.B16", k.high[p])
		}
		for probe, code := range codes {
			emit("FMOVD.P 8(%s), F%d", code, k.numbers[0])
			for half, levels := range [][]vector{k.low, k.high} {
				for p, sum := range k.sums[probe] {
					sdot[half](sum, levels[p], k.numbers[0])
				}
			}
		}
	})
}

// halves splits the next line of side data into its two bfloat16 numbers.
func (k *scanner) halves(side string) {
	prefetch(k.ahead)
	load(k.high, side)
	for p := range parts {
		emit("VSHL $16, V%d.S4, V%d.S4", k.high[p], k.low[p])
		emit("VUSHR $16, V%[1]d.S4, V%[1]d.S4", k.high[p])
		emit("VSHL $16, V%[1]d.S4, V%[1]d.S4", k.high[p])
	}
}

// bounds turns the dot products into bounds.
func (k *scanner) bounds(side string) {
	k.halves(side)
	for probe, sums := range k.sums {
		step, constant := k.pair(probe, "Step", "Const")
		for p, sum := range sums {
			scvtf(sum, sum)
			fmul(sum, sum, step)
			fmul(sum, sum, k.low[p])
			fadd(sum, sum, constant)
		}
		norm := broadcast(k.numbers[0], k.field(probe, "Norm"))
		for p, sum := range sums {
			fmla(sum, norm, k.high[p])
		}
	}
	k.halves(side)
	for probe, sums := range k.sums {
		err, rest := k.pair(probe, "Error", "Rest")
		for p, sum := range sums {
			fmla(sum, err, k.high[p])
			fmla(sum, rest, k.low[p])
		}
	}
}

// compare stores a probe's bounds, and their mask.
func (k *scanner) compare(probe int) {
	bounds, kept := k.sums[probe], k.low
	emit("MOVD %s, %s", k.field(probe, "Bounds"), k.pointer)
	emit("ADD %s<<2, %s", k.done, k.pointer)
	if k.adds {
		emit("VLD1 (%s), %s", k.pointer, list(k.high))
		for p, bound := range bounds {
			fadd(bound, bound, k.high[p])
		}
	}
	store(bounds, k.pointer)

	floor, base := k.pair(probe, "Floor", "Base")
	plain, compared := newLabel(), newLabel()
	emit("CBZ %s, %s", k.extra, plain)
	emit("ADD %s<<2, %s, %s", k.done, k.extra, k.pointer)
	load(k.high, k.pointer)
	for p, limit := range k.high {
		fadd(limit, limit, base)
		fmaxnm(limit, limit, floor)
		fcmge(kept[p], limit, bounds[p])
	}
	emit("B %s", compared)
	label(plain)
	for p := range parts {
		fcmge(kept[p], floor, bounds[p])
	}
	label(compared)

	// NEON cannot gather sign bits, so each sample's byte keeps its own bit and eight are added up.
	mask := narrow(narrow(kept, "H8"), "B16")[0]
	emit("VAND V%d.B16, V%[2]d.B16, V%[2]d.B16", k.weights, mask)
	for range 3 {
		emit("VADDP V%[1]d.B16, V%[1]d.B16, V%[1]d.B16", mask)
	}
	emit("MOVD %s, %s", k.field(probe, "Masks"), k.pointer)
	emit("ADD %s>>3, %s", k.done, k.pointer)
	emit("VST1 V%d.H[0], (%s)", mask, k.pointer)
}
