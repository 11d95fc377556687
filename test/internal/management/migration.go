package management

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/portcullis-capi/portcullis/test/internal/capo"
)

// followInterval is how soon the stand-in kubelet notices a change to a Deployment.
const followInterval = 500 * time.Millisecond

// installCAPO installs the stand-in, and has the kubelet follow what a migration does to the other providers.
func (c *Cluster) installCAPO(ctx context.Context, running []*pod, own provider) (err error) {
	c.report("Installing the stand-in for CAPO")
	if c.CAPO, err = capo.Install(ctx, c.Config, c.options.CAPO); err != nil {
		return err
	}
	c.onStop(c.CAPO.Stop)

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var kubelet errgroup.Group
	for _, pod := range append(running, &pod{provider: own}) {
		kubelet.Go(func() error {
			err := wait.PollUntilContextCancel(ctx, followInterval, false, func(ctx context.Context) (bool, error) {
				return false, c.follow(ctx, pod)
			})
			if ctx.Err() != nil {
				return nil //nolint:nilerr // Stop ended it.
			}
			c.report(fmt.Sprintf("The stand-in kubelet gave up on %s: %v", pod.label, err))
			return fmt.Errorf("following the Deployment of %s: %w", pod.label, err)
		})
	}
	c.stopKubelet = func() error {
		cancel()
		return kubelet.Wait()
	}
	return nil
}

// follow starts, stops or restarts a provider's manager, as its Deployment asks. It runs one replica at most.
func (c *Cluster) follow(ctx context.Context, p *pod) error {
	if p.deployment == nil {
		deployment, err := c.installed(ctx, p.provider)
		if deployment == nil {
			return err
		}
		return c.startPod(ctx, p, deployment)
	}

	last := p.deployment
	current, err := c.client.AppsV1().Deployments(last.Namespace).Get(ctx, last.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err) || err == nil && current.UID != last.UID:
		p.manager.Kill()
		p.deployment = nil
		return nil
	case err != nil || current.Generation == last.Generation:
		return err
	case *current.Spec.Replicas == 0:
		p.manager.Kill()
	case *last.Spec.Replicas == 0 || !reflect.DeepEqual(current.Spec.Template, last.Spec.Template):
		err = p.manager.Restart(ctx)
	}
	p.deployment = current
	return errors.Join(err, c.markObserved(ctx, current))
}
