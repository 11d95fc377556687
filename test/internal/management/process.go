package management

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	pollInterval = 100 * time.Millisecond
	// startTimeout is generous, since suites share a small machine with compilers.
	startTimeout = 5 * time.Minute
)

// roomy has a server trade memory for the CPU that it would spend on garbage.
var roomy = []string{"GOGC=400", "GOMEMLIMIT=4GiB"}

// process is a server that cannot outlive this program.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// startProcess runs a program with its output appended to a log.
func startProcess(binary string, args, env []string, logPath string) (*process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(binary, args...) //nolint:noctx // It runs until kill, whatever becomes of the caller's context.
	cmd.Env, cmd.Stdout, cmd.Stderr = env, log, log
	p := &process{cmd: cmd, logPath: logPath, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.exited)
		defer tieToThread(cmd)()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The outcome is in cmd.ProcessState.
		}
	}()
	return p, <-started
}

// tieToThread has the kernel kill cmd when this program dies, even by SIGKILL.
// That signal follows the thread that forked, so the goroutine holds its thread
// until release. A process group of its own hides cmd from Ctrl-C, which is the
// caller's to handle.
func tieToThread(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}

// kill returns once the process is gone.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.exited
}

// waitReady polls a health endpoint, and gives up at once if the process exits.
func (p *process) waitReady(ctx context.Context, client *http.Client, url string) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		select {
		case <-p.exited:
			return false, fmt.Errorf("it ended with %s, and %s ends:\n%s", p.cmd.ProcessState, p.logPath, tail(p.logPath))
		default:
			return answersOK(ctx, client, url), nil
		}
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", strings.TrimSuffix(filepath.Base(p.logPath), ".log"), err)
	}
	return nil
}

func answersOK(ctx context.Context, client *http.Client, url string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func tail(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

// output runs a command to its end. It returns the standard output, and puts
// the standard error in any error.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	defer tieToThread(cmd)()
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s %s: %w: %s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}
