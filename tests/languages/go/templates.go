package main

import "toolbay"

// The resources of tests/e2e/test_uri_templates.py.
func init() {
	for _, each := range []toolbay.Resource{
		{Name: "rest", URI: "match://{+a}"},
		{Name: "one", URI: "match://{a}"},
		{Name: "file", URI: "match://file/{a*}{.b}"},
		{Name: "segments", URI: "match://tree{/a,b}"},
		{Name: "query", URI: "match://find{?a}{&b}"},
		{Name: "fragment", URI: "match://page/{+a}{#b}"},
		{Name: "shadow", URI: "suite://{a}"},
	} {
		toolbay.AddResource(each, func(_ *toolbay.Context, variables map[string]string) (toolbay.Document, error) {
			text := each.Name
			for _, name := range []string{"a", "b"} {
				value, isGiven := variables[name]
				if !isGiven {
					value = "-"
				}
				text += " " + value
			}
			return toolbay.Document{Text: text}, nil
		})
	}
}
