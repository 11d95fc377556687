package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// The server holds a lock on a file for as long as it lives. Unlike a PID file,
// the kernel's record of a lock never names a stranger after a crash or a reboot.

// takeLock holds the lock until the file is closed.
func takeLock() (*os.File, error) {
	file, err := os.Create(serverLock)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		file.Close()
		return nil, fmt.Errorf("locking %s (is another 'make dev-up' starting?): %w", serverLock, err)
	}
	return file, nil
}

// lockHolder is the server's process ID, or 0 if none runs.
func lockHolder() (int, error) {
	file, err := os.Open(serverLock)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer file.Close()

	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil {
		return 0, fmt.Errorf("reading the lock on %s: %w", serverLock, err)
	}
	if lock.Type == syscall.F_UNLCK {
		return 0, nil
	}
	if lock.Pid <= 0 {
		return 0, fmt.Errorf("%s is held from another container or machine: run this there", serverLock)
	}
	return int(lock.Pid), nil
}
