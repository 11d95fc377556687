// Command dev keeps a management cluster, the gateway and a simulated cloud
// running in the background, with their files under .dev/. It is behind
// `make dev-up`, `make dev-restart` and `make dev-down`, and runs from the root
// of the checkout.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

const (
	stateDir      = ".dev"
	kubeconfig    = stateDir + "/kubeconfig"
	cloudsYAML    = stateDir + "/clouds.yaml"
	binDir        = stateDir + "/bin"
	managerPID    = stateDir + "/manager.pid"
	managerLog    = stateDir + "/manager.log"
	gatewayLog    = stateDir + "/gateway.log"
	clusterDir    = stateDir + "/cluster"
	serverLog     = stateDir + "/server.log"
	restartSocket = stateDir + "/restart.sock"
	serverLock    = stateDir + "/server.lock"
)

func main() {
	verbs := map[string]func(context.Context) error{"up": up, "restart": restart, "down": down, "serve": serve}
	if len(os.Args) != 2 || verbs[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: dev up|restart|down")
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := verbs[os.Args[1]](ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}
