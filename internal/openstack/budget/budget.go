// Package budget bounds what a cloud's replies can cost. Tenants choose their clouds, so each reply has
// fixed limits, and the memory that replies take, from the first byte until the decoded values are
// dropped, counts against their namespace's share.
package budget

import (
	"context"
	"fmt"
	"reflect"
	"sync"
)

const (
	// DefaultShare holds the listings of a project with 5,000 servers twice, as when they are being replaced.
	DefaultShare = 32 << 20
	// shares is how many full shares the process holds.
	shares = 5
	// The last eighth of a share, and of the whole, is only for work that has taken at most
	// smallWork. So listings and large replies never keep a revocation from reading.
	reserveFraction = 8
	smallWork       = 2 << 20
)

// Budget is the memory for replies. Nothing waits for it: what does not fit fails, and is tried again.
// A nil Budget has no bound.
type Budget struct {
	share int

	mu    sync.Mutex
	total int
	held  map[string]int
}

// New returns a budget in which each namespace may hold so many bytes.
func New(share int) *Budget { return &Budget{share: share, held: map[string]int{}} }

// Account is what one piece of work holds. A nil Account has no bound.
type Account struct {
	budget     *Budget
	namespace  string
	mayReserve bool

	// The budget's lock guards these. held includes kept, which is returned at Close.
	held, kept int
	closed     bool
}

type accountKey struct{}

// ForReconcile returns a context whose replies are charged to a namespace until the account is closed.
func (b *Budget) ForReconcile(ctx context.Context, namespace string) (context.Context, *Account) {
	return b.open(ctx, namespace, true)
}

// ForEvidence is ForReconcile for values that are kept for long, and so may not use the reserve.
func (b *Budget) ForEvidence(ctx context.Context, namespace string) (context.Context, *Account) {
	return b.open(ctx, namespace, false)
}

// Fork opens another account in the context's namespace, for brief work that may outlast its caller.
func Fork(ctx context.Context) (context.Context, *Account) {
	if a := accountOf(ctx); a != nil {
		return a.budget.ForReconcile(ctx, a.namespace)
	}
	return ctx, nil
}

func (b *Budget) open(ctx context.Context, namespace string, mayReserve bool) (context.Context, *Account) {
	if b == nil {
		return ctx, nil
	}
	a := &Account{budget: b, namespace: namespace, mayReserve: mayReserve}
	return context.WithValue(ctx, accountKey{}, a), a
}

func accountOf(ctx context.Context) *Account {
	a, _ := ctx.Value(accountKey{}).(*Account)
	return a
}

// Keep charges for a decoded value, if it takes more than free bytes.
func (a *Account) Keep(value any, free int) error {
	if size := (measurer{}).measure(reflect.ValueOf(value)); size > free {
		return a.keep(size)
	}
	return nil
}

// Close returns what the account has kept. A reply that is still being read returns its own part when it ends.
func (a *Account) Close() {
	if a == nil {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.add(-a.kept)
	a.kept, a.closed = 0, true
}

// keep charges until Close.
func (a *Account) keep(bytes int) error {
	if a == nil {
		return nil
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if err := a.admit(bytes); err != nil || a.closed {
		return err
	}
	a.add(bytes)
	a.kept += bytes
	return nil
}

// borrow charges until giveBack.
func (a *Account) borrow(bytes int) error {
	if a == nil {
		return nil
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if err := a.admit(bytes); err != nil {
		return err
	}
	a.add(bytes)
	return nil
}

func (a *Account) giveBack(bytes int) {
	if a == nil {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.add(-bytes)
}

func (a *Account) admit(bytes int) error {
	b, limit := a.budget, a.budget.share
	if !a.mayReserve || a.held+bytes > smallWork {
		limit -= limit / reserveFraction
	}
	switch {
	case b.held[a.namespace]+bytes > limit:
		return &ExceededError{Shared: true, what: fmt.Sprintf("more than is left of the %d MiB that the manager has for this namespace's replies", b.share>>20)}
	case b.total+bytes > shares*limit:
		return &ExceededError{Shared: true, what: fmt.Sprintf("more than is left of the %d MiB that the manager has for all namespaces' replies", shares*b.share>>20)}
	}
	return nil
}

func (a *Account) add(bytes int) {
	b := a.budget
	a.held, b.total = a.held+bytes, b.total+bytes
	if b.held[a.namespace] += bytes; b.held[a.namespace] == 0 {
		delete(b.held, a.namespace)
	}
}
