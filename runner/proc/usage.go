package proc

import "time"

// Usage is the work that a process has done so far.
type Usage struct {
	CPU        time.Duration
	Bytes      int64 // read and written
	InDiskWait bool  // at this moment
}
