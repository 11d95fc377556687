// Command demo shows the provider's main job, with no cloud account: it makes
// a restricted cluster from the shipped ClusterClass, calls its Kubernetes API
// from two addresses, changes the list and calls again. Then the cloud stops
// answering for a while. It fails if anything that it sees is wrong.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/portcullis-capi/portcullis/test/internal/management"
	"github.com/portcullis-capi/portcullis/test/internal/simulator"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// When a pager quits early the demo goes on unseen, and so still cleans up.
	signal.Ignore(syscall.SIGPIPE)
	started := time.Now()
	err := run(ctx)
	interrupted := ctx.Err() != nil
	stop()

	switch {
	case interrupted:
		fmt.Fprintln(os.Stderr, "\nInterrupted. Nothing is left running.")
		os.Exit(130)
	case err != nil:
		fmt.Fprintln(os.Stderr, "\n"+red.paint("The demo failed:"), err)
		os.Exit(1)
	}
	fmt.Printf("\n%s It took %s, and nothing is left running.\n", green.paint("The list was in force at every check, and Unknown while it could not be checked."), time.Since(started).Round(time.Second))
}

// run sets the stage, tells the story and clears up. After a failure it keeps the logs.
func run(ctx context.Context) (err error) {
	dir, err := os.MkdirTemp("", "portcullis-demo-")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w\nThe logs are under %s", err, dir)
			return
		}
		err = errors.Join(err, os.RemoveAll(dir))
	}()

	fmt.Println("==> Starting a simulated OpenStack, whose load balancers filter real TCP connections")
	cloud, err := simulator.Start(simulator.Options{})
	if err != nil {
		return err
	}
	defer cloud.Close()

	cluster, err := management.Start(ctx, management.Options{
		Dir:             filepath.Join(dir, "management"),
		ManagementCIDRs: []string{"127.0.0.1/32"},
		ManagerArgs:     []string{"--drift-interval=" + driftInterval.String()},
		Progress:        os.Stdout,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()

	s := &story{terminal: terminal{cluster: cluster, dir: dir}, cloud: cloud, project: cloud.NewProject()}
	return s.tell(ctx)
}
