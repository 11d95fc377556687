package migrate

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"

	infrav1 "github.com/portcullis-capi/portcullis/api/v1beta1"
)

// The steps whose progress other code looks up in the record.
const (
	stepBackup         = "backup"
	stepStopCAPO       = "stop-capo"
	stepOwners         = "owners"
	stepOpenCRDs       = "open-crds"
	stepConvert        = "convert"
	stepClasses        = "classes"
	stepServers        = "servers"
	stepInstall        = "install"
	stepUnpause        = "unpause"
	stepStopPortcullis = "stop-portcullis"
)

// Apply moves the management cluster to Portcullis, or resumes an earlier run. Unless the backup is already
// written, it first passes the plan to confirm. If confirm returns an error, nothing is changed.
func (m *Migration) Apply(ctx context.Context, installer Installer, confirm func(*Plan) error) error {
	release, agreed, err := m.prepareApply(ctx, installer, confirm)
	if err != nil {
		return err
	}
	return m.runSteps(ctx, &m.record.Apply, []step{
		{name: "pause", what: "Pausing the clusters", run: m.pause, repeat: true},
		{name: stepBackup, what: "Writing the backup to " + m.BackupPath, run: func(ctx context.Context) error { return m.backUp(ctx, agreed) }},
		{name: stepStopCAPO, what: "Stopping and removing CAPO", run: func(ctx context.Context) error { return m.remove(ctx, capoProvider) }, repeat: true},
		{name: stepOwners, what: "Fixing owner references", run: m.fixOwners},
		{name: stepOpenCRDs, what: "Opening the CRDs to both providers' fields", run: func(ctx context.Context) error { return m.openCRDs(ctx, ownVersion) }},
		{name: stepConvert, what: "Converting clusters, machines and templates", run: m.convertObjects},
		{name: stepClasses, what: "Converting ClusterClasses", run: m.convertClasses},
		{name: stepServers, what: "Releasing the OpenStackServer objects", run: m.releaseServers},
		{name: "crds", what: "Installing Portcullis's CRDs", run: func(ctx context.Context) error { return m.installCRDs(ctx, release) }},
		{name: "fields", what: "Restoring managedFields", run: func(ctx context.Context) error { return m.restoreManagedFields(ctx, ownVersion, convertedAnnotation) }},
		{name: stepInstall, what: "Installing Portcullis", run: func(ctx context.Context) error { return m.install(ctx, installer) }},
		{name: "restart", what: "Restarting Cluster API's controllers", run: m.restartClusterAPI},
		{name: stepUnpause, what: "Unpausing the clusters", run: m.unpause},
		{name: "adopt", what: "Waiting for Portcullis to adopt the cloud's resources", run: m.awaitAdoption},
	})
}

// prepareApply makes every check, and changes nothing.
func (m *Migration) prepareApply(ctx context.Context, installer Installer, confirm func(*Plan) error) (release []*unstructured.Unstructured, agreed *Plan, err error) {
	if err := m.loadRecord(ctx); err != nil {
		return nil, nil, err
	}
	if err := m.loadBackup(); err != nil {
		return nil, nil, err
	}
	switch {
	case m.record == nil && m.backup != nil:
		return nil, nil, fmt.Errorf("%s is the backup of an earlier migration, and is never overwritten; give --backup a new file", m.BackupPath)
	case m.record != nil && len(m.record.Rollback.Begun) > 0:
		return nil, nil, errors.New("a rollback has begun; finish it with `kubectl portcullis migrate rollback`")
	case m.record != nil && m.record.Apply.done(stepInstall):
		return nil, nil, nil
	}

	if release, err = installer.Components(ctx); err != nil {
		return nil, nil, err
	}
	if m.backup != nil {
		return release, nil, checkRelease(release, m.record.Restricted)
	}
	_, plan, err := m.unblockedPlan(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(checkRelease(release, plan.Restricts()), m.checkBackupWritable()); err != nil {
		return nil, nil, err
	}
	if err := confirm(plan); err != nil {
		return nil, nil, err
	}
	if m.record == nil {
		m.record = &record{ID: rand.Text()}
	}
	m.record.Restricted, m.record.Unchecked = plan.Restricts(), plan.unchecked
	m.record.Backup, err = filepath.Abs(m.BackupPath)
	return release, plan, err
}

// backUp plans again, since the clusters could change until they were paused. If it fails, it unpauses them.
func (m *Migration) backUp(ctx context.Context, agreed *Plan) error {
	if m.backup != nil {
		return nil
	}
	err := m.writeBackup(ctx, agreed)
	if err == nil {
		return m.loadBackup() // What is used from here on is what a rollback would read.
	}
	if undo := m.unpause(ctx); undo != nil {
		return errors.Join(err, undo)
	}
	return refusal{errors.Join(err, m.delete(ctx, recordObject()))}
}

func (m *Migration) writeBackup(ctx context.Context, agreed *Plan) error {
	inventory, plan, err := m.unblockedPlan(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(losses(plan), losses(agreed)) || plan.Restricts() != agreed.Restricts() {
		return errors.New("a cluster has just changed, and with it who would lose access; run the command again to see the new plan")
	}
	b, err := m.takeBackup(ctx, inventory)
	if err != nil {
		return err
	}
	return b.write(m.BackupPath)
}

func (m *Migration) install(ctx context.Context, installer Installer) error {
	installed := func() bool {
		entries, _ := m.list(ctx, entryKind, ownProvider.selector()) // If it cannot be read, clusterctl says so.
		return len(entries) > 0
	}
	if !installed() {
		// The clusterctl of a run that was killed may have finished meanwhile.
		if err := installer.Install(ctx); err != nil && !installed() {
			return err
		}
	}
	if err := m.awaitDeployments(ctx, ownProvider.selector(), rolledOut); err != nil {
		return err
	}
	return m.awaitSchemas(ctx, ownVersion, false) // This also waits until its webhooks answer.
}

// awaitAdoption waits for the Adopted condition, except on objects that are paused or externally managed.
func (m *Migration) awaitAdoption(ctx context.Context) error {
	clusters, err := m.clusters(ctx)
	if err != nil {
		return err
	}
	running := map[[2]string]bool{}
	for _, cluster := range clusters {
		running[[2]string{cluster.GetNamespace(), cluster.GetName()}] = !clusterIsPaused(cluster)
		if clusterIsPaused(cluster) {
			m.Progress.Note("%s was paused before, and stays so. It will be adopted when you unpause it.", nameOf(cluster))
		}
	}
	return m.await(ctx, func(ctx context.Context) error {
		objects, err := m.objects(ctx, ownVersion)
		if err != nil {
			return err
		}
		var waiting []*unstructured.Unstructured
		for _, object := range objects {
			if status, _ := conditionOf(object, infrav1.AdoptedCondition); status != "True" && !annotations.HasPaused(object) && !annotations.IsExternallyManaged(object) &&
				hasAnnotation(object, infrav1.AdoptAnnotation) && running[[2]string{object.GetNamespace(), clusterNameOf(object)}] {
				waiting = append(waiting, object)
			}
		}
		if len(waiting) == 0 {
			return nil
		}
		_, message := conditionOf(waiting[0], infrav1.AdoptedCondition)
		return fmt.Errorf("%d objects are not Adopted, such as %s: %s", len(waiting), nameOf(waiting[0]), cmp.Or(message, "Portcullis has not reported on it"))
	})
}

func clusterNameOf(object *unstructured.Unstructured) string {
	return cmp.Or(ownerNamed(object, clusterKind.Kind), object.GetLabels()[clusterv1.ClusterNameLabel])
}
