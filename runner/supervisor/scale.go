package supervisor

import (
	"os"
	"strconv"
	"time"

	"sweeptui/runner/executor"
)

// shortenedInTests shortens a wait by the factor in SWEEPTUI_TIME_SCALE. It is for tests, whose cluster and
// file system are on one host: on a real site shorter waits would declare live jobs lost.
func shortenedInTests(wait time.Duration) time.Duration {
	if factor, err := strconv.ParseFloat(os.Getenv("SWEEPTUI_TIME_SCALE"), 64); err == nil && factor > 0 && factor < 1 {
		return time.Duration(float64(wait) * factor)
	}
	return wait
}

func scaledPace(pace executor.Pace) executor.Pace {
	pace.MaxPollGap = shortenedInTests(pace.MaxPollGap)
	pace.MinPollGap = shortenedInTests(pace.MinPollGap)
	pace.SubmitFailedAfter = shortenedInTests(pace.SubmitFailedAfter)
	pace.LostAfter = shortenedInTests(pace.LostAfter)
	return pace
}
