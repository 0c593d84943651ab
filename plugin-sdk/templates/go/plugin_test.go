// Run this with `go test`.

package main

import (
	"testing"

	"toolbay"
)

func TestItGreets(t *testing.T) {
	if got, _ := greet(&toolbay.Context{}, Greeting{Name: "Ada"}); got != "Hello, Ada." {
		t.Errorf("got %q", got)
	}
}
