package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"
	"time"

	"example.com/kubectl-release/pkg/chart/internal/common"
)

// Options adjust a run.
type Options struct {
	// Scopes holds the dot of each chart's files, by Source.Chart.
	Scopes map[string]map[string]any
	// Lookup serves the function lookup. Without it nothing is found.
	Lookup    func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
	EnableDNS bool
	// OnRefusal, if set, is told of fail and required, which then do not stop the run.
	OnRefusal func(message string)
	Observer  Observer
	// Skip, if set, names the files that are not run. Others can still include them.
	Skip func(name string) bool
	// OnFailure, if set, is told of each file that fails, which then does not stop the run.
	OnFailure func(name string)
}

// run is the state of one Program.Run.
type run struct {
	Options
	done <-chan struct{}

	steps, depth int
	nesting      map[string]int
	// parsed holds the texts that tpl has seen.
	parsed map[string]parsedFile
	// cause is the innermost error. Handing it up through each include would cost the square of the depth.
	cause error
}

// refusal is a chart's own message, from fail or required.
type refusal string

func (r refusal) Error() string { return string(r) }

var errNested = errors.New("a nested template failed")

// Run executes each file that is not a partial, and hands its text to emit. Files run one after another, because
// one may change the values that the next one reads.
func (p *Program) Run(ctx context.Context, opts Options, emit func(source Source, text string)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The templates run in another goroutine, so that an interrupt or a limit can end the wait for a call that does not
	// return.
	type result struct {
		text string
		err  error
	}
	files := slices.DeleteFunc(slices.Clone(p.files), func(file parsedFile) bool {
		return IsPartial(file.Name) || opts.Skip != nil && opts.Skip(file.Name)
	})
	results := make(chan result, len(files))
	go func() {
		r := &run{Options: opts, done: ctx.Done(), nesting: map[string]int{}, parsed: map[string]parsedFile{}}
		set := r.newSet(ctx, p.files)
		for _, file := range files {
			text, err := r.file(set, file.Source)
			results <- result{text, err}
			if err != nil && (opts.OnFailure == nil || ctx.Err() != nil) {
				return
			}
		}
	}()
	memory := watchMemory()
	defer memory.Stop()
	deadline := time.After(maxTime)
	for len(files) > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("%s: rendering was stopped after %s: look for a long loop around a slow function, such as htpasswd or lookup", files[0].Name, maxTime)
		case <-memory.C:
			if err := memory.check(); err != nil {
				return fmt.Errorf("%s: %w", files[0].Name, err)
			}
		case next := <-results:
			switch {
			case next.err == nil:
				emit(files[0].Source, next.text)
			case opts.OnFailure == nil || ctx.Err() != nil:
				return cmp.Or(ctx.Err(), next.err)
			default:
				opts.OnFailure(files[0].Name)
			}
			files = files[1:]
		}
	}
	return nil
}

func (r *run) newSet(ctx context.Context, files []parsedFile) *template.Template {
	set := template.New(tplName).Option("missingkey=zero").Funcs(pureFunctions()).Funcs(r.functions(ctx))
	r.bind(set)
	if r.Observer != nil {
		set.Funcs(r.Observer.Functions(pureFunctions()))
	}
	for _, file := range files {
		_, _ = set.AddParseTree(file.Name, file.body) // it never fails
		define(set, file)
	}
	return set
}

func (r *run) file(set *template.Template, source Source) (_ string, err error) {
	defer func() { // text/template lets the runtime's own panics through
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%s: %v", source.Name, problem)
		}
	}()
	scope := r.Scopes[source.Chart]
	scope["Template"] = common.Values{"Name": source.Name, "BasePath": source.Chart + "/templates"}
	text, err := r.observed(source.Name, set.Lookup(source.Name), common.Values(scope))
	if err != nil {
		return "", r.explain(source.Name, err)
	}
	return dropNoValue(text), nil
}

func define(set *template.Template, file parsedFile) {
	for name, tree := range file.defines {
		_, _ = set.AddParseTree(name, tree)
	}
}

