package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// chooseDiffForm settles whether a command line of diff is ours or helm-diff's, which cobra alone cannot tell.
func chooseDiffForm(helmDiff *cobra.Command, args []string) {
	root, diff := helmDiff.Root(), helmDiff.Parent()
	// In 'diff --no-color upgrade', cobra would take upgrade for the value of a flag that diff does not know.
	if i := slices.Index(args, "upgrade"); i > 0 && strings.HasPrefix(args[i-1], "-") {
		if flag := flagNamed(helmDiff, args[i-1]); flag != nil && flag.NoOptDefVal != "" {
			args = slices.Concat(args[:i-1], []string{"upgrade", args[i-1]}, args[i+1:])
			root.SetArgs(args)
		}
	}
	if cmd, rest, _ := root.Find(args); cmd == helmDiff && namesReleaseUpgrade(helmDiff, rest) {
		diff.RemoveCommand(helmDiff)
	}
	// Whoever gives this flag reads 2 as "changes found", also in a form of helm-diff that we refuse.
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--detailed-exitcode") }) {
		delete(diff.Annotations, errorCodeAnnotation)
	}
}

// namesReleaseUpgrade tells 'diff upgrade CHART', the plain diff of a release named upgrade, from helm-diff's form.
// The two give exit codes 1 and 2 opposite meanings, so a command line with a mistake in it must be told apart too.
// args lacks the words diff and upgrade.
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
