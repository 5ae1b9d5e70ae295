package cli

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"example.com/kubectl-release/test/testenv/manual"
)

// checkCommandLine reads args as the plugin would, and runs nothing. A mention need not have all its arguments.
func checkCommandLine(args []string, mention bool) error {
	root := quietRoot()
	root.InitDefaultHelpCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	err = cmd.ParseFlags(rest)
	if _, lacksValue := errors.AsType[*pflag.ValueRequiredError](err); err != nil && (!mention || !lacksValue) {
		return err
	}
	switch rest = cmd.Flags().Args(); {
	case cmd.Flags().Changed("help"):
		return nil
	case cmd.HasSubCommands() && cmd.Args == nil && len(rest) > 0 && rest[0] != strings.ToUpper(rest[0]):
		return errors.New("no subcommand is named " + rest[0])
	case mention:
		return nil
	}
	return errors.Join(cmd.ValidateArgs(rest), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
}

func TestEveryCommandHasHelpWithExamplesThatParse(t *testing.T) {
	for _, cmd := range visibleCommands(quietRoot()) {
		examples := manual.Commands(cmd.Example)
		if cmd.Short == "" || len(examples) == 0 {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		if !strings.HasPrefix(cmd.UseLine(), "kubectl release") {
			t.Errorf("the usage line is %q", cmd.UseLine())
		}
		for _, args := range examples {
			if err := checkCommandLine(args, false); err != nil {
				t.Errorf("%s: the example %q: %v", cmd.CommandPath(), args, err)
			}
		}
	}
}

func manualPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md", "examples/*/*.md"} {
		files, _ := filepath.Glob(filepath.Join("..", "..", "..", "..", pattern))
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			pages[file] = string(text)
		}
	}
	if len(pages) == 0 {
		t.Fatal("found no page of the manual")
	}
	return pages
}

func TestTheManualShowsRealCommands(t *testing.T) {
	for file, text := range manualPages(t) {
		if filepath.Base(file) == "commands.md" {
			continue // generated from the help
		}
		check := func(code string, mention bool) {
			for _, args := range manual.Commands(code) {
				if err := checkCommandLine(args, mention); err != nil {
					t.Errorf("%s: kubectl release %s: %v", file, strings.Join(args, " "), err)
				}
			}
		}
		blocks, spans := manual.Code(text)
		for _, block := range blocks {
			check(block, false)
		}
		for _, span := range spans {
			check(span, true)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manualPages(t)
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for file, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := file
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(file), match[1])
			}
			_, err := os.Stat(target)
			if err != nil || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			}) {
				t.Errorf("%s: the link %s leads nowhere", file, match[0][1:])
			}
		}
	}
}
