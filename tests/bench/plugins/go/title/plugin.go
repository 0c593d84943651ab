package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"

	"toolbay"
)

var issuesURL = os.Getenv("ISSUES_URL")

type Arguments struct {
	Number int `json:"number"`
}

func title(_ *toolbay.Context, in Arguments) (string, error) {
	response, err := http.Get(fmt.Sprint(issuesURL, "/", in.Number))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var issue struct{ Title string }
	err = json.NewDecoder(response.Body).Decode(&issue)
	return issue.Title, err
}

func init() {
	toolbay.AddTool(toolbay.Tool{Name: "title", Description: "Give an issue's title."}, title)
}

func main() {}
