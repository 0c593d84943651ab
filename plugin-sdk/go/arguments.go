package toolbay

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"toolbay/internal/core"
)

// decode reads a function's arguments, and refuses a number that its type would round.
func decode[In any](arguments []byte) (in In, err error) {
	err = json.Unmarshal(arguments, &in)
	// Looking at each number would slow every call, so it waits until there is a reason.
	if err != nil || hasLongNumber(arguments) {
		if problem := checkNumbers(arguments, reflect.TypeFor[In]()); problem != nil {
			return in, core.InvalidArguments{Cause: problem}
		}
	}
	if err != nil {
		return in, core.InvalidArguments{Cause: errors.New(excerpt(err.Error()))}
	}
	return in, nil
}

// excerpt leaves out the middle of a long text, so that an error does not repeat a large input.
func excerpt(text string) string {
	const kept = 100
	if len(text) <= 2*kept {
		return text
	}
	return strings.ToValidUTF8(text[:kept]+"…"+text[len(text)-kept:], "")
}

func checkNumbers(arguments []byte, of reflect.Type) error {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return checkValue(value, of, nil)
}

// checkValue looks at each number in a value, with the type that encoding/json gives it.
func checkValue(value any, of reflect.Type, path []string) error {
	for of.Kind() == reflect.Pointer {
		of = of.Elem()
	}
	// Such a type, as big.Int is, gets the number's own text.
	if reflect.PointerTo(of).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	switch value := value.(type) {
	case json.Number:
		if err := checkNumber(value.String(), of); err != nil {
			return fmt.Errorf("`%s`: %w", excerpt(strings.Join(path, ".")), err)
		}
	case []any:
		for index, item := range value {
			if err := checkValue(item, memberType(of), append(path, strconv.Itoa(index))); err != nil {
				return err
			}
		}
	case map[string]any:
		if of.Kind() == reflect.Struct {
			return checkFields(value, of, path)
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := checkValue(value[key], memberType(of), append(path, key)); err != nil {
				return err
			}
		}
	}
	return nil
}

// memberType is the type of a slice's, an array's or a map's values. Those within an interface are interfaces too.
func memberType(of reflect.Type) reflect.Type {
	if kind := of.Kind(); kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map {
		return of.Elem()
	}
	return of
}

func checkFields(object map[string]any, of reflect.Type, path []string) error {
	for _, each := range fieldsOf(of) {
		value := object[each.name]
		if text, isText := value.(string); isText && each.quoted && isNumber(text) {
			value = json.Number(text)
		}
		if err := checkValue(value, each.Type, append(path, each.name)); err != nil {
			return err
		}
	}
	return nil
}

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return !errors.Is(err, strconv.ErrSyntax)
}

func checkNumber(literal string, of reflect.Type) error {
	const unfit = "%s does not fit; send a whole number from %d to %d"
	switch kind := of.Kind(); {
	case kind == reflect.Interface:
		return checkFloat(literal, 64)
	case kind == reflect.Float32 || kind == reflect.Float64:
		return checkFloat(literal, of.Bits())
	case kind >= reflect.Int && kind <= reflect.Int64:
		if _, err := strconv.ParseInt(literal, 10, of.Bits()); err != nil {
			largest := int64(math.MaxInt64) >> (64 - of.Bits())
			return fmt.Errorf(unfit, excerpt(literal), -largest-1, largest)
		}
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		if _, err := strconv.ParseUint(literal, 10, of.Bits()); err != nil {
			return fmt.Errorf(unfit, excerpt(literal), 0, uint64(math.MaxUint64)>>(64-of.Bits()))
		}
	}
	return nil
}
