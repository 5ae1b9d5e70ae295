package generated

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"
)

// kind says what a function's result depends on.
type kind int

const (
	random      kind = iota // randomness alone: a password stays, even if the chart now asks for another length
	privateKey              // randomness and the type of key
	certificate             // randomness, the names, the lifetime and the CA
	salted                  // randomness and the text that it hides
	derived                 // its arguments alone; followed only if one of them holds a generated value
	checksum                // the same, and the result does not show the arguments
)

// functionsOf names the functions of a kind. Those that leave a text as it is, such as default or indent, need
// not be followed. htpasswd counts as bcrypt.
func functionsOf(k kind) []string {
	return strings.Fields([...]string{
		random:      "randAlpha randAlphaNum randAscii randNumeric randBytes randInt uuidv4 shuffle",
		privateKey:  "genPrivateKey",
		certificate: "genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey",
		salted:      "bcrypt encryptAES",
		derived: `b64enc b32enc printf print quote urlquery trunc substr abbrev upper lower title untitle swapcase camelcase
			kebabcase snakecase nospace replace regexFind regexReplaceAll regexReplaceAllLiteral trimAll derivePassword`,
		checksum: "sha1sum sha256sum sha512sum adler32sum",
	}[k])
}

// callID is the same for a call in each render of one deploy: the nth call of a function.
type callID struct {
	function string
	n        int
}

// result is what a function returns. Only a certificate has a key.
type result struct{ text, key string }

// invocation is a call that waits for its result.
type invocation struct {
	callID
	kind kind
	args []any
	// run calls the real function.
	run func() (result, error)
	*observer
}

// frame is one run of a template.
type frame struct {
	template string
	serial   int
}

// observer hands the calls of one render to a handler. It is an engine.Observer.
type observer struct {
	keeper *keeper
	handle func(invocation) (result, error)
	real   template.FuncMap
	counts map[string]int
	// frames are the templates that are running, and entered counts all so far.
	frames  []frame
	entered int
	// generated says that the render has generated a value.
	generated bool
}

func (k *keeper) observer(handle func(invocation) (result, error)) *observer {
	return &observer{keeper: k, handle: handle, counts: map[string]int{}}
}

func (o *observer) Enter(name string) {
	o.entered++
	o.frames = append(o.frames, frame{name, o.entered})
}

func (o *observer) Leave() { o.frames = o.frames[:len(o.frames)-1] }

func (o *observer) Functions(functions template.FuncMap) template.FuncMap {
	o.real = functions
	own := template.FuncMap{
		"printf": fmt.Sprintf, "print": fmt.Sprint, "urlquery": template.URLQueryEscaper, // built into text/template
		"sha256sum": o.keeper.checksums.sha256sum,
		// All renders must make the same calls in the same order, and sprig lists a map in random order.
		"keys": sortedKeys, "values": sortedValues, "now": func() time.Time { return o.keeper.Now },
	}
	for k := random; k <= checksum; k++ {
		for _, name := range functionsOf(k) {
			if own[name] == nil {
				own[name] = functions[name]
			}
			own[name] = o.wrap(name, k, own[name])
		}
	}
	hash := own["bcrypt"].(func(string) string)
	own["htpasswd"] = func(user, password string) string {
		if strings.Contains(user, ":") {
			return functions["htpasswd"].(func(string, string) string)(user, password) // says that it is invalid
		}
		return user + ":" + hash(password)
	}
	return own
}

func sortedKeys(tables ...map[string]any) []string {
	keys := []string{}
	for _, table := range tables {
		keys = append(keys, slices.Sorted(maps.Keys(table))...)
	}
	return keys
}

func sortedValues(table map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(table) {
		values = append(values, table[key])
	}
	return values
}

// wrap returns a function that hands its calls to the handler. The common derived ones begin to do so only when
// something has been generated, so that other charts do not pay for the reflection.
func (o *observer) wrap(name string, k kind, function any) any {
	plain := reflect.ValueOf(function)
	observed := reflect.MakeFunc(plain.Type(), func(args []reflect.Value) []reflect.Value {
		return o.invoke(name, k, plain, args)
	}).Interface()
	if k < derived {
		return observed
	}
	switch f := function.(type) {
	case func(string) string:
		return func(a string) string { return pick(o, f, observed)(a) }
	case func(int, string) string:
		return func(a int, b string) string { return pick(o, f, observed)(a, b) }
	case func(string, string, string) string:
		return func(a, b, c string) string { return pick(o, f, observed)(a, b, c) }
	case func(string, ...any) string:
		return func(a string, rest ...any) string { return pick(o, f, observed)(a, rest...) }
	case func(...any) string:
		return func(all ...any) string { return pick(o, f, observed)(all...) }
	}
	return observed
}

func pick[F any](o *observer, plain F, observed any) F {
	if o.generated {
		return observed.(F)
	}
	return plain
}

func (o *observer) invoke(name string, k kind, function reflect.Value, args []reflect.Value) []reflect.Value {
	o.generated = o.generated || k < derived
	o.counts[name]++
	in := invocation{callID: callID{name, o.counts[name]}, kind: k, observer: o}
	for _, arg := range args {
		in.args = append(in.args, arg.Interface())
	}
	in.run = func() (result, error) { return callFunction(function, args) }
	res, err := o.handle(in)
	if err != nil {
		panic(err) // text/template reports it as the error of the call
	}
	return res.returnedBy(function.Type())
}

// returnedBy gives the result the types that a function returns.
func (r result) returnedBy(signature reflect.Type) []reflect.Value {
	out := []reflect.Value{r.as(signature.Out(0))}
	if signature.NumOut() == 2 {
		out = append(out, reflect.Zero(signature.Out(1)))
	}
	return out
}

// call runs one of sprig's functions.
func (o *observer) call(name string, args ...any) (result, error) {
	values := make([]reflect.Value, len(args))
	for i, arg := range args {
		values[i] = reflect.ValueOf(arg)
	}
	return callFunction(reflect.ValueOf(o.real[name]), values)
}

func callFunction(function reflect.Value, args []reflect.Value) (result, error) {
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	out := call(args)
	if len(out) == 2 && !out[1].IsNil() {
		return result{}, out[1].Interface().(error)
	}
	return resultOf(out[0]), nil
}

// resultOf reads a text, a number or sprig's certificate, whose type is not exported.
func resultOf(v reflect.Value) result {
	if v.Kind() == reflect.Struct {
		return result{v.FieldByName("Cert").String(), v.FieldByName("Key").String()}
	}
	return result{text: fmt.Sprint(v.Interface())}
}

func (r result) as(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch t.Kind() {
	case reflect.Struct:
		v.FieldByName("Cert").SetString(r.text)
		v.FieldByName("Key").SetString(r.key)
	case reflect.Int:
		number, _ := strconv.ParseInt(r.text, 10, 64) // usable has checked it
		v.SetInt(number)
	default:
		v.SetString(r.text)
	}
	return v
}
