// Package manual finds the commands that the docs and the help show, for the tests that check them.
package manual

import (
	"regexp"
	"strings"
)

// Code returns the code blocks of a Markdown page, fenced or indented, and its code spans.
func Code(page string) (blocks, spans []string) {
	span, indented := regexp.MustCompile("`([^`]+)`"), regexp.MustCompile(`\n(\n {4,}.*)+`)
	for i, part := range strings.Split(page, "```") {
		if i%2 == 1 {
			blocks = append(blocks, part)
			continue
		}
		blocks = append(blocks, indented.FindAllString(part, -1)...)
		for _, match := range span.FindAllStringSubmatch(indented.ReplaceAllString(part, ""), -1) {
			spans = append(spans, strings.NewReplacer("\n", " ", `\|`, "|").Replace(match[1]))
		}
	}
	return blocks, spans
}

// Commands returns the arguments of each call of the plugin in shell code. Where the code has "$ " prompts, its
// other lines are output.
func Commands(code string) [][]string {
	call := regexp.MustCompile(`(?:^\s*(?:\$ )?|[|;&(]\s*)(?:\w+=\S* )*kubectl release((?: +(?:[^\s|;&<>()#'"]|'[^']*'|"[^"]*")+)*)(?:$|[\s|;&<>)])`)
	word, quoted := regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`), regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	prompted := regexp.MustCompile(`(?m)^\s*\$ `)
	isSession := prompted.MatchString(code)
	var commands [][]string
	for line := range strings.Lines(strings.NewReplacer("\\\n", "", "2>", ">", "||", " ; ", "&&", " ; ").Replace(code)) {
		if isSession && !prompted.MatchString(line) {
			continue
		}
		for _, match := range call.FindAllStringSubmatch(line, -1) {
			args := word.FindAllString(match[1], -1)
			for i, arg := range args {
				args[i] = quoted.ReplaceAllString(arg, "$1$2")
			}
			commands = append(commands, args)
		}
	}
	return commands
}
