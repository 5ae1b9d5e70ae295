package engine

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"text/template"
)

// addLimits bounds the functions with which a short template could fill the memory before it prints anything.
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
	cat := functions["cat"].(func(...any) string)
	functions["cat"] = func(parts ...any) string { return checked(cat(parts...)) }
	join := functions["join"].(func(string, any) string)
	functions["join"] = func(separator string, list any) string { return checked(join(separator, list)) }
	functions["print"] = func(parts ...any) string { return checked(fmt.Sprint(parts...)) }
	functions["println"] = func(parts ...any) string { return checked(fmt.Sprintln(parts...)) }
	functions["printf"] = func(format string, parts ...any) string { return checked(fmt.Sprintf(format, parts...)) }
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
	concat := functions["concat"].(func(...any) any)
	functions["concat"] = func(lists ...any) any {
		joined := concat(lists...)
		checkItems(float64(reflect.ValueOf(joined).Len()))
		return joined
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

func checked(text string) string {
	checkBytes(float64(len(text)))
	return text
}
