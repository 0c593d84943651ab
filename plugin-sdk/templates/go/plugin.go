package main

import "toolbay"

type Greeting struct {
	Name    string `json:"name" description:"Whom to greet."`
	Excited bool   `json:"excited,omitempty"`
}

func greet(_ *toolbay.Context, in Greeting) (string, error) {
	if in.Excited {
		return "Hello, " + in.Name + "!", nil
	}
	return "Hello, " + in.Name + ".", nil
}

func init() {
	toolbay.AddTool(toolbay.Tool{Name: "greet", Description: "Greet someone.", ReadOnly: true}, greet)
}

// A plugin's main is never run.
func main() {}
