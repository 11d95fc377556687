// Package controllers reconciles the provider's kinds. It reads Kubernetes,
// keeps finalizers, orders the steps and writes status. The cloud itself is the
// business of the packages under internal/openstack.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/portcullis-capi/portcullis/controllers/internal/drift"
	"github.com/portcullis-capi/portcullis/controllers/internal/steps"
	"github.com/portcullis-capi/portcullis/internal/credentials"
	"github.com/portcullis-capi/portcullis/internal/gateway/route"
	"github.com/portcullis-capi/portcullis/internal/openstack/connection"
)

// Options are the settings of all the controllers.
type Options struct {
	// ManagementCIDRs are admitted to every Restricted cluster.
	ManagementCIDRs []netip.Prefix
	// ManagementCluster, if set, is a Cluster whose routers' addresses are admitted likewise.
	ManagementCluster client.ObjectKey
	// FilteringProviders are the Octavia providers, besides amphora, that are known to apply a listener's list.
	FilteringProviders []string
	// Lease is the leader's, as namespace/name. It is empty with no leader election.
	Lease string
	// CACerts are the PEM roots for clouds whose Secret has none.
	CACerts []byte
	// GatewayURL, if set, is where clients reach the gateway, whose routes go in GatewayNamespace.
	GatewayURL, GatewayNamespace string
	// Namespace, if set, is the only one whose objects are reconciled.
	Namespace string
	// WatchFilter, if set, is the value of the watch-filter label that objects must have.
	WatchFilter string
	// SyncPeriod is how often everything is checked against the cloud.
	SyncPeriod time.Duration
	// DriftInterval is how often the cloud is listed for changes to access. Zero is three times in each SyncPeriod.
	DriftInterval time.Duration
	// LateWriteWindow is how long a write that got no answer may take to land.
	LateWriteWindow time.Duration
	// ClusterConcurrency and MachineConcurrency are how many of each kind get routine work at once, in each cloud.
	ClusterConcurrency, MachineConcurrency int
	// CloudConcurrency bounds the requests in flight to each service of a cloud.
	CloudConcurrency int
}

// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// Setup adds the controllers to a manager whose options went through Configure.
func Setup(ctx context.Context, mgr ctrl.Manager, options Options) error {
	self := &authenticationv1.SelfSubjectReview{}
	if err := mgr.GetClient().Create(ctx, self); err != nil {
		return fmt.Errorf("ask the API server who the manager is: %w", err)
	}
	source := credentials.Source{
		Client: mgr.GetClient(), Cache: mgr.GetCache(), Live: mgr.GetAPIReader(), Manager: self.Status.UserInfo,
		Connections: connection.NewCache(connection.Options{CACerts: options.CACerts, UserAgent: "portcullis", MaxRequests: options.CloudConcurrency}),
	}
	shared := func() reconciler {
		return reconciler{
			options: options, client: mgr.GetClient(), cache: mgr.GetCache(), live: mgr.GetAPIReader(), written: &ownWrites{},
			events: mgr.GetEventRecorder("portcullis"), credentials: source, schedule: steps.NewSchedule(options.SyncPeriod, options.LateWriteWindow),
		}
	}
	reports := &gatewayReports{}
	return errors.Join(
		addIndexes(ctx, mgr.GetFieldIndexer()),
		mgr.AddReadyzCheck("cache", cacheFilled(mgr.GetCache())),
		(&clusterReconciler{reconciler: shared(), drift: drift.NewTracker(options.DriftInterval, options.SyncPeriod), gateway: reports, builders: make(chan struct{}, builderWrites)}).setup(mgr),
		(&gatewayReconciler{reconciler: shared(), dialer: route.Direct{}, reports: reports}).setup(mgr),
		(&machineReconciler{shared()}).setup(mgr),
		(&templateReconciler{shared()}).setup(mgr),
		(&carrierReconciler{reconciler: shared()}).setup(mgr),
		(&releaseReconciler{shared()}).setup(mgr),
		(&allowListReconciler{reconciler: shared()}).setup(mgr),
		(&accessPolicyReconciler{reconciler: shared()}).setup(mgr),
	)
}
