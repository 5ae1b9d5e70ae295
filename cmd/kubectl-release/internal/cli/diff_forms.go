package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// chooseDiffForm decides whether a diff command line has our form or helm-diff's, because cobra cannot tell them apart.
func chooseDiffForm(helmDiff *cobra.Command, args []string) {
	root, diff := helmDiff.Root(), helmDiff.Parent()
	// In 'diff --no-color upgrade', cobra would read upgrade as the value of a flag that diff does not know.
	if i := slices.Index(args, "upgrade"); i > 0 && strings.HasPrefix(args[i-1], "-") {
		if flag := flagNamed(helmDiff, args[i-1]); flag != nil && flag.NoOptDefVal != "" {
			args = slices.Concat(args[:i-1], []string{"upgrade", args[i-1]}, args[i+1:])
			root.SetArgs(args)
		}
	}
	if cmd, rest, _ := root.Find(args); cmd == helmDiff && namesReleaseUpgrade(helmDiff, rest) {
		diff.RemoveCommand(helmDiff)
	}
	// A caller that gives this flag reads exit code 2 as "changes found", so no error may exit with 2.
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--detailed-exitcode") }) {
		delete(diff.Annotations, errorCodeAnnotation)
	}
}

// namesReleaseUpgrade reports whether 'diff upgrade ...' is our diff of a release named upgrade, and not helm-diff's
// form. Exit codes 1 and 2 have opposite meanings in the two forms, so this must work for invalid command lines too.
// args does not include the words diff and upgrade.
func namesReleaseUpgrade(helmDiff *cobra.Command, args []string) bool {
	operands, hasRevision := 0, false
	for i := 0; i < len(args); i++ {
		if args[i] == "-" || !strings.HasPrefix(args[i], "-") {
			operands++
			continue
		}
		name, _, hasValue := strings.Cut(args[i], "=")
		flag := flagNamed(helmDiff.Parent(), name)
		switch {
		case flag == nil && flagNamed(helmDiff, name) != nil:
			return false
		case flag == nil:
			continue
		}
		hasRevision = hasRevision || flag.Name == "revision"
		joined := hasValue || name[1] != '-' && len(name) > 2 // as in -nprod
		if !joined && i+1 < len(args) && takesWord(flag, args[i+1]) {
			i++
		}
	}
	return operands == 1 || operands == 0 && hasRevision
}

// flagNamed looks up --name or -n, and returns nil if cmd has no such flag.
func flagNamed(cmd *cobra.Command, word string) *pflag.Flag {
	if name, isLong := strings.CutPrefix(word, "--"); isLong || len(word) < 2 {
		return cmd.Flag(name)
	}
	return cmp.Or(cmd.Flags().ShorthandLookup(word[1:2]), cmd.Root().PersistentFlags().ShorthandLookup(word[1:2]))
}

// takesWord is false for a word that the flag would refuse, since --color has a value in only one of the forms.
func takesWord(flag *pflag.Flag, word string) bool {
	if c, ok := flag.Value.(choice); ok && flag.Name == "color" {
		return slices.Contains(c.allowed, word)
	}
	return flag.NoOptDefVal == ""
}
