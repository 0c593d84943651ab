// Package core is what the public API and the WebAssembly exports share: the table of what the
// plugin offers, the ways in which a call ends, and the host.
package core

import "errors"

// Object is a JSON object.
type Object = map[string]any

// Entry is a tool, a prompt or a resource.
type Entry struct {
	// Key is its name, or a resource's URI or template.
	Key      string
	Describe func() Object
	// Run returns an Output, a []Message or a []Document.
	Run      func(round *Round, key string, arguments []byte) (any, error)
	Complete map[string]func(typed string, others map[string]string) ([]string, error)
	// Types has a nil pointer to each type that Run reads or writes as JSON.
	Types []any
}

var (
	Tools, Prompts, Resources []Entry
	Listings                  []func() ([]Object, error)
)

// Block is a content block, in MCP's JSON.
type Block map[string]any

// Output is a tool's whole result.
type Output struct {
	Content    []Block
	Structured any
	IsError    bool
	Meta       Object
}

// Message is one message of a prompt.
type Message struct {
	FromAssistant bool
	Content       Block
}

// Document is a resource's contents: Blob if that is not nil, and otherwise Text.
type Document struct {
	URI, MimeType, Text string
	Blob                []byte
	Meta                Object
}

// Question is something to ask of the client.
type Question struct {
	Key, Method string
	Params      Object
}

// Round records why this run of a function must end, whatever the function does with its error.
type Round struct {
	Questions               []Question
	State                   []byte
	NeedsTask, TaskRequired bool
}

var (
	ErrNotFound = errors.New("not found")
	ErrPaused   = errors.New("waiting for the client")
)

// InvalidArguments says why the arguments do not fit the function's types.
type InvalidArguments struct{ Cause error }

func (e InvalidArguments) Error() string { return e.Cause.Error() }
