package generated

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// Placeholders returns functions to take the place of all whose results vary from one render to the next. Each result
// follows from the seed and the arguments alone, and is very cheap. None of them may be deployed.
func Placeholders(functions template.FuncMap, seed int, now time.Time) template.FuncMap {
	own := template.FuncMap{"keys": sortedKeys, "values": sortedValues, "now": func() time.Time { return now }}
	names := []string{"htpasswd", "buildCustomCert"}
	for k := random; k < derived; k++ {
		names = append(names, functionsOf(k)...)
	}
	for _, name := range names {
		signature := reflect.TypeOf(functions[name])
		own[name] = reflect.MakeFunc(signature, func(in []reflect.Value) []reflect.Value {
			if name == "buildCustomCert" { // it generates nothing, but would refuse a placeholder
				if built := reflect.ValueOf(functions[name]).Call(in); built[1].IsNil() {
					return built
				}
			}
			args := make([]any, len(in))
			for i, arg := range in {
				args[i] = arg.Interface()
			}
			return placeholder(name, args, seed).returnedBy(signature)
		}).Interface()
	}
	return own
}

// placeholder has as much of the shape of a real result as templates tend to rely on.
func placeholder(function string, args []any, seed int) result {
	repeated := func(symbols string) string {
		const longest = 4096
		return strings.Repeat(string(symbols[seed%len(symbols)]), min(max(args[0].(int), 0), longest))
	}
	switch function {
	case "randAlpha", "randAlphaNum", "randAscii":
		return result{text: repeated("qz")}
	case "randNumeric":
		return result{text: repeated("12")}
	case "randBytes":
		return result{text: base64.StdEncoding.EncodeToString([]byte(repeated("qz")))}
	case "randInt":
		return result{text: strconv.Itoa(args[0].(int) + seed)}
	}
	text := "x" + digest(append(args, fmt.Sprint(function, seed)))
	return result{text: text, key: "key" + text}
}
