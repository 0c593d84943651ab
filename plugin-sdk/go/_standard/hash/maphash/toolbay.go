package maphash

import _ "unsafe" // For go:linkname.

//go:linkname toolbayNoteOwnValue runtime.toolbayNoteOwnValue
func toolbayNoteOwnValue()

// A seed is a random number, and programs use one to seed their own generators.
//
//toolbay:replace func MakeSeed(
func MakeSeed() Seed {
	toolbayNoteOwnValue()
	return MakeSeedOriginal()
}
