//go:build wasip1

// Package export_toolbay_plugin_tools implements that interface, under the name that the bindings call.
package export_toolbay_plugin_tools

import (
	wit "toolbay/internal/abi/types"
	tools "toolbay/internal/bindings/toolbay_plugin_tools"
	"toolbay/internal/core"
	"toolbay/internal/serve"
)

func ListTools() wit.Result[[]tools.Tool, string] {
	return serve.List(core.Tools, nil, func(d core.Object) tools.Tool {
		return tools.Tool{
			Name:         serve.Take(d, "name"),
			Description:  serve.Take(d, "description"),
			InputSchema:  serve.Take(d, "inputSchema"),
			OutputSchema: core.Optional(serve.Take(d, "outputSchema")),
			Extra:        wit.Some(serve.JSON(d)),
		}
	})
}

func CallTool(name, arguments string) wit.Result[tools.Output, tools.Stop] {
	return serve.Call(func(round *core.Round) (result tools.Output, err error) {
		value, err := serve.Run(core.Tools, round, name, arguments)
		if err != nil {
			return result, err
		}
		output := value.(core.Output)
		result.IsError, result.Extra = output.IsError, serve.Meta(output.Meta)
		for _, block := range output.Content {
			result.Content = append(result.Content, serve.Content(block))
		}
		if output.Structured != nil {
			result.Structured = wit.Some(serve.JSON(output.Structured))
		}
		return result, nil
	})
}
