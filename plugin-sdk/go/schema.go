package toolbay

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

type field struct {
	reflect.StructField
	name     string
	required bool
	quoted   bool
}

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
				fields = append(fields, promoted)
			}
		case each.IsExported() && name != "-":
			optional := inner != each.Type || slices.Contains(options, "omitempty") || slices.Contains(options, "omitzero")
			if name == "" {
				name = each.Name
			}
			fields = append(fields, field{each, name, !optional, slices.Contains(options, "string")})
		}
	}
	return fields
}

// schemaOf inlines everything. In output a nil pointer, slice or map is null.
// The tags `description:"..."` and `enum:"a,b"` add to a field's schema.
func schemaOf(of reflect.Type, output bool, within []reflect.Type) Object {
	var schema Object
	switch kind := of.Kind(); {
	case kind == reflect.Pointer:
		schema = schemaOf(of.Elem(), output, within)
	case reflect.PointerTo(of).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) && of.PkgPath() != "math/big":
		return Object{"type": "string"}
	case kind == reflect.Interface || reflect.PointerTo(of).Implements(reflect.TypeFor[json.Unmarshaler]()) || slices.Contains(within, of):
		return Object{}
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
		if description := each.Tag.Get("description"); description != "" {
			schema["description"] = description
		}
		if choices := each.Tag.Get("enum"); choices != "" && !output {
			schema["enum"] = strings.Split(choices, ",")
		}
		if properties[each.name] = schema; each.required {
			required = append(required, each.name)
		}
	}
	return Object{"type": "object", "properties": properties, "required": required}
}
