package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/portcullis-capi/portcullis/internal/migrate"
)

func (p *plugin) migrateRollbackCommand() *cobra.Command {
	var (
		m       = &migration{plugin: p}
		discard bool
	)
	command := &cobra.Command{
		Use:   "rollback --backup FILE",
		Short: "Give the clusters back to CAPO",
		Long: `Restore CAPO and its objects from the backup, after all or part of apply. Nothing in the cloud is
deleted. If the command is interrupted, run it again to go on.

Each allowedCIDRs stays as it is now, and what has been deleted stays deleted. Any other edit of
a spec needs --discard-changes. A cluster, machine or template that was created since the backup
must be deleted first.`,
		Example: "  kubectl portcullis migrate rollback --backup capo.json",
		Args:    argCount(0, 0),
		RunE: run(func(ctx context.Context, _ []string) error {
			migrator, err := m.open()
			if err != nil {
				return err
			}
			defer m.refreshDiscovery()
			switch err := migrator.Rollback(ctx, discard, m.confirmChanges); {
			case errors.Is(err, migrate.ErrNothingToRollBack):
				say(p.Out, "Nothing to roll back: %v.", err)
			case err != nil:
				return err
			default:
				say(p.Out, "CAPO is in charge again.")
			}
			return nil
		}),
	}
	m.addFlags(command, "The file that apply wrote")
	command.Flags().BoolVar(&discard, "discard-changes", false, "Undo edits that were made since the backup, other than those of allowedCIDRs")
	return command
}

func (m *migration) confirmChanges(changes migrate.Changes) error {
	for _, line := range changes.Kept {
		say(m.Out, "Kept: %s", line)
	}
	for _, line := range changes.Discarded {
		say(m.Out, "Discarded: %s", line)
	}
	say(m.Out, "CAPO opens the nodes' API port and the bastion to any source, and ignores the list on ovn.")
	say(m.Out, "It does not admit the management ranges, shared lists or policies: put what you need of them in allowedCIDRs first.")
	return m.confirm("Give the clusters back to CAPO?")
}
