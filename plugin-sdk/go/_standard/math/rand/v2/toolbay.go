package rand

import _ "unsafe" // For go:linkname.

//go:linkname toolbayNoteOwnValue runtime.toolbayNoteOwnValue
func toolbayNoteOwnValue()

// Each function of the package that draws a number gets it here.
//
//toolbay:replace func (runtimeSource) Uint64(
func (source runtimeSource) Uint64() uint64 {
	toolbayNoteOwnValue()
	return source.Uint64Original()
}
