package toolbay

import (
	_ "toolbay/internal/bindings/wit_exports" // The contract's functions.
	_ "toolbay/internal/outgoing"             // What net/http sends through, in a plugin that uses it.
)
