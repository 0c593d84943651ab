// A plugin without net/http, whose initialization does what the variable INIT says.
package main

import (
	secure "crypto/rand"
	"fmt"
	"hash/maphash"
	"log"
	"maps"
	old "math/rand"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"toolbay"
)

// Toolbay does not count a map's order as a random number, so this tells one run of the initialization from another.
var initialization = orderOfMap()

func orderOfMap() string {
	large := map[int]bool{}
	for key := range 100 {
		large[key] = true
	}
	return fmt.Sprint(slices.Collect(maps.Keys(large)))
}

var (
	color = os.Getenv("COLOR")
	calls int
)

func initialize() {
	switch os.Getenv("INIT") {
	case "clock":
		_ = time.Now()
	case "timer":
		time.AfterFunc(time.Hour, func() {})
	case "ticker":
		_ = time.NewTicker(time.Hour)
	case "sleep":
		go time.Sleep(time.Hour)
	case "hash/maphash":
		_ = new(maphash.Hash).Sum64()
	case "math/rand":
		_ = old.Int()
	case "math/rand/v2":
		_ = rand.Int()
	case "crypto/rand":
		_ = secure.Text()
	case "file":
		_, _ = os.ReadFile("note.txt")
	case "folder":
		_, _ = os.Getwd()
	case "panic":
		panic("out of cheese")
	case "fatal":
		log.Fatal("set KEY first")
	}
}

type observation struct {
	Initialization string
	Color          string
	Calls          int
	Random         []string
	Collections    uint32
}

func observe(*toolbay.Context, struct{}) (observation, error) {
	calls++
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	random := []string{fmt.Sprint(old.Int63()), fmt.Sprint(rand.Uint64()), secure.Text(), orderOfMap()}
	runtime.ReadMemStats(&after)
	return observation{initialization, color, calls, random, after.NumGC - before.NumGC}, nil
}

type note struct {
	Path string `json:"path" jsonschema:"where the note is"`
	Text string `json:"text,omitempty" description:"What to write." jsonschema:"not this"`
}

func write(_ *toolbay.Context, in note) (string, error) {
	fmt.Println("writing")
	if err := os.WriteFile(in.Path, []byte(in.Text), 0o600); err != nil {
		return "", err
	}
	// This fails where the plugin has no folder to be in.
	folder, _ := os.Getwd()
	return folder, nil
}

type moment struct {
	Seconds int64 `json:"seconds"`
}

func local(_ *toolbay.Context, in moment) (string, error) {
	return time.Unix(in.Seconds, 0).Format("2006-01-02 15:04 MST -0700"), nil
}

func init() {
	initialize()
	toolbay.AddTool(toolbay.Tool{Name: "observe"}, observe)
	toolbay.AddTool(toolbay.Tool{Name: "write"}, write)
	toolbay.AddTool(toolbay.Tool{Name: "local"}, local)
}

func main() {}
