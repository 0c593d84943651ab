//go:build wasip1

// Package export_toolbay_plugin_completions implements that interface, under the name that the bindings call.
package export_toolbay_plugin_completions

import (
	"encoding/json"
	"strings"

	wit "toolbay/internal/abi/types"
	completions "toolbay/internal/bindings/toolbay_plugin_completions"
	"toolbay/internal/core"
	"toolbay/internal/serve"
)

func Complete(target completions.Target, argument, typed, others string) wit.Result[[]string, completions.Stop] {
	return serve.Call(func(*core.Round) ([]string, error) {
		var entry core.Entry
		if target.Tag() == completions.TargetPrompt {
			entry, _ = serve.Find(core.Prompts, target.Prompt())
		} else {
			entry, _ = serve.Find(core.Resources, target.Template())
		}
		var chosen map[string]string
		if err := json.Unmarshal([]byte(others), &chosen); err != nil || entry.Complete[argument] == nil {
			return nil, err
		}
		return entry.Complete[argument](strings.Clone(typed), chosen)
	})
}
