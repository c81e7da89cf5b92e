package demo

import (
	"context"
	"errors"
	"os"
)

// The values of --fault, which makes the simulated server fail on purpose.
const (
	faultOOM       = "oom"
	faultCrash     = "crash"
	faultCrashOnce = "crash-once" // leaves a marker file, so that the next server does not crash
	faultHang      = "hang"
)

// The errors use PyTorch's wording, so that sweeptui explains them as it would real failures.
var (
	errOutOfMemory = errors.New("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB (simulated)")
	errCrash       = errors.New("RuntimeError: CUDA error: an illegal memory access was encountered (simulated)")
)

// faultDue reports whether the engine's next step crashes or hangs. A fault is due once faultAfter requests have been served.
func (e *engine) faultDue() bool {
	_, _, served := e.counts()
	if e.fault == "" || served < e.faultAfter {
		return false
	}
	if e.fault == faultCrashOnce {
		if _, err := os.Stat(e.marker); err == nil {
			e.fault = ""
			return false
		}
	}
	return true
}

// injectFault hangs until ctx ends, or returns the error that the server crashes with.
func (e *engine) injectFault(ctx context.Context) error {
	switch e.fault {
	case faultHang:
		<-ctx.Done()
		return nil
	case faultCrashOnce:
		return errors.Join(errCrash, os.WriteFile(e.marker, nil, 0o644))
	}
	return errCrash
}
