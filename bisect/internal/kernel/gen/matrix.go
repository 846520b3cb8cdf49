package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const panelBytes = 64 * 4 // one column of a panel

// panel emits the dot products, or squared distances, of a panel's rows with several vectors.
func (s isa) panel(distances bool, vectors int) {
	name := "dots"
	if distances {
		name = "distances"
	}
	asm.TEXT(fmt.Sprintf("%s%sx%d", name, s.name, vectors), asm.NOSPLIT,
		"func(dst *float32, dstStride int, panel []float32, xs *float32, xStride int)")
	columns := length("panel")
	asm.SHRQ(op.U8(6), columns)
	xs, xStride := []reg.Register{param("xs")}, param("xStride")
	for i := 1; i < vectors; i++ {
		xs = append(xs, asm.GP64())
		asm.LEAQ(indexed(xs[i-1], xStride, 4, 0), xs[i])
	}
	// Half of the registers hold sums. If they are too few, each sweep takes a share of the rows.
	parts := min(panelBytes/s.bytes, s.registers/2/vectors)
	for offset := 0; offset < panelBytes; offset += parts * s.bytes {
		sums := s.sweep(distances, xs, columns, offset, parts)
		dst, dstStride := param("dst"), param("dstStride")
		for i := range vectors {
			for p := range parts {
				asm.VMOVUPS(sums[i*parts+p], at(dst, offset+p*s.bytes))
			}
			asm.LEAQ(indexed(dst, dstStride, 4, 0), dst)
		}
	}
	finish()
}

// sweep sums over the panel's columns, for the rows in parts registers from offset on.
func (s isa) sweep(distances bool, xs []reg.Register, columns reg.Register, offset, parts int) []reg.VecVirtual {
	column, c := base("panel"), counter()
	sums := s.zeros(len(xs) * parts)
	loop(c, columns, op.U8(1), func() {
		if parts*s.bytes < panelBytes { // the CPU does not foresee reads that skip lines
			asm.PREFETCHT0(at(column, offset+8*panelBytes))
		}
		rows := make([]op.Op, parts)
		for p := range rows {
			rows[p] = at(column, offset+p*s.bytes)
			if len(xs) > 1 {
				rows[p] = s.load(at(column, offset+p*s.bytes))
			}
		}
		for i, x := range xs {
			v := s.broadcast(indexed(x, c, 4, 0))
			for p, row := range rows {
				if distances {
					d := s.vec()
					asm.VSUBPS(row, v, d)
					asm.VFMADD231PS(d, d, sums[i*parts+p])
				} else {
					asm.VFMADD231PS(row, v, sums[i*parts+p])
				}
			}
		}
		asm.ADDQ(op.U32(panelBytes), column)
	})
	return sums
}
