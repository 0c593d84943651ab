package core

import (
	"bytes"
	"errors"
	"strings"

	wit "toolbay/internal/abi/types"
	host "toolbay/internal/bindings/toolbay_plugin_context"
	atomics "toolbay/internal/bindings/wasi_keyvalue_atomics"
	store "toolbay/internal/bindings/wasi_keyvalue_store"
)

// Optional is nothing for a zero value.
func Optional[T comparable](value T) wit.Option[T] {
	if value == *new(T) {
		return wit.None[T]()
	}
	return wit.Some(value)
}

// What the host hands over lasts only until the call ends, so whatever an author can keep is a copy.

func Tenant() string                  { return strings.Clone(host.Tenant()) }
func Subject() string                 { return strings.Clone(host.Subject().Some()) }
func CallID() string                  { return strings.Clone(host.CallId()) }
func ClientCapabilities() string      { return host.ClientCapabilities() }
func RequestMeta() string             { return host.RequestMeta() }
func InTask() bool                    { return host.InTask() }
func Answer(key string) string        { return host.Answer(key).Some() }
func SavedState() []byte              { return host.SavedState().Some() }
func Log(level uint8, message string) { host.Log(level, Valid(message)) }

func Progress(done, total float64, message string) {
	host.Progress(done, Optional(total), Optional(Valid(message)))
}

func Changed(what string) {
	lists := map[string]host.Change{"tools": host.MakeChangeTools(), "prompts": host.MakeChangePrompts(), "resources": host.MakeChangeResources()}
	change, isList := lists[what]
	if !isList {
		change = host.MakeChangeDocument(what)
	}
	host.Changed(change)
}

// Valid makes a Go string one that can cross into the host.
func Valid(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

func failure(cause store.Error) error {
	if cause.Tag() == store.ErrorOther {
		return errors.New(strings.Clone(cause.Other()))
	}
	return errors.New("storage is not granted")
}

// bucket is nil until it has been opened, so that each call without the grant has its own denial.
var bucket *store.Bucket

func inBucket[T any](work func(*store.Bucket) wit.Result[T, store.Error]) (T, error) {
	if bucket == nil {
		opened := store.Open("default")
		if opened.Failed() {
			return *new(T), failure(opened.Err())
		}
		bucket = opened.Ok()
	}
	outcome := work(bucket)
	if outcome.Failed() {
		return outcome.Ok(), failure(outcome.Err())
	}
	return outcome.Ok(), nil
}

func Get(key string) ([]byte, error) {
	value, err := inBucket(func(b *store.Bucket) wit.Result[wit.Option[[]byte], store.Error] { return b.Get(key) })
	return bytes.Clone(value.Some()), err
}

func Set(key string, value []byte) error {
	_, err := inBucket(func(b *store.Bucket) wit.Result[wit.Unit, store.Error] { return b.Set(key, value) })
	return err
}

func Delete(key string) error {
	_, err := inBucket(func(b *store.Bucket) wit.Result[wit.Unit, store.Error] { return b.Delete(key) })
	return err
}

func Keys() (keys []string, err error) {
	for page := (store.KeyResponse{}); ; {
		page, err = inBucket(func(b *store.Bucket) wit.Result[store.KeyResponse, store.Error] { return b.ListKeys(page.Cursor) })
		for _, key := range page.Keys {
			keys = append(keys, strings.Clone(key))
		}
		if page.Cursor.Tag() == wit.OptionNone {
			return keys, err
		}
	}
}

func Update(key string, change func([]byte) ([]byte, error)) error {
	cas, err := inBucket(func(b *store.Bucket) wit.Result[*atomics.Cas, store.Error] { return atomics.CasNew(b, key) })
	for err == nil {
		var value []byte
		if value, err = change(bytes.Clone(cas.Current().Ok().Some())); err != nil {
			cas.Drop()
			break
		}
		swapped := atomics.Swap(cas, value)
		if !swapped.Failed() {
			break
		}
		if swapped.Err().Tag() == atomics.CasErrorStoreError {
			return failure(swapped.Err().StoreError())
		}
		cas = swapped.Err().CasFailed()
	}
	return err
}
