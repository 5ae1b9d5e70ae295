package chart

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/chart/internal/tables"
	"example.com/kubectl-release/pkg/chart/values"
)

const (
	// schemaURL is where Helm takes every schema to be. Relative references resolve against it.
	schemaURL = "file:///values.schema.json"
	// maxViolations keeps the error readable.
	maxViolations  = 30
	maxSchemaDepth = 200
)

// checkSchemas checks each enabled chart's part of table against that chart's schema.
func (p *Prepared) checkSchemas(table map[string]any, hints []string) error {
	var checks []func() ([]string, error)
	p.root.walk(nil, func(n *node, names []string) {
		if n.chart.Schema != nil {
			checks = append(checks, func() ([]string, error) { return p.violations(n, names, table) })
		}
	})
	found, err := parallel.Map(checks, func(check func() ([]string, error)) ([]string, error) { return check() })
	lines := slices.Concat(found...)
	if err != nil || len(lines) == 0 {
		return err
	}
	lines = words.Shorten(lines, maxViolations)
	return errors.New("the values do not meet the chart's schema:\n  " + strings.Join(append(lines, hints...), "\n  ") +
		"\nCorrect them, or pass --skip-schema-validation if the schema is wrong")
}

func (p *Prepared) violations(n *node, names []string, table map[string]any) (_ []string, err error) {
	defer func() { // the library panics on numbers too large for it
		if problem := recover(); problem != nil {
			err = fmt.Errorf("%s/%s cannot be applied: %v", p.root.path(names), schemaFile, problem)
		}
	}()
	schema, err := n.chart.compileSchema(p.root.path(names) + "/" + schemaFile)
	if err != nil {
		return nil, err
	}
	own := table
	for _, name := range names {
		own, _ = own[name].(map[string]any)
	}
	failure, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(own))
	if !ok {
		return nil, nil
	}
	r := violationReport{origins: p.origins(), table: table, names: names, printer: message.NewPrinter(language.English)}
	lines := r.describe(failure)
	slices.Sort(lines)
	return slices.Compact(lines), nil
}

func (c *Chart) compileSchema(name string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := bytes.Count(c.Schema[:min(int(syntax.Offset), len(c.Schema))], []byte("\n")) + 1
		return nil, fmt.Errorf("%s:%d: not JSON: %w", name, line, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: not JSON: %w", name, err)
	}
	if tables.Deeper(document, maxSchemaDepth) {
		return nil, fmt.Errorf("%s is nested more than %d levels deep", name, maxSchemaDepth)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(schemaLoader{local: c.local})
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, within(name, err)
	}
	schema, err := compiler.Compile(schemaURL)
	return schema, within(name, err)
}

// schemaLoader fetches what a $ref points at.
type schemaLoader struct{ local bool }

func (l schemaLoader) Load(address string) (any, error) {
	switch scheme, _, _ := strings.Cut(address, ":"); scheme {
	case "urn":
		return true, nil // nothing resolves these, and Helm then accepts any value
	case "file":
		if !l.local {
			return nil, errors.New("only a chart in a local folder may refer to a file outside its schema")
		}
		return jsonschema.FileLoader{}.Load(address)
	case "http", "https":
		response, err := (&http.Client{Timeout: 15 * time.Second}).Get(address)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, errors.New(response.Status)
		}
		return jsonschema.UnmarshalJSON(io.LimitReader(response.Body, maxChartSize))
	}
	return nil, errors.New("a $ref must be a file, http or https address")
}

// violationReport describes the failures of one chart's schema.
type violationReport struct {
	origins values.Origins
	table   map[string]any
	names   []string
	printer *message.Printer
}

func (r violationReport) describe(failure *jsonschema.ValidationError) []string {
	var lines []string
	switch k := failure.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			lines = append(lines, r.line(append(slices.Clone(failure.InstanceLocation), key), true, "the schema allows no such key"))
		}
		return lines
	case *kind.Required:
		for _, key := range k.Missing {
			lines = append(lines, r.line(append(slices.Clone(failure.InstanceLocation), key), false, "is required, and not set"))
		}
		return lines
	case *kind.AnyOf, *kind.OneOf:
		for _, cause := range failure.Causes {
			for _, line := range r.describe(cause) {
				lines = append(lines, strings.TrimSuffix(line, alternative)+alternative)
			}
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			lines = append(lines, r.describe(cause)...)
		}
	}
	if len(lines) > 0 {
		return lines
	}
	return []string{r.line(failure.InstanceLocation, true, r.reason(failure.ErrorKind))}
}

const alternative = " (one of several alternatives)"

// reason rewords the library's messages that quote the value, which may be a password.
func (r violationReport) reason(failure jsonschema.ErrorKind) string {
	switch k := failure.(type) {
	case *kind.Pattern:
		return fmt.Sprintf("does not match the pattern %s", k.Want)
	case *kind.Format:
		return "is not a valid " + k.Want
	}
	return failure.LocalizedString(r.printer)
}

func (r violationReport) line(location []string, isSet bool, reason string) string {
	path, value := "", any(r.table)
	for _, key := range slices.Concat(r.names, location) {
		list, isList := value.([]any)
		if index, err := strconv.Atoi(key); isList && err == nil && index < len(list) {
			path, value = values.Item(path, index), list[index]
		} else {
			table, _ := value.(map[string]any)
			path, value = values.Child(path, key), table[key]
		}
	}
	line := cmp.Or(path, "the values") + ": " + reason
	if origin := r.origins.Of(path, value); origin != "" && isSet && path != "" {
		return origin + ": " + line
	}
	return line
}
