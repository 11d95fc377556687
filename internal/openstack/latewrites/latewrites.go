// Package latewrites remembers the cloud writes that got no answer. Such a write
// may have landed, may never land, or may land later, after the next read has
// shown that it did not. For a while, then, a create must not be sent again, a
// deletion is not known to be complete, and a newer list may yet be undone.
package latewrites

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Book holds the unanswered writes of all objects of one kind.
type Book struct {
	window time.Duration

	mutex  sync.Mutex
	writes map[types.NamespacedName][]*entry
	// began is when the first pass did, which is when this manager took over.
	began func() time.Time
}

// NewBook returns a book that expects a write to land within a window, or never.
func NewBook(window time.Duration) *Book {
	return &Book{window: window, began: sync.OnceValue(time.Now), writes: map[types.NamespacedName][]*entry{}}
}

// Write identifies a request.
type Write struct {
	// Resource is the kind that is written, as the URL spells it.
	Resource string
	URL      string
	// Digest is the same for a request with the same method and body.
	Digest string
	// Creates says that sending it twice would make two of something.
	Creates bool
}

type entry struct {
	Write
	step, intent string
	until        time.Time
	// resent says that the same write has been sent again, so that seeing its
	// effect does not show that it has landed.
	resent bool
	// overtaken says that it would undo a later write.
	overtaken bool
}

// Page is what one pass knows of its object's writes. A write whose window
// closes during the pass stays on it: what the pass has read may be older.
type Page struct {
	book *Book
	key  types.NamespacedName
	// intent returns a digest of what the pass is working toward.
	intent func() string
	isNew  bool
}

// Open begins a pass.
func (b *Book) Open(key types.NamespacedName, intent func() string) *Page {
	page, now := &Page{book: b, key: key, intent: intent, isNew: time.Since(b.began()) < b.window}, time.Now()
	page.drop(func(e *entry) bool { return e.until.Before(now) })
	return page
}

// Forget drops the writes of an object that is gone.
func (b *Book) Forget(key types.NamespacedName) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	delete(b.writes, key)
}

func (p *Page) drop(done func(*entry) bool) {
	p.book.mutex.Lock()
	defer p.book.mutex.Unlock()
	if p.book.writes[p.key] = slices.DeleteFunc(p.book.writes[p.key], done); len(p.book.writes[p.key]) == 0 {
		delete(p.book.writes, p.key)
	}
}

func (p *Page) has(matches func(*entry) bool) bool {
	p.book.mutex.Lock()
	defer p.book.mutex.Unlock()
	return slices.ContainsFunc(p.book.writes[p.key], matches)
}

// Done notes that a step has found the cloud as it should be. If it did not have
// to send a write again for that, the write has landed.
func (p *Page) Done(step string) {
	p.drop(func(e *entry) bool { return e.step == step && !e.resent && e.intent == p.intent() })
}

// MayUndo reports whether a write to a kind of resource may yet land, and leave it other than as now intended.
func (p *Page) MayUndo(resource string) bool {
	return p.has(func(e *entry) bool { return e.Resource == resource && (e.overtaken || e.intent != p.intent()) })
}

// IsNew reports whether the writes of the manager before this one, which are not in the book, may yet land.
func (p *Page) IsNew() bool { return p.isNew }

// MayCreate reports whether a resource may yet appear.
func (p *Page) MayCreate() bool { return p.has(func(e *entry) bool { return e.Creates }) }

// Closes returns when the first window closes, after which the cloud is worth another look.
func (p *Page) Closes() (first time.Time, open bool) {
	p.book.mutex.Lock()
	defer p.book.mutex.Unlock()
	for _, e := range p.book.writes[p.key] {
		if !open || e.until.Before(first) {
			first, open = e.until, true
		}
	}
	return first, open
}

// Writer notes the writes of one step. A nil one notes nothing.
type Writer struct {
	*Page
	step string
}

type writerKey struct{}

// For returns a context in which writes are put down to a step.
func (p *Page) For(ctx context.Context, step string) context.Context {
	return context.WithValue(ctx, writerKey{}, &Writer{Page: p, step: step})
}

// From returns the context's writer, or nil.
func From(ctx context.Context) *Writer {
	writer, _ := ctx.Value(writerKey{}).(*Writer)
	return writer
}

// Send notes that a write is about to be sent. It returns false for one that must not be.
func (w *Writer) Send(write Write) bool {
	if w == nil {
		return true
	}
	if write.Creates && w.has(func(e *entry) bool { return e.Write == write }) {
		return false
	}
	w.drop(func(e *entry) bool {
		switch {
		case e.Write == write:
			e.resent = true
		case e.URL != write.URL, e.Creates:
		case !e.resent && e.step == w.step && e.intent == w.intent():
			return true // The step has gone on to its next write, so it saw this one land.
		default:
			e.overtaken = true
		}
		return false
	})
	return true
}

// Unanswered notes a write that got no answer, or whose answer nobody will wait
// for although it may come for some time yet. Call the function if it does come.
func (w *Writer) Unanswered(write Write, stillAwaited time.Duration) (answered func()) {
	if w == nil {
		return func() {}
	}
	e := &entry{Write: write, step: w.step, intent: w.intent(), until: time.Now().Add(stillAwaited + w.book.window)}
	// Of two that are the same, either may be the one that is seen to land.
	e.resent = w.has(func(other *entry) bool { return other.Write == write })

	w.book.mutex.Lock()
	defer w.book.mutex.Unlock()
	w.book.writes[w.key] = append(w.book.writes[w.key], e)
	return func() {
		w.book.mutex.Lock()
		defer w.book.mutex.Unlock()
		e.until = time.Now()
	}
}
