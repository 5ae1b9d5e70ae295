package chart

import (
	"context"
	"reflect"
	"strings"
	"text/template"
	"time"

	"example.com/kubectl-release/pkg/chart/internal/common"
	"example.com/kubectl-release/pkg/chart/internal/engine"
	"example.com/kubectl-release/pkg/chart/internal/generated"
)

// Trial is a render that is only compared with others, and never deployed. Equal trials give equal texts: random
// values, keys and certificates are placeholders. No schema is checked, fail and required do not stop it, and no
// post-renderer runs.
type Trial struct {
	Chart   *Chart
	Values  map[string]any
	Release Release
	// Only, unless it is nil, holds the files to run.
	Only map[string]bool
	// Seed chooses the placeholders, and Now is the time that templates see.
	Seed int
	Now  time.Time
	// NoLookup makes lookup find nothing.
	NoLookup bool
}

// TrialFile is what one file gave in a trial.
type TrialFile struct {
	Text   string
	Failed bool
	// LooksUp says that the file called lookup.
	LooksUp bool
	// SetsValues says that the file changed values that later files may read, so that they need it to run.
	SetsValues bool
}

// Documents splits the text of the file with the given name.
func (f TrialFile) Documents(name string) []Document {
	var documents []Document
	for _, part := range splitRendered(f.Text) {
		documents = append(documents, Document{Source: name, Content: part.Text})
	}
	return documents
}

// Trials returns a function that runs trials with the capabilities and the lookup of opts, and gives their files by
// name. It parses only the templates that p lacks, and is safe for concurrent use.
func (p *Prepared) Trials(ctx context.Context, opts RenderOptions) func(Trial) (map[string]TrialFile, error) {
	cache, capabilities := engine.NewCache(p.program), opts.Capabilities.forTemplates()
	return func(t Trial) (map[string]TrialFile, error) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		other, err := resolve(t.Chart, t.Values, nil)
		if err != nil {
			return nil, err
		}
		if other.program, err = cache.Parse(other.sources()); err != nil {
			return nil, err
		}
		return other.try(ctx, t, capabilities, opts.Lookup)
	}
}

func (p *Prepared) try(ctx context.Context, t Trial, capabilities *common.Capabilities, lookup LookupFunc) (map[string]TrialFile, error) {
	scopes, err := p.scopes(t.Release, capabilities)
	if err != nil {
		return nil, err
	}
	observer := &trialObserver{Trial: t, looksUp: map[string]bool{}, setsValues: map[string]bool{}, shared: map[uintptr]bool{}}
	if t.Only == nil {
		observer.share(scopes[p.root.metadata.Name])
	}
	files := map[string]TrialFile{}
	err = p.program.Run(ctx, engine.Options{
		Scopes: scopes, Observer: observer, OnRefusal: func(string) {},
		Skip:      func(name string) bool { return strings.HasSuffix(name, "NOTES.txt") || t.Only != nil && !t.Only[name] },
		OnFailure: func(name string) { files[name] = TrialFile{Failed: true} },
		Lookup: func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
			observer.looksUp[observer.running[0]] = true
			if lookup == nil || t.NoLookup {
				return map[string]any{}, nil
			}
			return lookup(ctx, apiVersion, kind, namespace, name)
		},
	}, func(source engine.Source, text string) { files[source.Name] = TrialFile{Text: text} })
	if err != nil {
		return nil, err
	}
	for name, file := range files {
		file.LooksUp, file.SetsValues = observer.looksUp[name], observer.setsValues[name]
		files[name] = file
	}
	// Values decide only whether a subchart's crds/ folder is used, so a comment can stand for its files.
	p.root.walk(nil, func(n *node, names []string) {
		for _, file := range n.chart.Files {
			if strings.HasPrefix(file.Name, "crds/") {
				files[p.root.path(names)+"/crds"] = TrialFile{Text: "# crds"}
			}
		}
	})
	return files, nil
}

// DefaultsWith returns what Prepared.Defaults would be with these values, which choose the subcharts.
func (c *Chart) DefaultsWith(userValues map[string]any) (map[string]any, error) {
	p, err := resolve(c, userValues, nil)
	if err != nil {
		return nil, err
	}
	return p.Defaults(), nil
}

// trialObserver notes what each file of a trial does beside printing. It is an engine.Observer.
type trialObserver struct {
	Trial
	// running holds the file that runs, and then the templates that it has entered.
	running             []string
	looksUp, setsValues map[string]bool
	// shared holds the addresses of the tables that all files see.
	shared map[uintptr]bool
}

func (o *trialObserver) Enter(name string) { o.running = append(o.running, name) }
func (o *trialObserver) Leave()            { o.running = o.running[:len(o.running)-1] }

func (o *trialObserver) share(value any) {
	switch v := value.(type) {
	case common.Values:
		o.share(map[string]any(v))
	case []any:
		for _, item := range v {
			o.share(item)
		}
	case map[string]any:
		address := reflect.ValueOf(v).Pointer()
		if o.shared[address] {
			return
		}
		o.shared[address] = true
		for _, item := range v {
			o.share(item)
		}
	}
}

func (o *trialObserver) Functions(functions template.FuncMap) template.FuncMap {
	own := generated.Placeholders(functions, o.Seed, o.Now)
	if len(o.shared) == 0 {
		return own
	}
	// Each of these changes the table that is its first argument.
	for name := range strings.FieldsSeq("set unset merge mergeOverwrite mustMerge mustMergeOverwrite") {
		function := reflect.ValueOf(functions[name])
		call := function.Call
		if function.Type().IsVariadic() {
			call = function.CallSlice
		}
		own[name] = reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
			if o.shared[args[0].Pointer()] {
				o.setsValues[o.running[0]] = true
			}
			return call(args)
		}).Interface()
	}
	return own
}
