// Package engine runs a chart's templates on text/template, with Helm's functions and order of work.
package engine

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template/parse"

	"example.com/kubectl-release/internal/parallel"
)

// Source is one template file.
type Source struct {
	// Name is the whole path: root/charts/sub/templates/x.yaml.
	Name string
	Text []byte
	// Chart is the path of the chart that holds it: root/charts/sub.
	Chart string
}

// IsPartial says whether a file only defines templates for others, and is not run itself.
func IsPartial(name string) bool { return strings.HasPrefix(path.Base(name), "_") }

// Program is a set of parsed templates. It can be run many times, also concurrently.
type Program struct {
	// files are in the order in which they run.
	files []parsedFile
}

type parsedFile struct {
	Source
	body    *parse.Tree
	defines map[string]*parse.Tree
}

// Parse parses the templates of a chart and its subcharts.
func Parse(sources []Source) (*Program, error) {
	sources = inRunOrder(sources)

	// Subcharts often bring copies of one library. Only the last copy's defines count, so only that is parsed.
	parsers := make([]func() (parsedFile, error), len(sources))
	partials := map[string]func() (parsedFile, error){}
	for i, source := range slices.Backward(sources) {
		text := string(source.Text)
		parsers[i] = sync.OnceValues(func() (parsedFile, error) { return parseText(source.Name, text) })
		if IsPartial(source.Name) {
			if same, ok := partials[text]; ok {
				parsers[i] = same
			}
			partials[text] = parsers[i]
		}
	}
	files, err := parallel.Map(parsers, func(parser func() (parsedFile, error)) (parsedFile, error) { return parser() })
	for i := range files {
		files[i].Source = sources[i]
	}
	return &Program{files}, err
}

func inRunOrder(sources []Source) []Source {
	// Deeper files come first, so that a parent's define replaces a subchart's. Of two files with one name the later counts.
	sources = slices.Clone(sources)
	slices.Reverse(sources)
	slices.SortStableFunc(sources, func(a, b Source) int {
		return cmp.Or(cmp.Compare(strings.Count(b.Name, "/"), strings.Count(a.Name, "/")), cmp.Compare(b.Name, a.Name))
	})
	return slices.CompactFunc(sources, func(a, b Source) bool { return a.Name == b.Name })
}

func parseText(name, text string) (parsedFile, error) {
	if strings.Count(text, "{{") > maxActions {
		return parsedFile{}, fmt.Errorf("%s has more than %d actions: split it", name, maxActions)
	}
	trees, err := parse.Parse(name, text, "", "", functionNames())
	if err != nil {
		location, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "template: "), ": ")
		return parsedFile{}, fmt.Errorf("parse error at (%s): %s", location, cause)
	}
	for _, tree := range trees {
		addCheckpoints(tree.Root)
	}
	body := trees[name]
	delete(trees, name)
	return parsedFile{body: body, defines: trees}, nil
}

// addCheckpoints puts an empty text into every loop and before every {{ template }}. The write that it causes
// is the only way to count the steps of a template that prints nothing, and to stop it.
func addCheckpoints(list *parse.ListNode) {
	if list == nil {
		return
	}
	calls := false
	for _, node := range list.Nodes {
		var branch *parse.BranchNode
		switch n := node.(type) {
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
		case *parse.RangeNode:
			branch = &n.BranchNode
			startWithCheckpoint(n.List)
		case *parse.TemplateNode:
			calls = true
		}
		if branch != nil {
			addCheckpoints(branch.List)
			addCheckpoints(branch.ElseList)
		}
	}
	if calls {
		startWithCheckpoint(list)
	}
}

func startWithCheckpoint(list *parse.ListNode) {
	list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.TextNode{NodeType: parse.NodeText, Pos: list.Pos}))
}
