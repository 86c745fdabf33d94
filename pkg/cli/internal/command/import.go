package command

import (
	"github.com/spf13/cobra"

	"github.com/node-herald/node-herald/pkg/cli/internal/convert"
	"github.com/node-herald/node-herald/pkg/cli/internal/output"
)

func (s *session) importPlans() *cobra.Command {
	var file fileFlag
	cmd := &cobra.Command{
		Use: "import (-f FILE | -- KURED_ARGUMENT...)", GroupID: groupSetUp, SuggestFor: []string{"convert", "migrate", "kured"},
		DisableFlagsInUseLine: true,
		Short:                 "Convert kured's settings or a system-upgrade-controller Plan",
		Long: `Prints an UpgradePlan for each system-upgrade-controller Plan in a file, or for
kured, given as its DaemonSet or its command line. Whatever does not carry over
is listed on standard error. It needs no cluster, and applies nothing.`,
		Example: `  kubectl get plans.upgrade.cattle.io -A -o yaml | kubectl herald import -f - > plans.yaml
  kubectl get daemonset kured -n kube-system -o yaml | kubectl herald import -f - > plan.yaml
  kubectl herald import -- --reboot-days=sat,sun --start-time=2am --end-time=5am`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch dashed := cmd.ArgsLenAtDash() == 0; {
			case len(args) > 0 && !dashed:
				return usagef("Put -f before a file, and -- before kured's arguments.")
			case (file != "") == dashed:
				return usagef("import needs either -f FILE, or -- and kured's arguments.")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			results, err := s.convert(file, args)
			if err != nil {
				return err
			}
			return s.showImports(results)
		},
	}
	addFileFlag(cmd, &file)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return usagef("%v If it is one of kured's flags, put -- before them.", sentence(flagError(cmd, err)))
	})
	return cmd
}

func (s *session) convert(file fileFlag, args []string) ([]convert.Result, error) {
	if file != "" {
		return parseFile(s, file, convert.File)
	}
	result, err := convert.KuredArguments(args)
	return []convert.Result{result}, err
}

func (s *session) showImports(results []convert.Result) error {
	if s.format == output.JSON {
		if err := s.out.Encode(output.JSON, convert.Document(results)); err != nil {
			return err
		}
	}
	for i := 0; s.format != output.JSON && i < len(results); i++ {
		if err := s.out.EncodeNext(output.YAML, results[i].Plan); err != nil {
			return err
		}
	}
	for _, result := range results {
		s.messages.Blank()
		result.Print(s.messages)
	}
	s.messages.Next(output.Stepf("Save the output as plan.yaml, stop the old tool, and see what the plan would do", "kubectl herald preview -f plan.yaml"))
	return nil
}
