package toolbay

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
)

type field struct {
	reflect.StructField
	name     string
	required bool
	quoted   bool
	// How many embedded structs it is within.
	depth int
}

// description comes from this SDK's own tag, or else from that of the official Go SDK.
func (f field) description() string { return cmp.Or(f.Tag.Get("description"), f.Tag.Get("jsonschema")) }

// fieldsOf names a struct's fields as encoding/json does. A pointer or omitempty makes one optional.
func fieldsOf(of reflect.Type) (fields []field) {
	for index := range of.NumField() {
		each := of.Field(index)
		name, rest, _ := strings.Cut(each.Tag.Get("json"), ",")
		options, inner := strings.Split(rest, ","), each.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case each.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			for _, promoted := range fieldsOf(inner) {
				promoted.required = promoted.required && inner == each.Type
				promoted.depth++
				fields = append(fields, promoted)
			}
		case each.IsExported() && name != "-":
			optional := inner != each.Type || slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
			if name == "" {
				name = each.Name
			}
			fields = append(fields, field{each, name, !optional, slices.Contains(options, "string"), 0})
		}
	}
	// Of fields with one name the shallowest counts, or else the tagged one, or else none.
	all := slices.Clone(fields)
	rank := func(each field) int {
		if name, _, _ := strings.Cut(each.Tag.Get("json"), ","); name == "" {
			return 2*each.depth + 1
		}
		return 2 * each.depth
	}
	return slices.DeleteFunc(fields, func(each field) bool {
		rivals := 0
		for _, other := range all {
			if other.name == each.name && rank(other) <= rank(each) {
				rivals++
			}
		}
		return rivals > 1
	})
}

// schemaOf inlines everything. In output a nil pointer, slice or map is null.
// The tags `description:"..."`, `jsonschema:"..."` and `enum:"a,b"` add to a field's schema.
func schemaOf(of reflect.Type, output bool, within []reflect.Type) Object {
	asText, asJSON := reflect.TypeFor[encoding.TextUnmarshaler](), reflect.TypeFor[json.Unmarshaler]()
	if output {
		asText, asJSON = reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[json.Marshaler]()
	}
	var schema Object
	switch kind := of.Kind(); {
	case kind == reflect.Pointer:
		schema = schemaOf(of.Elem(), output, within)
	case of == reflect.TypeFor[time.Time]():
		return Object{"type": "string", "format": "date-time", "description": "Such as 2026-01-31T09:00:00Z."}
	case of == reflect.TypeFor[json.Number]():
		return Object{"type": "number"}
	// By its name, since the type itself would bring math/big into every plugin.
	case of.PkgPath() == "math/big" && of.Name() == "Int" && !output:
		return Object{"type": "integer"}
	case kind == reflect.Interface || reflect.PointerTo(of).Implements(asJSON) || slices.Contains(within, of):
		return Object{}
	case reflect.PointerTo(of).Implements(asText):
		return Object{"type": "string"}
	case kind == reflect.Bool:
		return Object{"type": "boolean"}
	case kind == reflect.String:
		return Object{"type": "string"}
	case kind >= reflect.Int && kind <= reflect.Int64:
		return Object{"type": "integer"}
	case kind >= reflect.Uint && kind <= reflect.Uintptr:
		return Object{"type": "integer", "minimum": 0}
	case kind == reflect.Float32 || kind == reflect.Float64:
		return Object{"type": "number"}
	case kind == reflect.Slice && of.Elem().Kind() == reflect.Uint8:
		schema = Object{"type": "string", "contentEncoding": "base64"}
	case kind == reflect.Slice || kind == reflect.Array:
		schema = Object{"type": "array", "items": schemaOf(of.Elem(), output, append(within, of))}
	case kind == reflect.Map:
		schema = Object{"type": "object", "properties": Object{}, "additionalProperties": schemaOf(of.Elem(), output, append(within, of))}
	case kind == reflect.Struct:
		return structSchema(of, output, append(within, of))
	default:
		panic(of.String() + " has no form in JSON")
	}
	// A tool's own result stays a plain object, since older clients take no other.
	if name, isTyped := schema["type"].(string); output && isTyped && (len(within) > 0 || of.Kind() != reflect.Pointer) {
		schema["type"] = []string{name, "null"}
	}
	return schema
}

func structSchema(of reflect.Type, output bool, within []reflect.Type) Object {
	properties, required := Object{}, []string{}
	for _, each := range fieldsOf(of) {
		schema := schemaOf(each.Type, output, within)
		if each.quoted {
			schema = Object{"type": "string"}
		}
		if description := each.description(); description != "" {
			schema["description"] = description
		}
		if choices := each.Tag.Get("enum"); choices != "" && !output {
			restrict(schema, strings.Split(choices, ","))
		}
		if properties[each.name] = schema; each.required {
			required = append(required, each.name)
		}
	}
	schema := Object{"type": "object", "properties": properties, "required": required}
	if !output {
		schema["additionalProperties"] = false
	}
	return schema
}

// restrict allows only these values, or in a list only these items.
func restrict(schema Object, choices []string) {
	if items, isList := schema["items"].(Object); isList {
		restrict(items, choices)
		return
	}
	values := make([]any, len(choices))
	for index, choice := range choices {
		if values[index] = choice; schema["type"] != "string" && json.Valid([]byte(choice)) {
			values[index] = json.RawMessage(choice)
		}
	}
	schema["enum"] = values
}
