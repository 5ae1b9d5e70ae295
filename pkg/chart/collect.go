package chart

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/redact"
)

// renderedFile is the output of one template, or a plain manifest.
type renderedFile struct {
	name, text string
	// template is the source of text, if it has one.
	template []byte
}

// collector splits files into documents and decodes them, while later templates are still running.
type collector struct {
	plain    bool
	decoder  *Decoder
	redactor *redact.Redactor
	queue    *parallel.Queue
	entries  []*entry
}

// entry is one document, and what decoding it gave.
type entry struct {
	file *renderedFile
	part yamldata.Part
	head
	err error
	// encrypted is set if the document is valid, but holds ciphertext.
	encrypted error
}

// head is the part of an object that decides its place in a release.
type head struct {
	kind, name  string
	annotations map[string]string
}

func newCollector(plain bool, decoder *Decoder, redactor *redact.Redactor) *collector {
	return &collector{plain: plain, decoder: decoder, redactor: redactor, queue: parallel.NewQueue()}
}

func (c *collector) add(file renderedFile) {
	split := splitRendered
	if c.plain {
		split = splitManifests
	}
	for _, part := range split(file.text) {
		e := &entry{file: &file, part: part}
		c.entries = append(c.entries, e)
		c.queue.Add(func() { e.err = c.decode(e) })
	}
}

// wait ends the decoding, and puts the entries in the order of their files' names.
func (c *collector) wait() {
	c.queue.Wait()
	slices.SortStableFunc(c.entries, func(a, b *entry) int { return cmp.Compare(a.file.name, b.file.name) })
}

func (c *collector) decode(e *entry) error {
	value, err := c.decoder.decode(e.part.Text, c.plain)
	if err != nil {
		c.redactor.AddText(e.part.Text)
		return err
	}
	object, _ := value.(map[string]any)
	c.redactor.AddObject(object)
	e.encrypted = checkDecrypted(e.part.Text, value)
	if c.plain {
		if err := checkManifest(e.part.Text, value); err != nil {
			return err
		}
	}
	return e.read(value)
}

// read accepts what Helm accepts: keys in any case, and numbers and booleans for strings.
func (h *head) read(document any) error {
	object, ok := document.(map[string]any)
	if !ok && document != nil {
		return errors.New("the document is not a map: a Kubernetes object has apiVersion, kind and metadata")
	}
	metadata, metadataErr := tableField(object, "metadata")
	annotations, annotationsErr := tableField(metadata, "annotations")
	_, versionErr := textOf("apiVersion", field(object, "apiVersion"))
	var kindErr, nameErr error
	h.kind, kindErr = textOf("kind", field(object, "kind"))
	h.name, nameErr = textOf("metadata.name", field(metadata, "name"))
	for key, value := range annotations {
		text, err := textOf("the annotation "+key, value)
		if err != nil {
			return err
		}
		if strings.HasPrefix(key, HookAnnotation) {
			if h.annotations == nil {
				h.annotations = map[string]string{}
			}
			h.annotations[key] = text
		}
	}
	return cmp.Or(versionErr, kindErr, metadataErr, nameErr, annotationsErr)
}

func field(table map[string]any, name string) any {
	if value, ok := table[name]; ok {
		return value
	}
	for key, value := range table {
		if strings.EqualFold(key, name) {
			return value
		}
	}
	return nil
}

func tableField(table map[string]any, name string) (map[string]any, error) {
	value := field(table, name)
	inner, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, fmt.Errorf("%s must be a map", name)
	}
	return inner, nil
}

func textOf(name string, value any) (string, error) {
	text, ok := yamldata.Text(value)
	if !ok && value != nil {
		return "", fmt.Errorf("%s must be a string, not a map or list", name)
	}
	return text, nil
}

func (c *collector) firstError() error {
	for _, e := range c.entries {
		if e.encrypted != nil {
			return within(e.file.name, e.encrypted)
		}
		if e.err != nil {
			return documentError(e, c.redactor)
		}
	}
	return nil
}

func (c *collector) result() (*Rendered, error) {
	if err := c.firstError(); err != nil {
		return nil, err
	}
	slices.SortStableFunc(c.entries, func(a, b *entry) int { return compareKinds(a.kind, b.kind) })
	rendered := &Rendered{}
	for _, e := range c.entries {
		document := Document{Source: e.file.name, Content: e.part.Text}
		if _, isHook := e.annotations[HookAnnotation]; !isHook {
			rendered.Documents = append(rendered.Documents, document)
		} else if hook, err := e.hook(document); err != nil {
			rendered.Warnings = append(rendered.Warnings, err.Error())
		} else {
			rendered.Hooks = append(rendered.Hooks, hook)
		}
	}
	rendered.Manifest = JoinManifest(rendered.Documents)
	return rendered, nil
}

func (h *head) hook(document Document) (Hook, error) {
	hook := Hook{
		Document: document, Name: h.name, Kind: h.kind, Events: h.words(HookAnnotation),
		DeletePolicies: h.words(HookAnnotation + "-delete-policy"), LogPolicies: h.words(HookAnnotation + "-output-log-policy"),
	}
	if weight, err := strconv.Atoi(h.annotations[HookAnnotation+"-weight"]); err == nil {
		hook.Weight = weight
	}
	for i, event := range hook.Events {
		if event == "test-success" {
			hook.Events[i] = TestHook
		} else if !isHookEvent(event) {
			return Hook{}, fmt.Errorf("%s: %s/%s is left out, because %q is not a hook event", document.Source, h.kind, h.name, event)
		}
	}
	return hook, nil
}

func (h *head) words(annotation string) []string {
	text, ok := h.annotations[annotation]
	if !ok {
		return nil
	}
	words := strings.Split(strings.ToLower(text), ",")
	for i := range words {
		words[i] = strings.TrimSpace(words[i])
	}
	return words
}
