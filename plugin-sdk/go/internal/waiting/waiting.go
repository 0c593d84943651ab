//go:build wasip1

// Package waiting lets a goroutine wait for the host while the others run.
//
// A wait in the host blocks the only thread. So one goroutine, the watcher, waits there for all of them, and only when
// no other can run and no timer is due.
package waiting

import (
	"context"
	"slices"
	"sync"
	_ "unsafe" // For go:linkname.

	clock "toolbay/internal/bindings/wasi_clocks_monotonic_clock"
	poll "toolbay/internal/bindings/wasi_io_poll"
)

//go:linkname awaitIdle runtime.toolbayAwaitIdle
func awaitIdle() (until int64)

type waiter struct {
	event *poll.Pollable
	ready chan struct{}
}

var (
	// The watcher holds the lock while it uses the events, so that none is dropped meanwhile.
	lock       sync.Mutex
	waiters    []*waiter
	hasWatcher bool
)

// For waits until the event has happened or the context has ended. It drops the event.
func For(ctx context.Context, event *poll.Pollable) error {
	defer event.Drop()
	own := &waiter{event: event, ready: make(chan struct{})}
	add(own)
	select {
	case <-own.ready:
		return nil
	case <-ctx.Done():
		remove(own)
		return context.Cause(ctx)
	}
}

func add(own *waiter) {
	lock.Lock()
	defer lock.Unlock()
	waiters = append(waiters, own)
	if !hasWatcher {
		hasWatcher = true
		go watch()
	}
}

func remove(own *waiter) {
	lock.Lock()
	defer lock.Unlock()
	waiters = slices.DeleteFunc(waiters, func(other *waiter) bool { return other == own })
}

func watch() {
	for wakeReady(awaitIdle()) {
	}
}

// wakeReady blocks until an event has happened or the time has come. It returns false if nobody was waiting.
func wakeReady(until int64) bool {
	lock.Lock()
	defer lock.Unlock()
	if len(waiters) == 0 {
		hasWatcher = false
		return false
	}
	var events []*poll.Pollable
	for _, each := range waiters {
		events = append(events, each.event)
	}
	if until != 0 {
		timer := clock.SubscribeInstant(uint64(until))
		defer timer.Drop()
		events = append(events, timer)
	}
	for _, index := range poll.Poll(events) {
		if int(index) < len(waiters) {
			close(waiters[index].ready)
			waiters[index] = nil
		}
	}
	waiters = slices.DeleteFunc(waiters, func(each *waiter) bool { return each == nil })
	return true
}
