package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// profiler saves the manager's profiles. A nil one does nothing.
//
// A CPU profile's length is fixed when it begins, so each phase gets a series of
// short ones, which `go tool pprof DIR/PHASE.cpu.*` merges.
type profiler struct {
	dir     string
	address netip.AddrPort
	phase   atomic.Value
	cancel  context.CancelFunc
}

func (b *bench) startProfiler(ctx context.Context) error {
	address, err := b.management.FreeAddress()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(b.profiles, 0o755); err != nil {
		return err
	}
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	b.profiler = &profiler{dir: b.profiles, address: address, cancel: cancel}
	b.profiler.enter("start")
	go b.profiler.followCPU(background)
	return b.restart(ctx)
}

func (p *profiler) args() []string {
	if p == nil {
		return nil
	}
	return []string{"--profiler-address=" + p.address.String()}
}

func (p *profiler) enter(phase string) {
	if p != nil {
		p.phase.Store(phase)
	}
}

func (p *profiler) stop() {
	if p != nil {
		p.cancel()
	}
}

func (p *profiler) followCPU(ctx context.Context) {
	for i := 0; ctx.Err() == nil; {
		if p.save(ctx, "profile?seconds=3", fmt.Sprintf("%s.cpu.%03d", p.phase.Load(), i)) == nil {
			i++
		} else {
			_ = sleep(ctx, 50*time.Millisecond) // The manager is restarting.
		}
	}
}

func (p *profiler) saveHeap(ctx context.Context, phase string) error {
	if p == nil {
		return nil
	}
	return p.save(ctx, "heap?gc=1", phase+".heap")
}

func (p *profiler) save(ctx context.Context, profile, file string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address.String()+"/debug/pprof/"+profile, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the manager's profiler answers %s with %s: %s", profile, response.Status, content)
	}
	return os.WriteFile(filepath.Join(p.dir, file), content, 0o644)
}
