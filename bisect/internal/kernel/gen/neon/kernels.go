package main

import (
	"fmt"
	"slices"
)

// panel emits the dot products, or squared distances, of a panel's rows with n vectors. Sixteen
// registers hold the sums, so it sweeps the panel n times, for a share of the rows each time.
func panel(kind string, n int) {
	const columnBytes = 4 * lineBytes
	begin(fmt.Sprintf("%sNEONx%d", kind, n), 56)
	dst, dstStride, top := argument("dst+0"), argument("dstStride+8"), argument("panel_base+16")
	xStride, column, left, pointer := argument("xStride+48"), register(), register(), register()
	sums, values, rows, differences := vectors(16), vectors(n), vectors(parts), vectors(parts)
	xs, share := make([]string, n), len(sums)/n
	for i := range xs {
		xs[i] = register()
	}
	repeat(set(fmt.Sprint("$", n)), 1, func() {
		zero(sums)
		emit("MOVD xs+40(FP), %s", xs[0])
		for i := 1; i < n; i++ {
			emit("ADD %s<<2, %s, %s", xStride, xs[i-1], xs[i])
		}
		emit("MOVD %s, %s", top, column)
		emit("MOVD panel_len+24(FP), %s", left)
		repeat(left, columnBytes/4, func() {
			for i, x := range xs {
				emit("VLD1R.P 4(%s), [V%d.S4]", x, values[i])
			}
			for first := 0; first < share; first += parts {
				load(rows, column)
				for i, value := range values {
					for p, row := range rows {
						if sum := sums[i*share+first+p]; kind == "dots" {
							fmla(sum, value, row)
						} else {
							fsub(differences[p], value, row)
							fmla(sum, differences[p], differences[p])
						}
					}
				}
			}
			if n > 1 {
				emit("ADD $%d, %s", columnBytes-columnBytes/n, column)
			}
		})
		emit("MOVD %s, %s", dst, column)
		for results := range slices.Chunk(sums, share) {
			emit("MOVD %s, %s", column, pointer)
			for line := range slices.Chunk(results, parts) {
				store(line, pointer)
			}
			emit("ADD %s<<2, %s", dstStride, column)
		}
		emit("ADD $%d, %s", columnBytes/n, top)
		emit("ADD $%d, %s", columnBytes/n, dst)
	})
	emit("RET")
}

// eachDifference runs body on each line of a − b, for the kernels that take (dst, a, b).
func eachDifference(body func(dst string, d []vector)) {
	dst, a, b := argument("dst_base+0"), argument("a_base+24"), argument("b_base+48")
	d, subtrahends := vectors(parts), vectors(parts)
	repeat(argument("dst_len+8"), 16, func() {
		load(d, a)
		load(subtrahends, b)
		for p := range parts {
			fsub(d[p], d[p], subtrahends[p])
		}
		body(dst, d)
	})
}

func offset() {
	begin("offsetNEON", 80)
	largest, squares := zero(vectors(parts)), zero(vectors(parts))
	eachDifference(func(dst string, d []vector) {
		store(d, dst)
		for p := range parts {
			fmla(squares[p], d[p], d[p])
			fabs(d[p], d[p])
			fmax(largest[p], largest[p], d[p])
		}
	})
	fmaxv(largest[0], fold(largest, fmax))
	emit("FMOVS F%d, largest+72(FP)", largest[0])
	storeSum(squares, "squares+76")
	emit("RET")
}

// narrow packs the lower halves of the integers in vs into the first half of vs, and returns that.
// The arrangement is the result's.
func narrow(vs []vector, arrangement string) []vector {
	for i := range len(vs) / 2 {
		emit("VUZP1 V%[2]d.%[1]s, V%[3]d.%[1]s, V%[4]d.%[1]s", arrangement, vs[2*i+1], vs[2*i], vs[i])
	}
	return vs[:len(vs)/2]
}

func quantize() {
	begin("quantizeNEON", 80)
	dst, v, c := argument("dst_base+0"), argument("v_base+24"), vectors(4)
	scale, bias := broadcast(c[0], "scale+48(FP)"), broadcast(c[1], "bias+52(FP)")
	low, high := broadcast(c[2], "low+56(FP)"), broadcast(c[3], "high+60(FP)")
	levels, squares, product, errs := zero(vectors(parts)), zero(vectors(parts)), zero(vectors(parts)), zero(vectors(parts))
	line, scratch := vectors(parts), vectors(2)
	t, z := scratch[0], scratch[1]
	repeat(argument("v_len+32"), 16, func() {
		load(line, v)
		for p, x := range line {
			emit("VMOV V%d.B16, V%d.B16", bias, t)
			fmla(t, x, scale)
			fmax(z, t, low)
			fmin(z, z, high)
			fcvtns(x, z)
			scvtf(z, x)
			fadd(levels[p], levels[p], z)
			fmla(squares[p], z, z)
			fmla(product[p], z, t)
			fsub(t, t, z)
			fmla(errs[p], t, t)
		}
		store(narrow(narrow(line, "H8"), "B16"), dst)
	})
	storeSum(levels, "sums_Levels+64")
	storeSum(squares, "sums_Squares+68")
	storeSum(product, "sums_Product+72")
	storeSum(errs, "sums_Error+76")
	emit("RET")
}

