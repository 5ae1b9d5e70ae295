package engine

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// durationFunctions are Helm's. All but mustToDuration treat an invalid duration as 0.
func durationFunctions() template.FuncMap {
	return template.FuncMap{
		"mustToDuration":       toDuration,
		"durationNanoseconds":  func(value any) int64 { return durationOrZero(value).Nanoseconds() },
		"durationMicroseconds": func(value any) int64 { return durationOrZero(value).Microseconds() },
		"durationMilliseconds": func(value any) int64 { return durationOrZero(value).Milliseconds() },
		"durationSeconds":      func(value any) float64 { return durationOrZero(value).Seconds() },
		"durationMinutes":      func(value any) float64 { return durationOrZero(value).Minutes() },
		"durationHours":        func(value any) float64 { return durationOrZero(value).Hours() },
		"durationDays":         func(value any) float64 { return durationOrZero(value).Hours() / 24 },
		"durationWeeks":        func(value any) float64 { return durationOrZero(value).Hours() / 24 / 7 },
		"durationRoundTo":      func(value, unit any) time.Duration { return durationOrZero(value).Round(durationOrZero(unit)) },
		"durationTruncateTo":   func(value, unit any) time.Duration { return durationOrZero(value).Truncate(durationOrZero(unit)) },
	}
}

func durationOrZero(value any) time.Duration {
	duration, _ := toDuration(value)
	return duration
}

var errDurationRange = errors.New("a duration can be at most 292 years")

// toDuration reads a duration such as "1h30m", or a number of seconds. With an error it returns 0.
func toDuration(value any) (time.Duration, error) {
	if duration, ok := value.(time.Duration); ok {
		return duration, nil
	}
	if text, ok := value.(string); ok {
		return parseDuration(strings.TrimSpace(text))
	}
	switch number := reflect.ValueOf(value); {
	case number.CanInt():
		return wholeSeconds(number.Int())
	case number.CanUint():
		return wholeSeconds(int64(min(number.Uint(), math.MaxInt64)))
	case number.CanFloat():
		return fractionalSeconds(number.Float())
	}
	return 0, fmt.Errorf("a duration cannot be of type %T", value)
}

func parseDuration(text string) (time.Duration, error) {
	if duration, err := time.ParseDuration(text); err == nil {
		return duration, nil
	}
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("the text is neither a duration such as 1h30m nor a number of seconds")
	}
	return fractionalSeconds(seconds)
}

func wholeSeconds(seconds int64) (time.Duration, error) {
	const limit = int64(math.MaxInt64 / time.Second)
	if seconds > limit || seconds < -limit {
		return 0, errDurationRange
	}
	return time.Duration(seconds) * time.Second, nil
}

func fractionalSeconds(seconds float64) (time.Duration, error) {
	nanoseconds := seconds * float64(time.Second)
	if math.IsNaN(nanoseconds) || math.Abs(nanoseconds) > math.MaxInt64 {
		return 0, errDurationRange
	}
	return time.Duration(nanoseconds), nil
}
