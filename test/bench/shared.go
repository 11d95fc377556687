package main

import (
	"context"
	"fmt"
	"time"
)

func (b *bench) sharedEditOnFew(ctx context.Context) (err error) {
	b.editOnFew, err = b.sharedEdit(ctx, b.clusters/10, nil)
	return err
}

func (b *bench) sharedEditOnAll(ctx context.Context) error {
	took, err := b.sharedEdit(ctx, b.clusters, atMost(60))
	if err == nil {
		b.record(figure{group: sharedEdits, name: fmt.Sprintf("%d over %d clusters", b.clusters, b.clusters/10), value: took / b.editOnFew, unit: times, target: atMost(12)})
	}
	return err
}

// sharedEdit times one edit of the shared list, from the patch until the last
// listener has it in force. The floor is one PUT for each listener.
func (b *bench) sharedEdit(ctx context.Context, size int, goal *target) (took float64, err error) {
	f := b.fleet
	untilInForce := func(ctx context.Context, change func(context.Context) error) (float64, error) {
		began := time.Now()
		if err := change(ctx); err != nil {
			return 0, err
		}
		err := f.awaitInForce(ctx)
		return time.Since(began).Seconds(), err
	}

	var floor float64
	if err := b.measure(ctx, fmt.Sprint("shared-floor-", size), size, func(ctx context.Context) error {
		defer f.cloud.keepPeak()()
		plain, err := newPlainClient(ctx, f)
		if err != nil {
			return err
		}
		floor, err = untilInForce(ctx, func(ctx context.Context) error {
			return inParallel(ctx, size, plainConcurrency, func(ctx context.Context, i int) error { return plain.put(ctx, f.clusters[i]) })
		})
		return err
	}); err != nil {
		return 0, err
	}

	err = b.measure(ctx, fmt.Sprint("shared-", size), size, func(ctx context.Context) (err error) {
		began := time.Now()
		if took, err = untilInForce(ctx, f.moveOffice); err != nil {
			return err
		}
		if err := f.awaitReported(ctx); err != nil {
			return err
		}
		b.record(figure{
			group: sharedEdits, name: fmt.Sprint(size, " clusters"), value: took, unit: seconds, target: goal, floor: floor,
			note: "the list's status says so after " + seconds.format(time.Since(began).Seconds()),
		})
		return nil
	})
	return took, err
}
