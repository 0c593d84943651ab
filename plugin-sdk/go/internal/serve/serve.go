//go:build wasip1

// Package serve runs the table in core for the exported interfaces.
package serve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"toolbay/internal/abi/runtime"
	wit "toolbay/internal/abi/types"
	types "toolbay/internal/bindings/toolbay_plugin_types"
	preopens "toolbay/internal/bindings/wasi_filesystem_preopens"
	"toolbay/internal/core"
	"toolbay/internal/startup"
)

// JSON panics on a value that has no form in JSON, which Call reports.
func JSON(value any) string {
	// By its address, or a big.Int in a struct would be written as {}.
	if value != nil {
		address := reflect.New(reflect.TypeOf(value))
		address.Elem().Set(reflect.ValueOf(value))
		value = address.Interface()
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return text.String()
}

// Take removes a typed field from a definition, so that the rest can go as `extra`.
func Take(definition core.Object, field string) string {
	value := definition[field]
	delete(definition, field)
	if text, isText := value.(string); isText || value == nil {
		return text
	}
	return JSON(value)
}

// Meta is the `extra` that holds a _meta.
func Meta(meta core.Object) wit.Option[string] {
	if meta == nil {
		return wit.None[string]()
	}
	return wit.Some(JSON(core.Object{"_meta": meta}))
}

// Content converts a block.
func Content(block core.Block) types.Content {
	if text, isText := block["text"].(string); isText && len(block) == 2 {
		return types.MakeContentText(core.Valid(text))
	}
	return types.MakeContentOther(JSON(block))
}

// Find returns the entry with this key.
func Find(table []core.Entry, key string) (core.Entry, error) {
	if index := slices.IndexFunc(table, func(entry core.Entry) bool { return entry.Key == key }); index >= 0 {
		return table[index], nil
	}
	return core.Entry{}, core.ErrNotFound
}

func guarded[T any](work func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// The frames above the panic are this function's own.
			_, frames, _ := strings.Cut(string(debug.Stack()), "\npanic(")
			frames, _, _ = strings.Cut(strings.SplitN(frames+"\n\n", "\n", 3)[2], "\ntoolbay.")
			err = fmt.Errorf("panic: %v\n%s", cause, frames)
			fmt.Fprintln(os.Stderr, err)
		}
	}()
	return work()
}

// List describes a table.
func List[T any](table []core.Entry, more []func() ([]core.Object, error), entry func(core.Object) T) wit.Result[[]T, string] {
	startup.BeginCall()
	defer runtime.Reuse()
	listed, err := guarded(func() (listed []T, err error) {
		for _, each := range table {
			listed = append(listed, entry(each.Describe()))
		}
		for _, list := range more {
			definitions, err := list()
			if err != nil {
				return nil, err
			}
			for _, definition := range definitions {
				listed = append(listed, entry(maps.Clone(definition)))
			}
		}
		return listed, nil
	})
	if err != nil {
		return wit.Err[[]T](core.Valid(err.Error()))
	}
	return wit.Ok[[]T, string](listed)
}

// Call runs one round, and turns its error or panic into the reason that it stopped.
func Call[T any](work func(*core.Round) (T, error)) wit.Result[T, types.Stop] {
	startup.BeginCall()
	defer runtime.Reuse()
	var round core.Round
	value, err := guarded(func() (T, error) { return work(&round) })
	if err == nil && len(round.Questions) == 0 && !round.NeedsTask {
		return wit.Ok[T, types.Stop](value)
	}
	return wit.Err[T](stop(&round, err))
}

func stop(round *core.Round, err error) types.Stop {
	switch {
	case len(round.Questions) > 0:
		var pause types.Pause
		for _, asked := range round.Questions {
			pause.Questions = append(pause.Questions, types.Question{Key: asked.Key, Method: asked.Method, Params: JSON(asked.Params)})
		}
		if round.State != nil {
			pause.State = wit.Some(round.State)
		}
		return types.MakeStopNeedsInput(pause)
	case round.TaskRequired:
		return types.MakeStopNeedsTask(types.TaskNeedRequired)
	case round.NeedsTask:
		return types.MakeStopNeedsTask(types.TaskNeedPreferred)
	case errors.Is(err, core.ErrNotFound):
		return types.MakeStopNotFound()
	case errors.As(err, &core.InvalidArguments{}):
		return types.MakeStopInvalidArguments(core.Valid(err.Error()))
	case errors.As(err, new(*fs.PathError)):
		var folders []string
		for _, folder := range preopens.GetDirectories() {
			if folder.F1 != temporaryFolder {
				folders = append(folders, folder.F1)
			}
			folder.F0.Drop()
		}
		err = fmt.Errorf("%w\nGranted folders: %s", err, cmp.Or(strings.Join(folders, ", "), "none"))
	}
	return types.MakeStopFailed(core.Valid(err.Error()))
}

// temporaryFolder is where the host puts the folder that needs no grant.
const temporaryFolder = "/.tmp"

// Run runs the entry with this key.
func Run(table []core.Entry, round *core.Round, key, arguments string) (any, error) {
	entry, err := Find(table, key)
	if err != nil {
		return nil, err
	}
	return entry.Run(round, key, []byte(arguments))
}
