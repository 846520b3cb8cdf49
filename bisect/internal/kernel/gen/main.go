// Command gen writes the amd64 kernels. It is a module of its own so that users do not depend on
// avo. The Go loops in the parent package say what each kernel computes.
package main

import (
	"fmt"

	asm "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An isa is a vector instruction set.
type isa struct {
	name      string
	registers int
	bytes     int // in a register
	vec       func() reg.VecVirtual
}

var (
	avx2   = isa{"AVX2", 16, 32, asm.YMM}
	avx512 = isa{"AVX512", 32, 64, asm.ZMM}
)

// lineBytes is the size of 16 float32s, of a line of a block, and of a cache line.
const lineBytes = 64

func main() {
	for _, distances := range []bool{false, true} {
		avx2.panel(distances, 1)
		avx2.panel(distances, 4)
		avx512.panel(distances, 1)
		avx512.panel(distances, 4)
	}
	avx2.scan(1, 2)
	avx2.scan(4, 1)
	avx512.scan(1, 2)
	avx512.scan(4, 2)
	for _, s := range []isa{avx2, avx512} {
		s.rescan()
		s.offset()
		s.quantize()
		s.wordOffset()
		s.codeDots()
		s.raise()
	}
	avx2.least()
	avx2.lower()
	prefetchRows()
	exactSquares()
	exactDot()
	asm.Generate()
}

func param(name string) reg.Register  { return asm.Load(asm.Param(name), asm.GP64()) }
func base(name string) reg.Register   { return asm.Load(asm.Param(name).Base(), asm.GP64()) }
func length(name string) reg.Register { return asm.Load(asm.Param(name).Len(), asm.GP64()) }

func at(pointer reg.Register, offset int) op.Mem { return op.Mem{Base: pointer, Disp: offset} }

func indexed(pointer, index reg.Register, scale uint8, offset int) op.Mem {
	return op.Mem{Base: pointer, Index: index, Scale: scale, Disp: offset}
}

func counter() reg.Register {
	r := asm.GP64()
	asm.XORQ(r, r)
	return r
}

var labels int

func newLabel(name string) string {
	labels++
	return fmt.Sprintf("%s%d", name, labels)
}

// loop emits: for ; i < end; i += step { body }.
func loop(i reg.Register, end, step op.Op, body func()) {
	top, test := newLabel("loop"), newLabel("test")
	asm.JMP(op.LabelRef(test))
	asm.Label(top)
	body()
	asm.ADDQ(step, i)
	asm.Label(test)
	asm.CMPQ(i, end)
	asm.JB(op.LabelRef(top))
}

func finish() {
	asm.VZEROUPPER()
	asm.RET()
}

func (s isa) zeros(n int) []reg.VecVirtual {
	vs := make([]reg.VecVirtual, n)
	for i := range vs {
		vs[i] = s.vec()
		asm.VXORPS(vs[i], vs[i], vs[i])
	}
	return vs
}

func (s isa) load(m op.Mem) reg.VecVirtual {
	v := s.vec()
	asm.VMOVUPS(m, v)
	return v
}

// broadcast fills a register with the 32 bits at source.
func (s isa) broadcast(source op.Op) reg.VecVirtual {
	v := s.vec()
	asm.VBROADCASTSS(source, v)
	return v
}

func (s isa) constant(bits uint32) reg.VecVirtual {
	r, x := asm.GP32(), asm.XMM()
	asm.MOVL(op.U32(bits), r)
	asm.VMOVD(r, x)
	return s.broadcast(x)
}

// address locates an argument or result, for instructions that avo's Load and Store would not
// choose: theirs are SSE, which is slow amid AVX.
func address(c gotypes.Component) op.Mem {
	resolved, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

// fold combines v's 32-bit lanes with an instruction and stores the result. It overwrites v.
func (s isa) fold(v reg.VecVirtual, combine func(...op.Op), dst op.Mem) {
	t := s.vec()
	if s.bytes == avx512.bytes {
		asm.VEXTRACTF32X8(op.U8(1), v, t.AsY())
		combine(t.AsY(), v.AsY(), v.AsY())
	}
	asm.VEXTRACTF128(op.U8(1), v.AsY(), t.AsX())
	combine(t.AsX(), v.AsX(), v.AsX())
	asm.VMOVHLPS(v.AsX(), v.AsX(), t.AsX())
	combine(t.AsX(), v.AsX(), v.AsX())
	asm.VMOVSHDUP(v.AsX(), t.AsX())
	combine(t.AsX(), v.AsX(), v.AsX())
	asm.VMOVSS(v.AsX(), dst)
}
