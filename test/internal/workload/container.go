package workload

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	"k8s.io/utils/exec"
)

// container is what every pod seems to run. It starts no program and touches no file of the host.
type container struct {
	mu sync.Mutex
	// archive is what was last copied in.
	archive []byte
}

// ExecInContainer knows echo, cat, and enough of tar for `kubectl cp` to get back what it last put in.
func (c *container) ExecInContainer(_ context.Context, _, _, _ string, command []string,
	stdin io.Reader, stdout, _ io.WriteCloser, _ bool, _ <-chan remotecommand.TerminalSize, _ time.Duration,
) (err error) {
	out := io.Discard
	if stdout != nil {
		out = stdout
	}
	if stdin == nil {
		stdin = strings.NewReader("")
	}
	switch line := strings.Join(command, " "); {
	case strings.HasPrefix(line, "echo "):
		_, err = fmt.Fprintln(out, strings.TrimPrefix(line, "echo "))
	case line == "cat":
		_, err = io.Copy(out, stdin)
	case strings.HasPrefix(line, "tar -x"):
		c.mu.Lock()
		defer c.mu.Unlock()
		c.archive, err = io.ReadAll(stdin)
	case strings.HasPrefix(line, "tar c"):
		c.mu.Lock()
		defer c.mu.Unlock()
		_, err = out.Write(c.archive)
	default:
		err = exec.CodeExitError{Err: fmt.Errorf("%q: not found", line), Code: 127}
	}
	return err
}

// PortForward names the port, and then echoes.
func (*container) PortForward(_ context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	defer stream.Close()
	_, err := io.Copy(stream, io.MultiReader(strings.NewReader(fmt.Sprintln("port", port)), stream))
	return err
}
