package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"time"

	"toolbay"
	"toolbay/storage"
)

type (
	ctx  = *toolbay.Context
	none struct{}

	greeting struct {
		Name    string `json:"name" description:"Whom to greet."`
		Excited bool   `json:"excited,omitempty"`
	}
	person struct {
		Name string `json:"name"`
	}
	sample struct {
		Values []float64 `json:"values"`
	}
	stats struct {
		Count int     `json:"count"`
		Mean  float64 `json:"mean"`
	}
	texts = map[string]string
)

func observe() toolbay.Object {
	return toolbay.Object{"random": rand.Float64(), "now": float64(time.Now().UnixMicro()) / 1e6, "env": os.Getenv("COLOR")}
}

// Without COLOR this reads neither the clock nor a random number, so the plugin is started once.
var top = func() toolbay.Object {
	if os.Getenv("COLOR") == "" {
		return nil
	}
	return observe()
}()

func crash(ctx, none) (string, error) { panic("out of cheese") }

func post(_ ctx, in texts) (string, error) {
	request, err := http.NewRequest("POST", in["url"], strings.NewReader(in["body"]))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+os.Getenv("TOKEN"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

type level int

func (level) MarshalText() ([]byte, error) { return []byte("high"), nil }

type order struct {
	Name  int       `json:"name" enum:"1,2"`
	Tags  []string  `json:"tags" enum:"a,b"`
	When  time.Time `json:"when"`
	Price json.Number
	person
}

type receipt struct {
	Level level
	Local string
	Price json.Number
}

func typed(_ ctx, in order) (*receipt, error) {
	zone, err := time.LoadLocation("Asia/Tokyo")
	if err != nil || in.Name == 2 {
		return nil, err
	}
	return &receipt{0, in.When.In(zone).Format(time.Kitchen), in.Price}, nil
}

type point struct {
	X float64 `json:"x"`
}

type held struct {
	Double   float64  `json:"double,omitempty"`
	Single   float32  `json:"single,omitempty"`
	Quoted   float64  `json:"quoted,omitempty,string"`
	Small    int64    `json:"small,omitempty"`
	Whole    *big.Int `json:"whole,omitempty"`
	Anything any      `json:"anything,omitempty"`
	Point    *point   `json:"point,omitempty"`
}

type division struct {
	A float64 `json:"a"`
	B float64 `json:"b"`
}

type appointment struct {
	When time.Time `json:"when"`
}

func init() {
	toolbay.AddTool(toolbay.Tool{Name: "hold"}, func(_ ctx, in held) (held, error) { return in, nil })
	toolbay.AddTool(toolbay.Tool{Name: "divide"}, func(_ ctx, in division) (toolbay.Object, error) {
		return toolbay.Object{"quotients": []float64{in.A / in.B}}, nil
	})
	toolbay.AddTool(toolbay.Tool{Name: "take_any"}, func(_ ctx, in map[string]int) (map[string]int, error) { return in, nil })
	toolbay.AddTool(toolbay.Tool{Name: "schedule"}, func(ctx, appointment) (string, error) { return "", nil })
	toolbay.AddTool(toolbay.Tool{Name: "by_value"}, func(ctx, none) (toolbay.Output, error) {
		return toolbay.Output{Structured: struct{ N big.Int }{*new(big.Int).Lsh(big.NewInt(1), 70)}}, nil
	})
	toolbay.AddTool(toolbay.Tool{Name: "typed"}, typed)
	toolbay.AddTool(toolbay.Tool{Name: "greet", Description: "Greet someone.", ReadOnly: true}, func(_ ctx, in greeting) (string, error) {
		return "Hello, " + in.Name + map[bool]string{true: "!", false: "."}[in.Excited], nil
	})
	toolbay.AddTool(toolbay.Tool{Name: "stats"}, func(_ ctx, in sample) (stats, error) {
		if len(in.Values) == 0 {
			return stats{}, errors.New("no values")
		}
		sum := make(chan float64)
		go func() {
			time.Sleep(10 * time.Millisecond)
			total := 0.0
			for _, value := range in.Values {
				total += value
			}
			sum <- total
		}()
		return stats{len(in.Values), <-sum / float64(len(in.Values))}, nil
	})
	toolbay.AddTool(toolbay.Tool{Name: "crash"}, crash)
	toolbay.AddTool(toolbay.Tool{Name: "fresh"}, func(ctx, none) (toolbay.Object, error) {
		seen := observe()
		seen["top"] = top
		return seen, nil
	})
	toolbay.AddTool(toolbay.Tool{Name: "report"}, func(c ctx, _ none) (toolbay.Block, error) {
		fmt.Println("printed")
		c.Progress(1, 2, "half")
		c.Log(toolbay.Warning, "careful")
		return toolbay.Media("image/png", []byte{1, 2, 3}), nil
	})
	toolbay.AddTool(toolbay.Tool{Name: "interview"}, func(c ctx, _ none) (string, error) {
		var who person
		if err := c.Ask("who", "Who are you?", &who); err != nil {
			return "", err
		}
		poem, err := c.Sample("poem", "Write a poem", 50)
		return who.Name + ": " + poem, err
	})
	toolbay.AddTool(toolbay.Tool{Name: "slow", Task: true}, func(ctx, none) (string, error) { return "done", nil })
	toolbay.AddTool(toolbay.Tool{Name: "post"}, post)
	toolbay.AddTool(toolbay.Tool{Name: "copy"}, func(_ ctx, in texts) (string, error) {
		data, err := os.ReadFile(in["source"])
		if err != nil {
			return "", err
		}
		return string(data), os.WriteFile(in["target"], data, 0o600)
	})
	toolbay.AddTool(toolbay.Tool{Name: "save"}, func(c ctx, in texts) (string, error) {
		if err := storage.Set(in["name"], in["text"]); err != nil {
			return "", err
		}
		c.Changed("resources")
		count, err := storage.Increment("#", 1)
		return fmt.Sprint(count), err
	})
	toolbay.AddListing(func() (listed []toolbay.Object, err error) {
		names, err := storage.Keys()
		for _, name := range names {
			if name != "#" {
				listed = append(listed, toolbay.Object{"uri": "note://" + name, "name": name})
			}
		}
		return listed, err
	})
	toolbay.AddResource(toolbay.Resource{URI: "note://{name}", Name: "note", MimeType: "text/plain"}, func(_ ctx, in texts) (toolbay.Document, error) {
		text, found, err := storage.Get[string](in["name"])
		if err == nil && !found {
			err = toolbay.ErrNotFound
		}
		return toolbay.Document{Text: text}, err
	})
	toolbay.AddResource(toolbay.Resource{URI: "suite://logo", Name: "logo", MimeType: "image/png"}, func(ctx, texts) (toolbay.Document, error) {
		return toolbay.Document{Blob: []byte{1, 2, 3}}, nil
	})
	for _, each := range []toolbay.Resource{{URI: "pick://{+rest}", Name: "wide"}, {URI: "pick://{a}/{b}/end", Name: "narrow"}} {
		toolbay.AddResource(each, func(ctx, texts) (toolbay.Document, error) { return toolbay.Document{Text: each.Name}, nil })
	}
	names := func(typed string, _ texts) ([]string, error) { return []string{typed + "da"}, nil }
	toolbay.AddPrompt(toolbay.Prompt{Name: "hello", Complete: toolbay.Completers{"name": names}}, func(_ ctx, in person) ([]toolbay.Message, error) {
		return []toolbay.Message{{Content: toolbay.Text("Say hello to " + in.Name + ".")}}, nil
	})
}

func main() {}
