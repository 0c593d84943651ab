package toolbay

import (
	"encoding/json"
	"fmt"
	"reflect"

	"toolbay/internal/core"
)

// Level is a log message's severity.
type Level uint8

// The levels, in MCP's order.
const (
	Debug Level = iota
	Info
	Notice
	Warning
	Error
	Critical
	Alert
	Emergency
)

// Context is what a function can learn of, report about, and ask during its call.
//
// A question without an answer is an error. Return it: the host asks, and the function runs again
// from its start, so ask before acting. To put several questions in one round, ask them all first.
type Context struct {
	// Answers is for native tests: the client's answers, by key, in MCP's JSON.
	Answers map[string]Object
	round   *core.Round
}

func (c *Context) pending() *core.Round {
	if c.round == nil {
		c.round = &core.Round{}
	}
	return c.round
}

func parse(text string) (object Object) {
	_ = json.Unmarshal([]byte(text), &object) // The host wrote it, or it is empty.
	return object
}

// Tenant is the caller's tenant.
func (*Context) Tenant() string { return core.Tenant() }

// Subject is who is calling, where the host authenticates its clients.
func (*Context) Subject() string { return core.Subject() }

// CallID is the same in every round of one call.
func (*Context) CallID() string { return core.CallID() }

// Meta is the request's _meta.
func (*Context) Meta() Object { return parse(core.RequestMeta()) }

// ClientCapabilities is what this plugin may ask of the client.
func (*Context) ClientCapabilities() Object { return parse(core.ClientCapabilities()) }

// Progress reports to the caller. A total of zero is unknown.
func (*Context) Progress(done, total float64, message string) { core.Progress(done, total, message) }

// Log goes to the caller. Printing goes to the operator's log.
func (*Context) Log(level Level, message string) { core.Log(uint8(level), message) }

// Changed tells subscribers of a change to "tools", "prompts", "resources", or the resource with this URI.
func (*Context) Changed(what string) { core.Changed(what) }

// Save keeps a value for the later rounds of this call.
func (c *Context) Save(state any) (err error) {
	c.pending().State, err = json.Marshal(state)
	return err
}

// Saved reads what Save last kept into state, and says whether there was anything.
func (c *Context) Saved(state any) bool {
	return json.Unmarshal(c.pending().State, state) == nil || json.Unmarshal(core.SavedState(), state) == nil
}

// BecomeTask goes on as a task, starting the function again.
func (c *Context) BecomeTask(required bool) error {
	if core.InTask() {
		return nil
	}
	c.pending().NeedsTask, c.pending().TaskRequired = true, required
	return core.ErrPaused
}

// Request asks any question, in MCP's JSON, and reads the answer into result. An answer that does
// not fit is asked for again.
func (c *Context) Request(key, method string, params Object, result any) error {
	answer := []byte(core.Answer(key))
	if given, found := c.Answers[key]; found {
		answer, _ = json.Marshal(given)
	}
	if json.Unmarshal(answer, result) == nil {
		return nil
	}
	return c.pause(key, method, params)
}

func (c *Context) pause(key, method string, params Object) error {
	c.pending().Questions = append(c.pending().Questions, core.Question{Key: key, Method: method, Params: params})
	return core.ErrPaused
}

func (c *Context) elicit(key string, params Object, form any, required []string) error {
	const method = "elicitation/create"
	var answer struct {
		Action  string
		Content map[string]json.RawMessage
	}
	if err := c.Request(key, method, params, &answer); err != nil {
		return err
	}
	if answer.Action != "accept" {
		return fmt.Errorf("The user did not accept: %s", params["message"])
	}
	content, _ := json.Marshal(answer.Content)
	fits := json.Unmarshal(content, form) == nil
	for _, name := range required {
		fits = fits && answer.Content[name] != nil
	}
	if !fits {
		return c.pause(key, method, params)
	}
	return nil
}

// Ask shows a form with the fields of the struct that form points to, and fails if the user declines.
func (c *Context) Ask(key, message string, form any) error {
	schema := structSchema(reflect.TypeOf(form).Elem(), false, nil)
	delete(schema, "additionalProperties") // A form's schema has no place for it.
	return c.elicit(key, Object{"message": message, "requestedSchema": schema}, form, schema["required"].([]string))
}

// Confirm fails unless the user accepts.
func (c *Context) Confirm(key, message string) error { return c.Ask(key, message, &struct{}{}) }

// OpenURL asks the user to open a page, and fails if they decline.
func (c *Context) OpenURL(key, message, url string) error {
	return c.elicit(key, Object{"mode": "url", "message": message, "url": url}, &struct{}{}, nil)
}

// Sample asks the client's model. It needs the grant client = ["sampling"].
func (c *Context) Sample(key, prompt string, maxTokens int) (string, error) {
	var answer struct{ Content struct{ Text string } }
	params := Object{"messages": []Object{{"role": "user", "content": Text(prompt)}}, "maxTokens": maxTokens}
	err := c.Request(key, "sampling/createMessage", params, &answer)
	return answer.Content.Text, err
}

// Root is a folder that the user has open in the client. It is not a grant.
type Root struct{ URI, Name string }

// Roots needs the grant client = ["roots"].
func (c *Context) Roots(key string) ([]Root, error) {
	var answer struct{ Roots []Root }
	err := c.Request(key, "roots/list", Object{}, &answer)
	return answer.Roots, err
}
