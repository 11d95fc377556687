package main

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

const (
	managerProcess = "manager"
	// benchProcess holds the simulator too.
	benchProcess = "bench+simulator"
)

// usage is what the processes have cost so far.
type usage struct {
	// cpu is in seconds, by name. It adds up all of the manager's processes.
	cpu      map[string]float64
	cpuByPID map[int]float64
	// peakMiB is the highest resident size of the manager's present process, and highestMiB of any.
	peakMiB, highestMiB float64
}

// readUsage brings the account up to date, and returns a copy. A process that has gone adds nothing.
func (b *bench) readUsage() usage {
	u := &b.usage
	if u.cpu == nil {
		u.cpu, u.cpuByPID = map[string]float64{}, map[int]float64{}
	}
	for _, stat := range family() {
		name := stat.Comm
		switch {
		case stat.PID == os.Getpid():
			name = benchProcess
		case b.management != nil && stat.PID == b.management.Manager.PID():
			name, u.peakMiB = managerProcess, peakMiB(stat.PID)
			u.highestMiB = max(u.highestMiB, u.peakMiB)
		}
		u.cpu[name] += stat.CPUTime() - u.cpuByPID[stat.PID]
		u.cpuByPID[stat.PID] = stat.CPUTime()
	}
	return usage{cpu: maps.Clone(u.cpu), peakMiB: u.peakMiB, highestMiB: u.highestMiB}
}

func (u usage) since(before usage) string {
	var parts []string
	for _, name := range []string{managerProcess, "kube-apiserver", "etcd", benchProcess} {
		parts = append(parts, fmt.Sprintf("%s %5.1f", name, u.cpu[name]-before.cpu[name]))
	}
	return fmt.Sprintf("CPU seconds: %s;  manager's peak %3.0f MiB", strings.Join(parts, ", "), u.peakMiB)
}

// peakMiB is the kernel's own high-water mark, which no sampling could miss.
func peakMiB(pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return float64(status.VmHWM) / (1 << 20)
}

// family is this process and its children.
func family() []procfs.ProcStat {
	var stats []procfs.ProcStat
	processes, _ := procfs.AllProcs()
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && (stat.PID == os.Getpid() || stat.PPID == os.Getpid()) {
			stats = append(stats, stat)
		}
	}
	return stats
}

// dismissControllerManager ends our kube-controller-manager. Its work is done once
// the roles are aggregated, and its garbage collector would watch every object.
func dismissControllerManager() error {
	for _, stat := range family() {
		if strings.HasPrefix(stat.Comm, "kube-controller") {
			return syscall.Kill(stat.PID, syscall.SIGKILL)
		}
	}
	return nil
}
