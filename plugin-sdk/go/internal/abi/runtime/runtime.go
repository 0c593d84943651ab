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

var (
	// The WASI adapter allocates its stack and its state while Go's runtime is still starting.
	early     [(256 << 10) / 8]uint64
	earlyUsed uint32
	started   bool
	kept      [][]uint64
)

func init() { started = true }

// Allocating can start the collector, which reads the clock, and nothing may call the host from here.
//
//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

//go:wasmexport cabi_realloc
//go:nosplit
func reallocate(old unsafe.Pointer, oldSize, _, size uint32) unsafe.Pointer {
	if !started {
		memory := unsafe.Pointer(&early[earlyUsed])
		earlyUsed += size/8 + 1
		return memory
	}
	pauseClock(true)
	memory := grow(old, oldSize, size)
	pauseClock(false)
	return memory
}

func grow(old unsafe.Pointer, oldSize, size uint32) unsafe.Pointer {
	words := make([]uint64, size/8+1)
	kept = append(kept, words)
	memory := unsafe.Pointer(&words[0])
	copy(unsafe.Slice((*byte)(memory), size), unsafe.Slice((*byte)(old), oldSize))
	return memory
}
