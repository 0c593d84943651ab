// Formats Go code as gofmt does.
package main

import (
	"errors"
	"go/format"
	"go/scanner"
	"strings"

	"toolbay"
)

type input struct {
	Source string `json:"source" description:"A file, or some declarations or statements."`
}

func gofmt(_ *toolbay.Context, in input) (string, error) {
	formatted, err := format.Source([]byte(in.Source))
	if err != nil {
		var all strings.Builder
		scanner.PrintError(&all, err)
		return "", errors.New(all.String())
	}
	return string(formatted), nil
}

func init() {
	description := "Format Go code as gofmt does, or list its syntax errors."
	toolbay.AddTool(toolbay.Tool{Name: "gofmt", Description: description, ReadOnly: true}, gofmt)
}

func main() {}
