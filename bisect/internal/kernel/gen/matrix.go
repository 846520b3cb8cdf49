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
	column, columns := base("panel"), length("panel")
	asm.SHRQ(op.U8(6), columns)
	xs, xStride := []reg.Register{param("xs")}, param("xStride")
	for i := 1; i < vectors; i++ {
		xs = append(xs, asm.GP64())
		asm.LEAQ(indexed(xs[i-1], xStride, 4, 0), xs[i])
	}
	parts := panelBytes / s.bytes
	sums := s.zeros(vectors * parts)

	c := counter()
	loop(c, columns, op.U8(1), func() {
		rows := make([]op.Op, parts)
		for p := range rows {
			rows[p] = at(column, p*s.bytes)
			if vectors > 1 {
				rows[p] = s.load(at(column, p*s.bytes))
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

	dst, dstStride := param("dst"), param("dstStride")
	for i := range vectors {
		for p := range parts {
			asm.VMOVUPS(sums[i*parts+p], at(dst, p*s.bytes))
		}
		asm.LEAQ(indexed(dst, dstStride, 4, 0), dst)
	}
	finish()
}
