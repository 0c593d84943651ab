//go:build wasip1

// Package export_toolbay_plugin_resources implements that interface, under the name that the bindings call.
package export_toolbay_plugin_resources

import (
	"net/url"
	"regexp"
	"strings"

	wit "toolbay/internal/abi/types"
	resources "toolbay/internal/bindings/toolbay_plugin_resources"
	types "toolbay/internal/bindings/toolbay_plugin_types"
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

// variables is nil if the URI does not match the template.
func variables(template, uri string) map[string]string {
	pattern := regexp.MustCompile(`\\\{\\\+(\w+)\\\}`).ReplaceAllString(regexp.QuoteMeta(template), `(?P<$1>.+)`)
	matcher := regexp.MustCompile("^" + regexp.MustCompile(`\\\{(\w+)\\\}`).ReplaceAllString(pattern, `(?P<$1>[^/?#]+)`) + "$")
	found := matcher.FindStringSubmatch(uri)
	if found == nil {
		return nil
	}
	values := map[string]string{}
	for index, name := range matcher.SubexpNames()[1:] {
		value, err := url.PathUnescape(found[index+1])
		if err != nil {
			return nil
		}
		values[name] = value
	}
	return values
}

// fixed counts the characters of a template that are no variable's.
func fixed(template string) int {
	return len(regexp.MustCompile(`\{.*?\}`).ReplaceAllString(template, ""))
}

func ReadResource(uri string) wit.Result[resources.Reading, resources.Stop] {
	return serve.Call(func(round *core.Round) (result resources.Reading, err error) {
		entry, err := serve.Find(core.Resources, uri)
		values, isExact, best := map[string]string{}, err == nil, -1
		for _, other := range core.Resources {
			if found := variables(other.Key, uri); !isExact && found != nil && fixed(other.Key) > best {
				entry, values, err, best = other, found, nil, fixed(other.Key)
			}
		}
		if err != nil {
			return result, err
		}
		value, err := entry.Run(round, uri, []byte(serve.JSON(values)))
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
