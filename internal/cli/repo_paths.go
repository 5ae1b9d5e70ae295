package cli

import "github.com/spf13/pflag"

// repoPathFlags are the global flags that say where Helm's repository list, caches and credentials are.
type repoPathFlags struct{}

func (f *repoPathFlags) addFlags(flags *pflag.FlagSet) {}
