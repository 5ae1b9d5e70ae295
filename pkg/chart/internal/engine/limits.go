package engine

import (
	"fmt"
	"math"
	"runtime/metrics"
	"strings"
	"text/template"
	"time"
)

// Limits of one run.
const (
	maxValue   = 64 << 20  // bytes in one string, or in the output of one template
	maxMemory  = 512 << 20 // bytes by which the process may grow
	maxSteps   = 5_000_000 // passes of loops and calls of template
	callSteps  = 2         // what an include or a tpl counts as
	maxActions = 100_000   // in one file, so that it cannot nest deep enough to overflow the parser's stack
	// Helm lets a template include itself 1000 times over, and has no limit for tpl or for longer cycles.
	maxSelfNesting = 1000
	maxNesting     = 5000
	// maxTime catches slow functions, such as those that hash passwords, of which a few steps take minutes.
	maxTime = 30 * time.Second
)

// memoryWatch notices the growth that no single limit catches.
type memoryWatch struct {
	*time.Ticker
	start uint64
}

func watchMemory() *memoryWatch { return &memoryWatch{Ticker: time.NewTicker(20 * time.Millisecond)} }

// check takes its first reading as the start, so that most runs end without any. A program that is large already
// may triple, as its own garbage counts too.
func (w *memoryWatch) check() error {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	used := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	if w.start == 0 {
		w.start = used
	}
	if used > w.start+max(maxMemory, 2*w.start) {
		return fmt.Errorf("rendering took more than %d MiB of memory: look for a value that contains itself or keeps growing", maxMemory>>20)
	}
	return nil
}

// addLimits bounds the functions with which one call could fill the memory.
// They panic, which text/template reports as the error of the call.
func addLimits(functions template.FuncMap) {
	for _, name := range []string{"randAlpha", "randAlphaNum", "randAscii", "randNumeric"} {
		random := functions[name].(func(int) string)
		functions[name] = func(count int) string { checkItems(float64(count)); return random(count) }
	}
	randBytes := functions["randBytes"].(func(int) (string, error))
	functions["randBytes"] = func(count int) (string, error) { checkItems(float64(count)); return randBytes(count) }

	for _, name := range []string{"indent", "nindent"} {
		indent := functions[name].(func(int, string) string)
		functions[name] = func(width int, text string) string {
			checkBytes(float64(len(text)) + float64(width)*float64(strings.Count(text, "\n")+1))
			return indent(width, text)
		}
	}
	functions["repeat"] = func(count int, text string) string {
		checkBytes(float64(count) * float64(len(text)))
		return strings.Repeat(text, count)
	}
	functions["replace"] = func(old, with, text string) string {
		if growth := len(with) - len(old); growth > 0 {
			checkBytes(float64(len(text)) + float64(growth)*float64(strings.Count(text, old)))
		}
		return strings.ReplaceAll(text, old, with)
	}
	addListLimits(functions)
}

func addListLimits(functions template.FuncMap) {
	until := functions["until"].(func(int) []int)
	functions["until"] = func(count int) []int { checkItems(math.Abs(float64(count))); return until(count) }
	untilStep := functions["untilStep"].(func(int, int, int) []int)
	functions["untilStep"] = func(start, stop, step int) []int {
		checkSpan(start, stop, step)
		return untilStep(start, stop, step)
	}
	seq := functions["seq"].(func(...int) string)
	functions["seq"] = func(bounds ...int) string {
		switch len(bounds) {
		case 1:
			checkItems(math.Abs(float64(bounds[0])))
		case 2:
			checkItems(math.Abs(float64(bounds[1]) - float64(bounds[0])))
		case 3:
			checkSpan(bounds[0], bounds[2], bounds[1])
		}
		return seq(bounds...)
	}
}

func checkSpan(start, stop, step int) {
	if step != 0 {
		checkItems((float64(stop) - float64(start)) / float64(step))
	}
}

func checkItems(count float64) {
	if count > maxSteps {
		panic(fmt.Errorf("the result would have more than %d items", maxSteps))
	}
}

func checkBytes(size float64) {
	if size > maxValue {
		panic(fmt.Errorf("the result would be larger than %d MiB", maxValue>>20))
	}
}
