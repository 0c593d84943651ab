package runtime

import "unsafe"

// toolbayIsCopyable is false once the program has read something that each instance must read for itself.
func toolbayIsCopyable() bool { return !toolbayHasReadOwnValue }

func toolbayNoteOwnValue() { toolbayHasReadOwnValue = true }

var toolbayHasReadOwnValue bool

// This is time.Sleep. A goroutine that was copied as it slept would wake too early in each later call.
//
//toolbay:replace func timeSleep(
func timeSleep(nanoseconds int64) {
	toolbayNoteOwnValue()
	timeSleepOriginal(nanoseconds)
}

// toolbayReseed seeds the generator behind math/rand, math/rand/v2, the order of maps and select.
func toolbayReseed() {
	var seed [32]byte
	if readRandom(seed[:]) != len(seed) {
		throw("the host gave no random numbers")
	}
	thread := getg().m
	thread.chacha8.Init(seed)
	thread.cheaprand = rand()
}

// Goroutines that never all block at once give the watcher a turn after this many switches.
const toolbaySwitchesBetweenLooks = 256

// toolbayWatcher is the goroutine that waits for the host on behalf of the others, while it is parked.
var toolbayWatcher struct {
	parked   guintptr
	switches int
	until    int64
}

// toolbayAwaitIdle parks until no other goroutine can run. It returns the time of the monotonic clock until which the
// caller may block the thread, or zero if no timer sets a limit.
func toolbayAwaitIdle() int64 {
	gopark(toolbayNoteParked, nil, waitReasonIOWait, traceBlockNet, 1)
	return toolbayWatcher.until
}

func toolbayNoteParked(watcher *g, _ unsafe.Pointer) bool {
	toolbayWatcher.parked.set(watcher)
	toolbayWatcher.switches = 0
	return true
}

func toolbayTakeWatcher(until int64) *g {
	watcher := toolbayWatcher.parked.ptr()
	toolbayWatcher.parked = 0
	toolbayWatcher.until = until
	return watcher
}

// The scheduler calls this when it has nothing to run, and runs the goroutine that it returns.
//
//toolbay:replace func beforeIdle(
func beforeIdle(_, nextTimer int64) (*g, bool) {
	if toolbayWatcher.parked == 0 {
		return nil, false
	}
	return toolbayTakeWatcher(nextTimer), false
}

// The scheduler calls this whenever a goroutine yields or blocks.
//
//toolbay:replace func checkTimeouts(
func checkTimeouts() {
	if toolbayWatcher.parked == 0 {
		return
	}
	toolbayWatcher.switches++
	if toolbayWatcher.switches >= toolbaySwitchesBetweenLooks {
		const longAgo = 1
		goready(toolbayTakeWatcher(longAgo), 1)
	}
}
