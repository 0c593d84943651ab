// The plugin that docs/testing.md tests.
package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"

	"toolbay"
)

type Place struct {
	City string `json:"city"`
}

type Forecast struct {
	Celsius float64 `json:"celsius"`
}

func forecast(_ *toolbay.Context, in Place) (out Forecast, err error) {
	request, err := http.NewRequest("GET", os.Getenv("API_BASE")+"/forecast?city="+url.QueryEscape(in.City), nil)
	if err != nil {
		return out, err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("API_TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return out, fmt.Errorf("the service said %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&out)
	return out, err
}

func init() {
	toolbay.AddTool(toolbay.Tool{Name: "forecast", Description: "Get tomorrow's weather.", ReadOnly: true}, forecast)
}

func main() {}