func wordOffset() {
	begin("wordOffsetNEON", 76)
	scale := broadcast(vectors(1)[0], "scale+72(FP)")
	eachDifference(func(dst string, d []vector) {
		for _, v := range d {
			fmul(v, v, scale)
			fcvtns(v, v)
		}
		store(narrow(d, "H8"), dst)
	})
	emit("RET")
}

// eachRow runs body with the address of each listed row. The arguments codes, stride and rows start
// at the given offset.
func eachRow(at int, body func(row, stride string)) {
	codes, stride := argument(fmt.Sprint("codes_base+", at)), argument(fmt.Sprint("stride+", at+24))
	rows, row := argument(fmt.Sprint("rows_base+", at+32)), register()
	repeat(argument(fmt.Sprint("rows_len+", at+40)), 1, func() {
		emit("MOVWU.P 4(%s), %s", rows, row)
		emit("MADD %s, %s, %s, %s", stride, codes, row, row)
		body(row, stride)
	})
}

func codeDots() {
	begin("codeDotsNEON", 104)
	dst := argument("dst_base+0")
	eachRow(24, func(row, _ string) {
		v, sums, z, wide, words := argument("v_base+80"), zero(vectors(parts)), vectors(1), vectors(2), vectors(2)
		repeat(argument("v_len+88"), 16, func() {
			load(z, row)
			load(words, v)
			for half := range 2 {
				sxtl[half](wide[half], z[0])
				smlal[0](sums[2*half], wide[half], words[half])
				smlal[1](sums[2*half+1], wide[half], words[half])
			}
		})
		sum := fold(sums, func(v ...vector) { emit("VADD V%d.S4, V%d.S4, V%d.S4", v[2], v[1], v[0]) })
		emit("VADDV V%[1]d.S4, V%[1]d", sum)
		emit("FMOVS.P F%d, 4(%s)", sum, dst)
	})
	emit("RET")
}

// prefetch starts loading a line, and advances the pointer past it.
func prefetch(pointer string) {
	emit("PRFM (%s), PLDL1KEEP", pointer)
	emit("ADD $%d, %s", lineBytes, pointer)
}

func prefetchRows() {
	begin("prefetchRows", 56)
	eachRow(0, func(row, stride string) {
		left := register() // counted from the start of the row's first line
		emit("AND $%d, %s, %s", lineBytes-1, row, left)
		emit("ADD %s, %s", stride, left)
		repeat(left, lineBytes, func() { prefetch(row) })
	})
	emit("RET")
}

func exactSquares() {
	begin("exactSquaresNEON", 192)
	scales := vectors(2)
	emit("VDUP %s, V%d.D2", argument("scaleA+48"), scales[0])
	emit("VDUP %s, V%d.D2", argument("scaleB+56"), scales[1])
	exactSum("sums+64", func(a, b vector) {
		fmulDouble(a, a, scales[0])
		fmulDouble(b, b, scales[1])
		fsubDouble(a, a, b)
		fmulDouble(a, a, a)
	})
}

func exactDot() {
	begin("exactDotNEON", 176)
	exactSum("sums+48", func(a, b vector) { fmulDouble(a, a, b) })
}

// exactSum adds up, in 16 float64 lanes, the terms that term leaves in its first register.
func exactSum(result string, term func(a, b vector)) {
	a, b := argument("a_base+0"), argument("b_base+24")
	sums, as, bs, wide := zero(vectors(2*parts)), vectors(parts), vectors(parts), vectors(2)
	repeat(argument("a_len+8"), 16, func() {
		load(as, a)
		load(bs, b)
		for i, sum := range sums {
			fcvtl[i%2](wide[0], as[i/2])
			fcvtl[i%2](wide[1], bs[i/2])
			term(wide[0], wide[1])
			faddDouble(sum, sum, wide[0])
		}
	})
	dst := argument("$" + result)
	store(sums[:parts], dst)
	store(sums[parts:], dst)
	emit("RET")
}
