package command

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("%s takes no arguments, and got %q.", cmd.Name(), strings.Join(args, " "))
	}
	return nil
}

func someNodes(cmd *cobra.Command, args []string) error {
	if len(args) == 0 || slices.Contains(bareNames(args), "") {
		return usagef(`%s needs the name of a node: "kubectl get nodes" lists them.`, cmd.Name())
	}
	return nil
}

func oneNode(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return usagef("%s takes one node's name, and got %d arguments.", cmd.Name(), len(args))
	}
	return someNodes(cmd, args)
}

// bareName also accepts KIND/NAME, as kubectl get -o name prints it.
func bareName(argument string) string { return argument[strings.LastIndex(argument, "/")+1:] }

// bareNames drops repeats.
func bareNames(arguments []string) []string {
	var names []string
	for _, argument := range arguments {
		if name := bareName(argument); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
