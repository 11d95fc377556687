package workload

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cri-streaming/pkg/streaming/portforward"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
)

const (
	kubeletNode = "stand-in"
	idleTimeout = time.Hour
)

// kubelet answers the API server with the library that real ones use. It speaks
// SPDY, and the API server translates for a client that speaks WebSocket.
type kubelet struct {
	*httptest.Server
	container container
}

func startKubelet() *kubelet {
	k := &kubelet{}
	mux := http.NewServeMux()
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", serveLogs)
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", k.serveExec)
	mux.HandleFunc("/portForward/{namespace}/{pod}", k.servePortForward)
	k.Server = httptest.NewTLSServer(mux)
	return k
}

// serveLogs gives one line. A follower gets it at once, and then nothing until it leaves.
func serveLogs(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	fmt.Fprintf(w, "%s/%s has started\n", r.PathValue("namespace"), r.PathValue("pod"))
	if r.FormValue("follow") == "true" && http.NewResponseController(w).Flush() == nil {
		<-r.Context().Done()
	}
}

func (k *kubelet) serveExec(w http.ResponseWriter, r *http.Request) {
	streams, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	remotecommand.ServeExec(w, r, &k.container, r.PathValue("pod"), "", r.PathValue("container"), r.URL.Query()[corev1.ExecCommandParam],
		streams, idleTimeout, patience, remotecommand.SupportedStreamingProtocols)
}

func (k *kubelet) servePortForward(w http.ResponseWriter, r *http.Request) {
	ports, err := portforward.NewV4Options(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	portforward.ServePortForward(w, r, &k.container, r.PathValue("pod"), "", ports, idleTimeout, patience, portforward.SupportedProtocols)
}

// RunPod makes a Running pod in a namespace that exists. Its log is the line
// "NAMESPACE/NAME has started", its ports echo after the line "port N", and it
// can exec echo, cat and what `kubectl cp` needs.
func (c *Cluster) RunPod(ctx context.Context, namespace, name string) error {
	address, err := netip.ParseAddrPort(c.kubelet.Listener.Addr().String())
	if err != nil {
		return err
	}
	if _, err := c.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: kubeletNode},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port())}},
		},
	}, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}

	if err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(ctx context.Context) (bool, error) {
		_, err := c.Client.CoreV1().ServiceAccounts(namespace).Get(ctx, "default", metav1.GetOptions{})
		return err == nil, nil
	}); err != nil {
		return fmt.Errorf("waiting for the service account of the namespace %s: %w", namespace, err)
	}
	pods := c.Client.CoreV1().Pods(namespace)
	pod, err := pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PodSpec{
			NodeName:   kubeletNode,
			Containers: []corev1.Container{{Name: "main", Image: "example.com/none"}},
			// Nothing would confirm a graceful end.
			TerminationGracePeriodSeconds: new(int64(0)),
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	pod.Status.Phase = corev1.PodRunning
	_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
