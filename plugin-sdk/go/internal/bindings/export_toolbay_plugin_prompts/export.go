//go:build wasip1

// Package export_toolbay_plugin_prompts implements that interface, under the name that the bindings call.
package export_toolbay_plugin_prompts

import (
	wit "toolbay/internal/abi/types"
	prompts "toolbay/internal/bindings/toolbay_plugin_prompts"
	"toolbay/internal/core"
	"toolbay/internal/serve"
)

func ListPrompts() wit.Result[[]prompts.Prompt, string] {
	return serve.List(core.Prompts, nil, func(d core.Object) prompts.Prompt {
		prompt := prompts.Prompt{Name: serve.Take(d, "name"), Description: core.Optional(serve.Take(d, "description"))}
		for _, each := range d["arguments"].([]core.Object) {
			description := core.Optional(serve.Take(each, "description"))
			prompt.Parameters = append(prompt.Parameters, prompts.Parameter{Name: serve.Take(each, "name"), Description: description, Required: each["required"] == true})
		}
		prompt.Extra = wit.Some(serve.JSON(d))
		return prompt
	})
}

func GetPrompt(name, arguments string) wit.Result[prompts.Conversation, prompts.Stop] {
	return serve.Call(func(round *core.Round) (result prompts.Conversation, err error) {
		value, err := serve.Run(core.Prompts, round, name, arguments)
		messages, _ := value.([]core.Message)
		for _, message := range messages {
			role := prompts.RoleUser
			if message.FromAssistant {
				role = prompts.RoleAssistant
			}
			result.Messages = append(result.Messages, prompts.Message{Role: role, Content: serve.Content(message.Content)})
		}
		return result, err
	})
}
