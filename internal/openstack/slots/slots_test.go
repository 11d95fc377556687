package slots

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
)

// rig is one pool, whose slots are held until a test gives them back.
type rig struct {
	Gomega
	pools Pools[string]
	size  int
	ctx   context.Context
	got   chan slot
}

type slot struct {
	holder  string
	release func()
}

func withPool(t *testing.T, size int, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		test(&rig{Gomega: NewWithT(t), size: size, ctx: t.Context(), got: make(chan slot, 1000)})
	})
}

// ask returns how many slots a holder gets at once.
func (r *rig) ask(holder string, count int) int {
	before, ctx := len(r.got), r.ctx
	for range count {
		go func() {
			if release, err := r.pools.Acquire(ctx, "key", r.size, holder); err == nil {
				r.got <- slot{holder, release}
			}
		}()
	}
	synctest.Wait()
	return len(r.got) - before
}

func TestItTakesTenHoldersToFillAPool(t *testing.T) {
	withPool(t, 48, func(r *rig) {
		var got []int
		for i := range 11 {
			got = append(got, r.ask(fmt.Sprint(i), 90))
		}
		r.Expect(got).To(Equal([]int{28, 10, 3, 1, 1, 1, 1, 1, 1, 1, 0}))
	})
}

func TestHoldersTakeTurnsHoweverManyTheyAskFor(t *testing.T) {
	withPool(t, 1, func(r *rig) {
		r.ask("a", 20)
		r.ask("b", 20)
		r.ask("c", 1)
		order := ""
		for range 6 {
			next := <-r.got
			order += next.holder
			next.release()
		}
		r.Expect(order).To(Equal("aabcab"))
	})
}

func TestAFreedSlotGoesToTheHolderWithTheFewest(t *testing.T) {
	withPool(t, 2, func(r *rig) {
		r.Expect(r.ask("a", 20)).To(Equal(2))
		r.ask("b", 1)
		first, _ := <-r.got, <-r.got
		first.release()
		r.Expect((<-r.got).holder).To(Equal("b"))
	})
}

func TestNothingIsKeptOnceAllHaveLeft(t *testing.T) {
	withPool(t, 1, func(r *rig) {
		var cancel context.CancelFunc
		r.ctx, cancel = context.WithCancel(r.ctx)
		r.ask("a", 5)
		r.ask("b", 5)
		cancel()
		synctest.Wait()
		(<-r.got).release()
		r.Expect(r.pools.pools).To(BeEmpty())
	})
}
