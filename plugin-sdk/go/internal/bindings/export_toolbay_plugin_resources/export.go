//go:build wasip1

// Package export_toolbay_plugin_resources implements that interface, under the name that the bindings call.
package export_toolbay_plugin_resources

import (
	"strings"

	wit "toolbay/internal/abi/types"
	resources "toolbay/internal/bindings/toolbay_plugin_resources"
	types "toolbay/internal/bindings/toolbay_plugin_types"
	templates "toolbay/internal/bindings/toolbay_plugin_uri_templates"
	"toolbay/internal/core"
	"toolbay/internal/serve"
)

func ListResources() wit.Result[[]resources.Listing, string] {
	return serve.List(core.Resources, core.Listings, func(d core.Object) resources.Listing {
		uri := serve.Take(d, "uri")
		return resources.Listing{
			Uri:         uri,
			IsTemplate:  strings.Contains(uri, "{"),
			Name:        serve.Take(d, "name"),
			Description: core.Optional(serve.Take(d, "description")),
			MimeType:    core.Optional(serve.Take(d, "mimeType")),
			Extra:       wit.Some(serve.JSON(d)),
		}
	})
}

func ReadResource(uri string) wit.Result[resources.Reading, resources.Stop] {
	return serve.Call(func(round *core.Round) (result resources.Reading, err error) {
		keys := make([]string, len(core.Resources))
		for index, entry := range core.Resources {
			keys[index] = entry.Key
		}
		found := templates.Find(keys, uri)
		if found.Tag() == wit.OptionNone {
			return result, core.ErrNotFound
		}
		entry := core.Resources[found.Some().Index]
		value, err := entry.Run(round, uri, []byte(found.Some().Variables))
		documents, _ := value.([]core.Document)
		for _, each := range documents {
			body := types.MakeBodyText(core.Valid(each.Text))
			if each.Blob != nil {
				body = types.MakeBodyBlob(each.Blob)
			}
			result.Documents = append(result.Documents, types.Document{Uri: each.URI, MimeType: core.Optional(each.MimeType), Body: body, Extra: serve.Meta(each.Meta)})
		}
		return result, err
	})
}
