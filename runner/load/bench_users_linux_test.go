package load

import "testing"

// A reply takes 6.55 s and a user then thinks for 25.4 s, so about 2,048 of the 10,000 users have a request in flight at once.
// The plain client, a simple baseline, sends as many requests on 2,048 streams, without chat histories.
func Benchmark10000Users(b *testing.B) {
	bed := newTestbed(b, "-ttft 200ms -itl 50ms")
	bed.medians(func() figures {
		ours := bed.runOurClient("--concurrency 10000 --think 25.4s --turns 4 --requests 20000 --isl 32 --osl 128")
		plain := bed.runPlainClient("--concurrency 2048 --requests 20000 --isl 32 --osl 128")
		return figures{
			"streams": float64(ours.server.Peak), "ttft-error-ms": ours.ttftError, "cpu-s": ours.cpu, "cpu/plain": ours.cpu / plain.cpu,
			"MB": ours.megabytes, "client-bound": ours.clientBound,
		}
	})
}

// Histories grow by 10,000 tokens a turn to 200,000, so they average 100,000.
func Benchmark1000LongHistories(b *testing.B) {
	for _, c := range []struct{ name, server, pause string }{
		{"pauses of 10 s", "-ttft 200ms -itl 10ms", "--think 10s"},
		{"no pauses, replies of 2.5 s", "-ttft 1s -itl 50ms", ""},
	} {
		b.Run(c.name, func(b *testing.B) {
			bed := newTestbed(b, c.server)
			bed.medians(func() figures {
				m := bed.runOurClient("--concurrency 1000 --turns 20 --requests 3000 --isl 10000 --osl 32 " + c.pause)
				return figures{"cpu-ms/request": 1000 * m.cpu / 3000, "MB": m.megabytes, "ttft-error-ms": m.ttftError, "client-bound": m.clientBound}
			})
		})
	}
}
