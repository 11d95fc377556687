package steps

import (
	"sync"
)

// InParallel calls do for some steps at once, and waits for them all. None
// of them may write what another reads. A panic is passed on to the caller.
func InParallel(do func(Step), some ...Step) {
	if len(some) == 1 {
		do(some[0])
		return
	}
	var running sync.WaitGroup
	panics := make(chan any, len(some))
	for _, step := range some {
		running.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					panics <- cause
				}
			}()
			do(step)
		})
	}
	running.Wait()
	if len(panics) > 0 {
		panic(<-panics)
	}
}