func dropNoValue(text string) string { return strings.ReplaceAll(text, "<no value>", "") }

// bind gives set the functions that call its own templates.
func (r *run) bind(set *template.Template) {
	set.Funcs(template.FuncMap{
		"include": func(name string, data any) (string, error) { return r.include(set, name, data) },
		"tpl":     func(text string, data any) (string, error) { return r.tpl(set, text, data) },
	})
}

func (r *run) include(set *template.Template, name string, data any) (string, error) {
	t := set.Lookup(name)
	if t == nil {
		return "", fmt.Errorf("no template is named %q", name)
	}
	if r.nesting[name] > maxSelfNesting {
		return "", fmt.Errorf("%q includes itself more than %d levels deep", name, maxSelfNesting)
	}
	r.nesting[name]++
	text, err := r.nested(name, t, data)
	r.nesting[name]--
	return text, err
}

// tplName is what Helm calls the text that tpl runs.
const tplName = "gotpl"

func (r *run) tpl(set *template.Template, text string, data any) (_ string, err error) {
	if !strings.Contains(text, "{{") {
		return dropNoValue(text), nil
	}
	file, seen := r.parsed[text]
	if !seen {
		if file, err = parseText(tplName, text); err != nil {
			return "", err
		}
		if len(r.parsed) < 10_000 {
			r.parsed[text] = file
		}
	}
	// Only a text with defines of its own needs a copy of the set to keep them in.
	if len(file.defines) > 0 {
		if set, err = set.Clone(); err != nil {
			return "", err
		}
		r.steps += len(set.Templates())
		r.bind(set)
		define(set, file)
	}
	t := set.New(tplName)
	t.Tree = file.body
	text, err = r.nested(text, t, data)
	return dropNoValue(text), err
}

func (r *run) nested(name string, t *template.Template, data any) (string, error) {
	if err := r.step(callSteps); err != nil {
		return "", err
	}
	if r.depth >= maxNesting {
		return "", fmt.Errorf("include and tpl are nested more than %d levels deep: a template or a value refers to itself", maxNesting)
	}
	r.depth++
	text, err := r.observed(name, t, data)
	r.depth--
	if err != nil {
		if r.cause == nil {
			r.cause = err
		}
		return "", errNested
	}
	return text, nil
}

func (r *run) execute(t *template.Template, data any) (string, error) {
	out := output{run: r}
	err := t.Execute(&out, data)
	return out.text.String(), err
}

func (r *run) step(cost int) error {
	if r.steps += cost; r.steps > maxSteps {
		return fmt.Errorf("the templates took more than %d steps: look for a loop or a recursion that does not end", maxSteps)
	}
	select {
	case <-r.done:
		return context.Canceled
	default:
		return nil
	}
}

// output collects the text of one template within the limits of its run.
type output struct {
	run  *run
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, o.run.step(1)
	}
	if o.text.Len()+len(data) > maxValue {
		return 0, fmt.Errorf("the output is larger than %d MiB: look for a loop that does not end", maxValue>>20)
	}
	o.text.Grow(len(data)) // doubles the buffer, where Write alone would add a quarter
	return o.text.Write(data)
}

// explain formats an error with the place in the file that was running, and the place where it arose.
func (r *run) explain(file string, err error) error {
	location := file
	if _, ok := errors.AsType[template.ExecError](err); ok {
		location, _, _ = strings.Cut(strings.TrimPrefix(err.Error(), "template: "), ": ")
	}
	from := ""
	if r.cause != nil {
		err, from = r.cause, "\n  called from "+location
	}
	if message, ok := errors.AsType[refusal](err); ok {
		return fmt.Errorf("execution error at (%s): %w", location, message)
	}
	if _, ok := errors.AsType[template.ExecError](err); !ok {
		return fmt.Errorf("%s: %w", location, err)
	}
	// The library would also print the value, which may be a password.
	if place, _, found := strings.Cut(err.Error(), "range can't iterate over "); found {
		return fmt.Errorf("%srange can't iterate over a single value: give a list or a map%s", place, from)
	}
	return fmt.Errorf("%w%s", err, from)
}
