// Package toolbaytest lets a test call a tool of the built plugin, in the real sandbox.
package toolbaytest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Call is a call of one of the project's tools. The project is built first if it has changed.
type Call struct {
	Tool string
	// Arguments is anything that marshals to a JSON object, or nil.
	Arguments any
	// Flags are those of `toolbay call`, such as {"--network", url}. Without any, the plugin has no grants.
	Flags []string
	// Secrets has the value of each secret that a --secret flag grants.
	Secrets map[string]string
}

// Called is what a tool returned.
type Called struct {
	// Text has the text blocks, joined by line breaks.
	Text string
	// Structured is the structured content with no spaces, or nil.
	Structured json.RawMessage `json:"structuredContent"`
	// IsError says whether the tool failed. Text then says why.
	IsError bool
	// Content has every block, as an MCP client gets it.
	Content []map[string]any
	// Log is what the build and the plugin printed.
	Log string
}

// Run fails the test if the tool could not be called, as when the build fails or there is no such tool.
// It runs toolbay from PATH, or the program that the variable TOOLBAY names.
func (call Call) Run(t testing.TB) Called {
	t.Helper()
	if call.Arguments == nil {
		call.Arguments = struct{}{}
	}
	arguments, err := json.Marshal(call.Arguments)
	if err != nil {
		t.Fatalf("the arguments are not JSON: %v", err)
	}
	words := append([]string{"call", call.Tool, "-", "--json", "--project", "."}, call.Flags...)
	command := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("TOOLBAY"), "toolbay"), words...)
	command.Env = os.Environ()
	for name, value := range call.Secrets {
		command.Env = append(command.Env, name+"="+value)
	}
	var log strings.Builder
	command.Stdin = bytes.NewReader(arguments)
	command.Stderr = &log
	printed, err := command.Output()
	if command.Process == nil {
		t.Fatalf("cannot run toolbay; put it on PATH, or set TOOLBAY to its path: %v", err)
	}
	called := Called{Log: log.String()}
	var compact bytes.Buffer
	if json.Compact(&compact, printed) != nil || json.Unmarshal(compact.Bytes(), &called) != nil {
		t.Fatalf("the tool could not be called:\n%s", called.Log)
	}
	var texts []string
	for _, block := range called.Content {
		if text, isText := block["text"].(string); isText {
			texts = append(texts, text)
		}
	}
	called.Text = strings.Join(texts, "\n")
	return called
}
