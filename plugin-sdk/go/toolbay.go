// Package toolbay makes Toolbay plugins of plain Go functions. Add them in an init function:
// a plugin's main is never run.
package toolbay

import (
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"toolbay/internal/core"
)

type (
	// Object is a JSON object.
	Object = core.Object
	// Block is a content block, in MCP's JSON.
	Block = core.Block
	// Output is a tool's whole result, for when a plain return value says too little.
	Output = core.Output
	// Message is one message of a prompt.
	Message = core.Message
	// Document is a resource's contents. Its URI and MimeType default to the resource's.
	Document = core.Document
	// Completers suggest values, for each argument by name.
	Completers = map[string]func(typed string, others map[string]string) ([]string, error)
)

// ErrNotFound says that there is no such resource.
var ErrNotFound = core.ErrNotFound

// Text is a block of text.
func Text(text string) Block { return Block{"type": "text", "text": text} }

// Media is an image or, by its type, a sound.
func Media(mimeType string, data []byte) Block {
	kind, _, _ := strings.Cut(mimeType, "/")
	return Block{"type": kind, "mimeType": mimeType, "data": base64.StdEncoding.EncodeToString(data)}
}

// Link points to a resource that the client can read.
func Link(uri, name string) Block { return Block{"type": "resource_link", "uri": uri, "name": name} }

// Tool describes a tool. Extra has further MCP fields, such as "icons", "annotations" and "_meta".
type Tool struct {
	Name, Title, Description string
	ReadOnly, Idempotent     bool
	// Task runs it as a task where the client can, and TaskRequired only so.
	Task, TaskRequired bool
	Extra              Object
}

// Prompt describes a prompt.
type Prompt struct {
	Name, Title, Description string
	Complete                 Completers
	Extra                    Object
}

// Resource describes a resource. Its URI can be an RFC 6570 template, such as note://{name}.
type Resource struct {
	URI, Name, Title, Description, MimeType string
	Complete                                Completers
	Extra                                   Object
}

func definition(name, title, description string, own, extra Object) Object {
	own["name"], own["description"] = name, description
	if title != "" {
		own["title"] = title
	}
	maps.Copy(own, extra)
	return own
}

func add(table *[]core.Entry, entry core.Entry) {
	if slices.ContainsFunc(*table, func(other core.Entry) bool { return other.Key == entry.Key }) {
		panic(entry.Key + " is defined twice")
	}
	*table = append(*table, entry)
}

// AddTool serves a function as a tool. In is a struct, and gives the input schema. Out is a
// string, a Block, an Output, or a type that becomes structured output.
func AddTool[In, Out any](tool Tool, handler func(*Context, In) (Out, error)) {
	describe := func() Object {
		own := Object{"inputSchema": schemaOf(reflect.TypeFor[In](), false, nil)}
		switch any(new(Out)).(type) {
		case *string, *Block, *Output:
		default:
			if schema := schemaOf(reflect.TypeFor[Out](), true, nil); schema["type"] != "string" && len(schema) > 0 {
				own["outputSchema"] = schema
			}
		}
		if tool.ReadOnly || tool.Idempotent {
			own["annotations"] = Object{"readOnlyHint": tool.ReadOnly, "idempotentHint": tool.Idempotent || tool.ReadOnly}
		}
		return definition(tool.Name, tool.Title, tool.Description, own, tool.Extra)
	}
	run := func(round *core.Round, _ string, arguments []byte) (any, error) {
		ctx := &Context{round: round}
		in, err := decode[In](arguments)
		if err == nil && (tool.Task || tool.TaskRequired) {
			err = ctx.BecomeTask(tool.TaskRequired)
		}
		if err != nil {
			return nil, err
		}
		out, err := handler(ctx, in)
		switch out := any(out).(type) {
		case nil:
			return Output{}, err
		case Output:
			return out, err
		case Block:
			return Output{Content: []Block{out}}, err
		case string:
			return Output{Content: []Block{Text(out)}}, err
		}
		if value := reflect.ValueOf(out); err == nil && value.Kind() == reflect.Pointer && value.IsNil() {
			return nil, errors.New(tool.Name + " returned nil, and no error")
		}
		// By its address, so that marshalers with pointer receivers count.
		return Output{Structured: &out}, err
	}
	add(&core.Tools, core.Entry{Key: tool.Name, Describe: describe, Run: run, Types: []any{(*In)(nil), (**Out)(nil)}})
}

// AddPrompt serves a function as a prompt. In is a struct of strings.
func AddPrompt[In any](prompt Prompt, handler func(*Context, In) ([]Message, error)) {
	describe := func() Object {
		arguments := []Object{}
		for _, field := range fieldsOf(reflect.TypeFor[In]()) {
			arguments = append(arguments, Object{"name": field.name, "description": field.description(), "required": field.required})
		}
		return definition(prompt.Name, prompt.Title, prompt.Description, Object{"arguments": arguments}, prompt.Extra)
	}
	run := func(round *core.Round, _ string, arguments []byte) (any, error) {
		in, err := decode[In](arguments)
		if err != nil {
			return nil, err
		}
		return handler(&Context{round: round}, in)
	}
	add(&core.Prompts, core.Entry{Key: prompt.Name, Describe: describe, Run: run, Complete: prompt.Complete, Types: []any{(*In)(nil)}})
}

// AddResource serves a function as a resource. It gets the template's variables.
func AddResource(resource Resource, handler func(*Context, map[string]string) (Document, error)) {
	describe := func() Object {
		own := Object{"uri": resource.URI, "mimeType": resource.MimeType}
		return definition(resource.Name, resource.Title, resource.Description, own, resource.Extra)
	}
	run := func(round *core.Round, uri string, arguments []byte) (any, error) {
		variables, err := decode[map[string]string](arguments)
		if err != nil {
			return nil, err
		}
		document, err := handler(&Context{round: round}, variables)
		document.URI, document.MimeType = cmp.Or(document.URI, uri), cmp.Or(document.MimeType, resource.MimeType)
		return []Document{document}, err
	}
	add(&core.Resources, core.Entry{Key: resource.URI, Describe: describe, Run: run, Complete: resource.Complete})
}

// AddListing adds a function that returns more resources to list, in MCP's JSON. A template must
// answer for them.
func AddListing(list func() ([]Object, error)) { core.Listings = append(core.Listings, list) }
