package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// set is a set whose zero value is ready to use.
type set[T comparable] map[T]bool

func (s *set[T]) add(item T) {
	if *s == nil {
		*s = set[T]{}
	}
	(*s)[item] = true
}

func (s *set[T]) addAll(other set[T]) {
	for item := range other {
		s.add(item)
	}
}

// facts is what a Redactor has been told.
type facts struct {
	// secrets are the values to mask wherever they appear.
	secrets set[string]
	// inSecrets are all values of Secrets, user names too. They show which of the user's values went into one.
	inSecrets set[string]
	// checksums may be those of secrets, and would let anyone test guesses at a password.
	checksums set[string]
	user      set[Field]
	decrypted set[Field]
	// public holds names, images and keys.
	public set[string]
}

func (f *facts) size() int {
	return len(f.secrets) + len(f.inSecrets) + len(f.checksums) + len(f.user) + len(f.decrypted) + len(f.public)
}

func (f *facts) empty() bool { return f.size() == 0 }

// merge reports whether other held anything new.
func (f *facts) merge(other *facts) bool {
	before := f.size()
	f.secrets.addAll(other.secrets)
	f.inSecrets.addAll(other.inSecrets)
	f.checksums.addAll(other.checksums)
	f.user.addAll(other.user)
	f.decrypted.addAll(other.decrypted)
	f.public.addAll(other.public)
	return f.size() > before
}

func isSecret(object map[string]any) bool {
	return object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

func (f *facts) object(object map[string]any) {
	metadata, _ := object["metadata"].(map[string]any)
	for _, name := range []any{object["apiVersion"], object["kind"], metadata["name"], metadata["namespace"]} {
		if text, ok := name.(string); ok {
			f.public.add(text)
		}
	}
	items, _ := object["items"].([]any)
	for _, item := range items {
		if inner, ok := item.(map[string]any); ok {
			f.object(inner)
		}
	}
	switch {
	case isSecret(object):
		f.secret(object)
		// kubectl apply keeps the values that it applied in the annotation.
		annotations, _ := metadata["annotations"].(map[string]any)
		text, _ := annotations[corev1.LastAppliedConfigAnnotation].(string)
		var applied map[string]any
		if json.Unmarshal([]byte(text), &applied) == nil {
			f.secret(applied)
		}
	case object["kind"] != "CustomResourceDefinition": // megabytes of schema, with no values
		f.credentials("", object)
	}
}

func (f *facts) secret(object map[string]any) {
	add := func(field Field) {
		f.public.add(field.Key)
		f.inSecrets.add(field.Value)
		f.secretValue(field)
	}
	leaves("", object["stringData"], add)
	leaves("", object["data"], func(field Field) {
		if plain, err := base64.StdEncoding.DecodeString(field.Value); err == nil {
			field.Value = string(plain)
		}
		add(field)
	})
}

// secretValue takes a value that was kept in a Secret or encrypted.
func (f *facts) secretValue(field Field) {
	if !isSetting(field) {
		f.secrets.add(strings.TrimSpace(field.Value)) // a program may drop the newline of a file
		f.secrets.add(field.Value)
		f.inText(field.Value)
	}
}

// credentials finds the values whose keys show that they are credentials.
func (f *facts) credentials(key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			f.public.add(name)
			if name != corev1.LastAppliedConfigAnnotation && name != "managedFields" { // they repeat the object
				f.credentials(keyOfEntry(key, value, name), inner)
			}
		}
	case []any:
		for i, item := range value {
			f.credentials(keyOfItem(key, value, i), item)
		}
	default:
		for _, text := range spellings(value) {
			f.scalar(Field{key, text})
		}
	}
}

func (f *facts) scalar(field Field) {
	switch {
	case isCredential(field):
		f.secrets.add(strings.TrimSpace(field.Value))
	case isChecksum(field):
		f.checksums.add(field.Value)
	case field.Key == "image" || field.Key == "repository":
		repository, _, _ := strings.Cut(field.Value[strings.LastIndexByte(field.Value, '/')+1:], ":")
		f.public.add(repository)
	}
	f.inText(field.Value)
}

func (f *facts) inText(text string) {
	for _, secret := range credentialsInText(text) {
		f.secrets.add(secret)
	}
}

// Fields lists the strings and numbers in a decoded document, each with its key.
func Fields(document any) []Field {
	var fields []Field
	leaves("", document, func(field Field) { fields = append(fields, field) })
	return fields
}

func leaves(key string, value any, visit func(Field)) {
	switch value := value.(type) {
	case map[string]any:
		for name, inner := range value {
			leaves(keyOfEntry(key, value, name), inner, visit)
		}
	case []any:
		for i, item := range value {
			leaves(keyOfItem(key, value, i), item, visit)
		}
	default:
		for _, text := range spellings(value) {
			visit(Field{key, text})
		}
	}
}

// spellings returns a string or a number as text. A template prints a large number as 1.2345678e+07.
func spellings(scalar any) []string {
	switch value := scalar.(type) {
	case string:
		if value != "" {
			return []string{value}
		}
	case int, int64, json.Number:
		return []string{fmt.Sprint(value)}
	case float64:
		return []string{strconv.FormatFloat(value, 'f', -1, 64), fmt.Sprint(value)}
	}
	return nil
}
