package rand

import _ "unsafe" // For go:linkname.

//go:linkname toolbayNoteOwnValue runtime.toolbayNoteOwnValue
func toolbayNoteOwnValue()

// Each function of the package that draws a number gets its generator here.
//
//toolbay:replace func globalRand(
func globalRand() *Rand {
	toolbayNoteOwnValue()
	return globalRandOriginal()
}
