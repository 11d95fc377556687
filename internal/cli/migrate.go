package cli

import "github.com/spf13/cobra"

func (p *plugin) migrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "migrate",
		Short: "Move a management cluster and its manifests from CAPO to Portcullis",
		Long:  "Move a management cluster and its manifests from CAPO to Portcullis, with no server or address replaced.\nStart with plan, which changes nothing.",
		// Without these two, cobra answers a misspelt command with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(p.migratePlanCommand(), p.migrateApplyCommand(), p.migrateRollbackCommand(), p.migrateConvertCommand())
	return command
}
