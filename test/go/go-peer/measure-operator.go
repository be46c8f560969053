package main

// The counterpart of test/bench/operator/one-pass.ts.

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (send roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	return send(request)
}

func residentMegabytes() float64 {
	var size, pages int
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &pages))
	return float64(pages*os.Getpagesize()) / 1e6
}

// measureOperator runs one worker until it has reconciled `count` objects.
func measureOperator(namespace string, count int) {
	var requests, writes atomic.Int64
	config := loadConfig()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			requests.Add(1)
			if request.Method != http.MethodGet {
				writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})

	ctx, before, start := context.Background(), heapMegabytes(), time.Now()
	o := startOperator(ctx, config, namespace)
	// WaitForCacheSync looks only every 100 ms, which would count against Go.
	for _, hasSynced := range o.synced {
		for !hasSynced() {
			time.Sleep(time.Millisecond)
		}
	}
	reconciled, finished := map[string]bool{}, make(chan struct{})
	go o.work(ctx, func(key string) {
		if !reconciled[key] {
			reconciled[key] = true
			if len(reconciled) == count {
				close(finished)
			}
		}
	})
	<-finished
	ms := since(start)

	// Requests that later events set off still count, so wait until there are no more.
	for counted := int64(0); counted < requests.Load(); time.Sleep(300 * time.Millisecond) {
		counted = requests.Load()
	}
	resident := residentMegabytes()
	report(map[string]any{
		"ms": ms, "requests": requests.Load(), "writes": writes.Load(),
		"megabytes": heapMegabytes() - before, "residentMegabytes": resident,
	})
	runtime.KeepAlive(o)
}
