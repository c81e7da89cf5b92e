package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// sleepPrecisely sleeps for a short time, to within microseconds. Go's own timers wait in whole milliseconds on Linux.
func sleepPrecisely(d time.Duration) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil { // connections have taken every descriptor
		time.Sleep(d)
		return
	}
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	if unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}, nil) == nil {
		_, _ = timer.Read(make([]byte, 8)) // blocks until the timer fires
	}
}
