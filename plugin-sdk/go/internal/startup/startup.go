//go:build wasip1

// Package startup lets the host run the plugin's initialization once, and give each call a copy of that instance.
//
// The contract's `start` is Go's own entry point, which `toolbay build` exports under that name.
package startup

import (
	"encoding/json"
	"runtime"
	"syscall"
	_ "unsafe" // For go:linkname.

	"toolbay/internal/core"
)

//go:linkname isCopyable runtime.toolbayIsCopyable
func isCopyable() bool

//go:linkname reseed runtime.toolbayReseed
func reseed()

//go:linkname forgetFolders syscall.toolbayForgetFolders
func forgetFolders()

//go:linkname loadLocalZone time.toolbayLoadLocal
func loadLocalZone()

//go:wasmimport wasi_snapshot_preview1 reset_adapter_state
func resetAdapter()

var needsSeed bool

// BeginCall must come before any of the author's code runs.
func BeginCall() {
	if needsSeed {
		needsSeed = false
		reseed()
	}
}

// What the initialization has read of the clock, of random numbers or of files would be wrong in a copy.
//
//go:wasmexport toolbay:plugin/start-up@0.1.0#prepare-copy
func prepareCopy() bool {
	if !isCopyable() {
		return false
	}
	warmUp()
	// A goroutine that the initialization began may have run meanwhile.
	if !isCopyable() {
		return false
	}
	forgetFolders()
	forgetDescriptors()
	needsSeed = true
	return true
}

// forgetDescriptors leaves a copy to open its own standard streams and folders, which get the same numbers again.
func forgetDescriptors() {
	for _, stream := range []int{syscall.Stdin, syscall.Stdout, syscall.Stderr} {
		// This fails only if the initialization has closed the stream.
		_ = syscall.Close(stream)
	}
	resetAdapter()
}

// warmUp does once what each copy would otherwise do in its call. It runs none of the author's code.
func warmUp() {
	loadLocalZone()
	for _, table := range [][]core.Entry{core.Tools, core.Prompts} {
		for _, entry := range table {
			for _, nilPointer := range entry.Types {
				// This fills the caches of encoding/json for the type, and calls no method of it.
				_, _ = json.Marshal(nilPointer)
			}
		}
	}
	// A collection leaves this as free room, and puts the next collection as far off as it can be. It also shrinks the
	// stack and empties the allocator's caches, so the rest comes after it.
	garbage = make([]byte, freeHeapSize)
	garbage = nil
	runtime.GC()
	growStack()
	fillAllocatorCaches()
	var pinner runtime.Pinner
	pinner.Pin(&[]*byte{nil, nil}[0])
	pinner.Unpin()
	_, _ = json.Marshal("")
	_ = json.Unmarshal([]byte("{}"), new(struct{}))
}

const (
	freeHeapSize      = 512 << 10
	stackSize         = 24 << 10
	largestSmallBlock = 1024
)

// What is stored here escapes, so the compiler must really allocate it.
var garbage any

//go:noinline
func growStack() byte {
	var frame [stackSize]byte
	return last(frame[:])
}

//go:noinline
func last(bytes []byte) byte { return bytes[len(bytes)-1] }

// fillAllocatorCaches allocates a block of each small size, with pointers and without.
func fillAllocatorCaches() {
	for words := 1; words <= largestSmallBlock/8; words += 1 + words/16 {
		garbage = make([]uint64, words)
		garbage = make([]*byte, words)
	}
	garbage = nil
}
