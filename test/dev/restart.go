package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/portcullis-capi/portcullis/test/internal/management"
)

// To connect to the server's socket is to ask for a restart. The reply is this line, or what went wrong.
const restartedLine = "==> The new manager is ready, and so is the gateway"

// restart has the server run the binaries of the manager and the gateway afresh, and waits for the outcome.
func restart(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", restartSocket)
	if err != nil {
		return fmt.Errorf("nothing is up (%w): run 'make dev-up'", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	reply, err := io.ReadAll(conn)
	if err != nil {
		return err
	}
	if string(reply) != restartedLine {
		return fmt.Errorf("the restart failed: %s", reply)
	}
	fmt.Println(restartedLine)
	return nil
}

// serveRestarts answers one request at a time, until the context ends.
func serveRestarts(ctx context.Context, requests net.Listener, manager *management.Manager, gateway *management.Gateway) error {
	context.AfterFunc(ctx, func() { requests.Close() })
	for {
		conn, err := requests.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		reply := restartedLine
		if err := errors.Join(manager.Restart(ctx), gateway.Restart(ctx)); err != nil {
			reply = err.Error()
		}
		fmt.Fprint(conn, reply)
		conn.Close()
	}
}
