// Package storage keeps values between calls, as JSON. It needs the storage grant. In a native
// test the values are in memory.
package storage

import (
	"encoding/json"

	"toolbay/internal/core"
)

// Get returns a value, and whether there is one.
func Get[T any](key string) (value T, found bool, err error) {
	stored, err := core.Get(key)
	if err != nil || stored == nil {
		return value, false, err
	}
	err = json.Unmarshal(stored, &value)
	return value, true, err
}

// Set stores a value.
func Set(key string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return core.Set(key, encoded)
}

// Delete removes a value, if there is one.
func Delete(key string) error { return core.Delete(key) }

// Keys returns every key, in order.
func Keys() ([]string, error) { return core.Keys() }

// Update changes a value, or its zero, and returns it. If another call writes first, change runs
// again on that call's value. An error stores nothing.
func Update[T any](key string, change func(*T) error) (value T, err error) {
	err = core.Update(key, func(stored []byte) ([]byte, error) {
		value = *new(T)
		if stored != nil {
			if err := json.Unmarshal(stored, &value); err != nil {
				return nil, err
			}
		}
		if err := change(&value); err != nil {
			return nil, err
		}
		return json.Marshal(value)
	})
	return value, err
}

// Increment adds to a counter, and returns the sum.
func Increment(key string, by int64) (int64, error) {
	return Update(key, func(count *int64) error { *count += by; return nil })
}
