package redact

import (
	"slices"
	"strings"
	"unicode"
)

// keyOfEntry returns the key that says what an entry of a map is. For the value of an environment variable, that
// is the variable's name.
func keyOfEntry(tableKey string, table map[string]any, name string) string {
	if name == "value" {
		if variable, ok := table["name"].(string); ok {
			return variable
		}
		return tableKey
	}
	if hasSuffixFold(tableKey, "passwords") || hasSuffixFold(tableKey, "tokens") || hasSuffixFold(tableKey, "apiKeys") {
		if _, isText := table[name].(string); isText && !slices.ContainsFunc(wordsOf(name), isReferenceWord) && table["type"] == nil {
			return tableKey // a map of credentials by user, and not their schema
		}
	}
	return name
}

// keyOfItem returns the key that says what an item of a list is. After a flag such as --password, that is the flag.
func keyOfItem(listKey string, list []any, i int) string {
	if i > 0 {
		flag, _ := list[i-1].(string)
		item, _ := list[i].(string)
		if strings.HasPrefix(flag, "-") && !strings.ContainsAny(flag, "= ") && !strings.HasPrefix(item, "-") {
			return flag
		}
	}
	return listKey
}

// keyOfPath returns the key of a field's value, from a path such as containers[app].env[DB_PASSWORD].value.
func keyOfPath(path string) string {
	path = strings.TrimSuffix(path, ".value")
	if rest, ok := strings.CutSuffix(path, "]"); ok {
		return strings.Trim(rest[strings.LastIndexByte(rest, '[')+1:], `"`)
	}
	return path[strings.LastIndexByte(path, '.')+1:]
}

func hasSuffixFold(text, suffix string) bool {
	return len(text) >= len(suffix) && strings.EqualFold(text[len(text)-len(suffix):], suffix)
}

// wordsOf splits a key such as clientAPIKey2 or DB_PASSWORD into lower-case words, and drops its digits.
func wordsOf(key string) []string {
	var words []string
	start := 0
	cut := func(end, next int) {
		if end > start {
			words = append(words, strings.ToLower(key[start:end]))
		}
		start = next
	}
	for i := range len(key) {
		switch {
		case !isLetter(key[i]):
			cut(i, i+1)
		case i > 0 && isUpper(key[i]) && (isLower(key[i-1]) || i+1 < len(key) && isLower(key[i+1])):
			cut(i, i)
		}
	}
	cut(len(key), len(key))
	return words
}

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }

// certainty is how surely a key names a credential.
type certainty int

const (
	never certainty = iota
	// unlessName is for keys such as "secret", which just as often hold the name of a Secret.
	unlessName
	always
)

func credentialKey(key string) certainty {
	if !mentionsCredential(key) {
		return never
	}
	words := wordsOf(key)
	for len(words) > 1 && isQualifier(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	last, before := words[len(words)-1], ""
	if len(words) > 1 {
		before = words[len(words)-2]
	}
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(last, ending) })
	}
	switch {
	case slices.Contains(words, "existing") || words[0] == "checksum":
		return never
	case endsIn("password", "passwords", "passwd", "passphrase", "token", "apikey", "apikeys", "accesskey", "privatekey", "requirepass"):
		return always
	case last == "pass" && before != "proxy", last == "pwd" && before != "", last == "pw", last == "authorization":
		return always
	case (last == "key" || last == "keys") && isKindOfKey(before), last == "secret" && isKindOfKey(before):
		return always
	case endsIn("secret", "secretkey", "credential", "credentials"), last == "key" && before == "secret", last == "tokens", last == "auth":
		return unlessName
	}
	return never
}

// mentionsCredential rules out most keys at little cost. It is asked of every field of every object.
func mentionsCredential(key string) bool {
	for i := 0; i+1 < len(key); i++ {
		rest := key[i:]
		starts := func(word string) bool { return len(rest) >= len(word) && strings.EqualFold(rest[:len(word)], word) }
		switch unicode.ToLower(rune(key[i])) {
		case 'p':
			if starts("pass") || starts("pw") {
				return true
			}
		case 't', 'k', 's', 'c', 'a':
			if starts("token") || starts("key") || starts("secret") || starts("credential") || starts("auth") {
				return true
			}
		}
	}
	return false
}

// isQualifier is true of a last word that leaves the meaning of a key as it is: passwordHash, SECRET_KEY_BASE.
func isQualifier(word string) bool {
	switch word {
	case "value", "hash", "b", "base", "plain", "plaintext", "string", "pem", "old", "new", "current", "previous", "prod", "production":
		return true
	}
	return false
}

// isKindOfKey is true of the words that make "key" or "secret" a credential: apiKey, clientSecret.
func isKindOfKey(word string) bool {
	switch word {
	case "api", "access", "private", "license", "licence", "encryption", "signing", "master", "account", "client", "session",
		"app", "application", "hmac", "shared", "jwt", "cookie", "consumer", "routing", "integration", "storage":
		return true
	}
	return false
}

