//go:build wasip1

// Package runtime has the memory and the handles that the generated bindings need.
package runtime

import (
	"runtime"
	"unsafe"
)

// Handle is a resource's index in the host, or zero once it has been given away.
type Handle struct{ index int32 }

func MakeHandle(index int32) *Handle { return &Handle{index} }

func (h *Handle) Set(index int32) { h.index = index }
func (h *Handle) Use() int32      { return h.index }
func (h *Handle) Take() int32     { return h.TakeOrNil() }

func (h *Handle) TakeOrNil() int32 {
	index := h.index
	h.index = 0
	return index
}

// Allocate gives memory that stays until the pinner lets go. No WIT type needs more than 8-byte alignment.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	memory := unsafe.Pointer(&make([]uint64, size/8+1)[0])
	pinner.Pin(memory)
	return memory
}

// Unpin would let go of what the host has allocated. That is kept until Reuse.
func Unpin() {}

const blockSize = 1 << 20

// A block is memory for what the host hands over. Its bytes follow this header.
type block struct {
	following uintptr
	size      uintptr
}

var (
	// The WASI adapter allocates its stack and its state while Go's runtime is still starting.
	early      [(256 << 10) / 8]uint64
	next, left uintptr
	// The addresses of the first block and the last, and of the first that this call has not used.
	first, last, unused uintptr
)

// Reuse ends a call. The next one overwrites whatever the host has handed over, so the SDK copies what may be kept.
func Reuse() { left, unused = 0, first }

// nextBlock moves to a block that has room for wanted bytes.
//
//go:nosplit
func nextBlock(wanted uintptr) {
	const header = unsafe.Sizeof(block{})
	for unused != 0 {
		found := (*block)(unsafe.Pointer(unused))
		next, left, unused = unused+header, found.size, found.following
		if wanted <= left {
			return
		}
	}
	size := ((wanted+header)/blockSize + 1) * blockSize
	address := uintptr(sbrk(size))
	next, left = address+header, size-header
	*(*block)(unsafe.Pointer(address)) = block{size: left}
	if first == 0 {
		first = address
	} else {
		(*block)(unsafe.Pointer(last)).following = address
	}
	last = address
}

//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

// Nothing may call the host from here, and Go's allocator can: it starts the collector, which reads the
// clock and runs other goroutines. So this memory is outside Go's heap.
//
//go:wasmexport cabi_realloc
//go:nosplit
func reallocate(old unsafe.Pointer, oldSize, _, size uint32) unsafe.Pointer {
	if next == 0 {
		next, left = uintptr(unsafe.Pointer(&early)), unsafe.Sizeof(early)
	}
	wanted := uintptr(size)&^7 + 8
	if wanted > left {
		nextBlock(wanted)
	}
	memory := unsafe.Pointer(next)
	next, left = next+wanted, left-wanted
	if kept := min(oldSize, size); kept > 0 {
		copy(unsafe.Slice((*byte)(memory), kept), unsafe.Slice((*byte)(old), kept))
	}
	return memory
}
