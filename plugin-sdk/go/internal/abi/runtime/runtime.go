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

// Unpin would let go of what the host has allocated. An instance serves one call, so it is all kept.
func Unpin() {}

const block = 1 << 20

var (
	// The WASI adapter allocates its stack and its state while Go's runtime is still starting.
	early      [(256 << 10) / 8]uint64
	next, left uintptr
)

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
		left = (wanted/block + 1) * block
		next = uintptr(sbrk(left))
	}
	memory := unsafe.Pointer(next)
	next, left = next+wanted, left-wanted
	if kept := min(oldSize, size); kept > 0 {
		copy(unsafe.Slice((*byte)(memory), kept), unsafe.Slice((*byte)(old), kept))
	}
	return memory
}