// isReferenceWord is true of the words in a key that points at a credential, and holds none.
func isReferenceWord(word string) bool {
	switch word {
	case "existing", "secret", "name", "key", "ref", "file", "path":
		return true
	}
	return false
}

// isCredential reports whether a field holds a credential, as its key or a PEM header says.
func isCredential(field Field) bool {
	if strings.Contains(field.Value, "PRIVATE KEY-----\n") && strings.HasPrefix(field.Value, "-----BEGIN") {
		return true
	}
	certain := credentialKey(field.Key)
	value := strings.TrimSpace(field.Value)
	switch {
	case certain == never || value == "" || isKeyword(value) || isPlaceholder(value) || isPath(value):
		return false
	case certain == unlessName:
		return !isName(value) && !isShortNumber(value)
	}
	return true
}

// isChecksum reports whether a field is like the annotation checksum/secret, with which charts restart their pods.
// Kubernetes' own hashes, such as pod-template-hash, are shorter than those that charts call a hash.
func isChecksum(field Field) bool {
	const shortestChecksum, shortestHash = 8, 32
	if len(field.Value) < shortestChecksum || strings.Trim(field.Value, "0123456789abcdef") != "" {
		return false
	}
	words := wordsOf(field.Key)
	return slices.Contains(words, "checksum") || slices.Contains(words, "hash") && len(field.Value) >= shortestHash
}

// isSetting reports whether a value is not secret although a Secret holds it: a switch, a user name, a port.
func isSetting(field Field) bool {
	value := strings.TrimSpace(field.Value)
	switch {
	case isKeyword(value):
		return true
	case credentialKey(field.Key) == always:
		return false
	case isCommonName(value):
		return true
	}
	words := wordsOf(field.Key)
	if len(words) == 0 {
		return false
	}
	switch last := words[len(words)-1]; last {
	case "port":
		return isShortNumber(value)
	case "login", "name", "database", "db", "dbname", "namespace", "type", "region", "driver", "scheme", "protocol", "mode", "level":
		return isName(value)
	default:
		return isName(value) && (strings.HasSuffix(last, "user") || strings.HasSuffix(last, "username"))
	}
}

func isKeyword(value string) bool {
	if len(value) > len("disabled") {
		return false
	}
	switch strings.ToLower(value) {
	case "true", "false", "yes", "no", "on", "off", "null", "nil", "none", "enabled", "disabled":
		return true
	}
	return false
}

// isCommonName is true of well-known accounts and settings, under whatever key they are kept.
func isCommonName(value string) bool {
	switch value {
	case "admin", "administrator", "root", "user", "guest", "default", "postgres", "mysql", "elastic", "localhost",
		"production", "staging", "development", "critical", "warning", "Opaque":
		return true
	}
	return false
}

// isName reports whether a value looks like a name that a person chose, such as app_user or us-east-1.
func isName(value string) bool {
	const longest, mostDigits = 63, 2
	digits := 0
	for i := range len(value) {
		switch c := value[i]; {
		case isDigit(c) && i > 0:
			digits++
		case isUpper(c) && i == 0, isLower(c), c == '-', c == '_', c == '.':
		default:
			return false
		}
	}
	return len(value) <= longest && digits <= mostDigits
}

func isShortNumber(value string) bool {
	return len(value) <= len("65535") && strings.Trim(value, "0123456789") == ""
}

// isPlaceholder is true of text that stands for a credential: $(PASSWORD), ${PASSWORD}, {{ .password }}, <password>.
func isPlaceholder(value string) bool {
	for _, brackets := range [][2]string{{"$(", ")"}, {"${", "}"}, {"${", ":-"}, {"$__", "}"}, {"{{", "}}"}, {"%(", ")s"}} {
		if strings.HasPrefix(value, brackets[0]) && strings.Contains(value, brackets[1]) {
			return true
		}
	}
	const shellName = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	variable, isVariable := strings.CutPrefix(value, "$")
	switch {
	case isVariable:
		return strings.Trim(variable, shellName) == "" || isName(variable) && !strings.ContainsAny(variable, "0123456789")
	case value[0] == '<' || value[0] == '[':
		return strings.ContainsAny(value[len(value)-1:], ">]") && !strings.ContainsAny(value, "0123456789")
	}
	return strings.Trim(value, "*.") == "" || value == "%s" || strings.HasSuffix(value, "-placeholder")
}

// isPath is true of the name of a file that holds the credential.
func isPath(value string) bool {
	return value[0] == '/' && strings.Count(value, "/") > 1 && value == strings.ToLower(value) && !strings.ContainsAny(value, "+= ")
}
