package redact

import (
	"net/url"
	"strconv"
	"strings"
)

// credentialsInText finds the passwords of URLs, and the credentials in a configuration file, a connection string
// or a command line: password: x, PASSWORD=x, "password": "x".
func credentialsInText(text string) []string {
	if !strings.ContainsAny(text, ":=") {
		return nil
	}
	var found []string
	for _, password := range urlCredentials(text) {
		written := text[password.start:password.end]
		found = append(found, written)
		if plain, err := url.PathUnescape(written); err == nil && plain != written {
			found = append(found, plain)
		}
	}
	variable := "" // from a line "name: X", for the line "value: Y" after it
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") {
			continue
		}
		if value, ok := strings.CutPrefix(line, "value:"); ok && variable != "" {
			line = variable + ":" + value
		}
		variable = ""
		if name, ok := strings.CutPrefix(strings.TrimPrefix(line, "- "), "name:"); ok {
			variable = strings.TrimSpace(name)
		}
		found = append(found, credentialsInLine(line)...)
	}
	return found
}

func credentialsInLine(line string) []string {
	var found []string
	for at := 0; at < len(line); at++ {
		if line[at] != ':' && line[at] != '=' {
			continue
		}
		key := keyBefore(line[:at])
		if credentialKey(key) == never {
			continue
		}
		value, length := valueAfter(line[at+1:], line[at])
		if isCredential(Field{key, value}) {
			found = append(found, value)
		}
		at += length
	}
	return found
}

// keyBefore returns the key that text ends in, with or without quotes.
func keyBefore(text string) string {
	text = strings.TrimRight(text, ` "'`)
	start := len(text)
	for start > 0 && (isLetter(text[start-1]) || isDigit(text[start-1]) || strings.IndexByte("_-.", text[start-1]) >= 0) {
		start--
	}
	if strings.HasSuffix(text[:start], "${") { // a shell's ${PASSWORD:-default}
		return ""
	}
	return text[start:]
}

// valueAfter returns the value that follows a separator, and how much of text it has read. Code and prose give no value.
func valueAfter(text string, separator byte) (value string, length int) {
	rest := strings.TrimLeft(text, " ")
	gap := len(text) - len(rest)
	if rest == "" {
		return "", 0
	}
	if quoted, err := strconv.QuotedPrefix(rest); err == nil && rest[0] == '"' {
		value, _ = strconv.Unquote(quoted)
		return value, gap + len(quoted)
	}
	if rest[0] == '\'' {
		value, _, _ = strings.Cut(rest[1:], "'")
		return value, gap + len(value)
	}
	ends := " \t\"'"
	if separator == '=' && gap == 0 { // one of several in a connection string or a query
		ends += ";&"
	}
	value, after := rest, ""
	if end := strings.IndexAny(rest, ends); end >= 0 {
		value, after = rest[:end], strings.TrimSpace(rest[end:])
	}
	length = gap + len(value)
	switch {
	case separator == ':' && gap == 0: // an address, such as auth:8080
		return "", 0
	case value == "" || strings.ContainsAny(value[:1], "{[|>=`") || strings.HasPrefix(value, "$(") || strings.HasPrefix(value, "${"):
		return "", 0
	case strings.HasSuffix(value, "(") || strings.HasSuffix(value, "()") || strings.HasSuffix(value, "["):
		return "", length
	case gap > 0 && after != "" && after[0] != '#' && isName(strings.TrimRight(value, ",")):
		return "", length
	}
	return strings.TrimRight(value, ","), length
}

// urlCredentials finds the password in scheme://user:password@host, the token in scheme://token@host, and the token
// in the path of a webhook's URL.
func urlCredentials(text string) []span {
	var spans []span
	for at := 0; ; {
		next := strings.Index(text[at:], "://")
		if next < 0 {
			return spans
		}
		at += next + len("://")
		authority := upTo(text[at:], "/"+endsOfURL)
		switch colon, host := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@'); {
		case colon >= 0 && host > colon+1 && !isPlaceholder(authority[colon+1:host]):
			spans = append(spans, span{at + colon + 1, at + host})
		case host > 0 && isToken(authority[:host]):
			spans = append(spans, span{at, at + host})
		}
		const longest = 512 // so that a line of many URLs is not read again for each
		for _, token := range webhookTokens(upTo(text[at:min(len(text), at+longest)], "?"+endsOfURL)) {
			spans = append(spans, span{at + token.start, at + token.end})
		}
	}
}

const endsOfURL = " \t\r\n\"\\"

func upTo(text, ends string) string {
	if end := strings.IndexAny(text, ends); end >= 0 {
		return text[:end]
	}
	return text
}

// webhookTokens finds the tokens in the path of an address such as hooks.example.com/TOKEN or example.com/webhooks/TOKEN.
func webhookTokens(address string) []span {
	var tokens []span
	start, isWebhook := 0, false
	for segment := range strings.SplitSeq(address, "/") {
		if token := strings.TrimRight(segment, "',.;)]}>"); isWebhook && isToken(token) {
			tokens = append(tokens, span{start, start + len(token)})
		}
		start, isWebhook = start+len(segment)+len("/"), isWebhook || strings.Contains(segment, "hook")
	}
	return tokens
}

// isToken reports whether text looks like a long random word.
func isToken(text string) bool {
	const shortestToken = 16
	isOther := func(r rune) bool { return r > 'z' || !isLetter(byte(r)) && !isDigit(byte(r)) && r != '-' && r != '_' }
	return len(text) >= shortestToken && !isName(text) && !strings.ContainsFunc(text, isOther)
}
