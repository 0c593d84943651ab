//go:build !wasip1

package core

import (
	"maps"
	"slices"
	"sync"
)

// In a native test the call is from the tenant "default", and storage is in memory.

var (
	stored = map[string][]byte{}
	lock   sync.Mutex
)

func Tenant() string                    { return "default" }
func Subject() string                   { return "" }
func CallID() string                    { return "" }
func ClientCapabilities() string        { return "{}" }
func RequestMeta() string               { return "{}" }
func InTask() bool                      { return true }
func Answer(string) string              { return "" }
func SavedState() []byte                { return nil }
func Progress(float64, float64, string) {}
func Log(uint8, string)                 {}
func Changed(string)                    {}

func Get(key string) ([]byte, error) {
	lock.Lock()
	defer lock.Unlock()
	return stored[key], nil
}

func Set(key string, value []byte) error {
	return Update(key, func([]byte) ([]byte, error) { return value, nil })
}

func Delete(key string) error {
	lock.Lock()
	defer lock.Unlock()
	delete(stored, key)
	return nil
}

func Keys() ([]string, error) {
	lock.Lock()
	defer lock.Unlock()
	return slices.Sorted(maps.Keys(stored)), nil
}

func Update(key string, change func([]byte) ([]byte, error)) error {
	lock.Lock()
	defer lock.Unlock()
	value, err := change(stored[key])
	if err == nil {
		stored[key] = value
	}
	return err
}
