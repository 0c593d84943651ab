package main

import (
	"os"

	"toolbay"
)

var prefix = os.Getenv("PREFIX")

type Arguments struct {
	Message string `json:"message"`
}

func echo(_ *toolbay.Context, in Arguments) (string, error) {
	return prefix + in.Message, nil
}

func init() {
	toolbay.AddTool(toolbay.Tool{Name: "echo", Description: "Repeat a message back."}, echo)
}

func main() {}
