package load

import "testing"

// A reply takes 6.55 s, so with this pause 2,048 of the users are waiting for one. The plain client sends
// as many requests for as many tokens, without histories.
func Benchmark10000Users(b *testing.B) {
	bed := newTestbed(b, "-ttft 200ms -itl 50ms")
	bed.medians(func() figures {
		ours := bed.ours("--concurrency 10000 --think 25.4s --turns 4 --requests 20000 --isl 32 --osl 128")
		plain := bed.plain("--concurrency 2048 --requests 20000 --isl 32 --osl 128")
		return figures{
			"streams": float64(ours.truth.Peak), "ttft-error-ms": ours.ttftError, "cpu-s": ours.cpu, "cpu/plain": ours.cpu / plain.cpu,
			"MB": ours.megabytes, "client-bound": ours.bound,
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
				m := bed.ours("--concurrency 1000 --turns 20 --requests 3000 --isl 10000 --osl 32 " + c.pause)
				return figures{"cpu-ms/request": 1000 * m.cpu / 3000, "MB": m.megabytes, "ttft-error-ms": m.ttftError, "client-bound": m.bound}
			})
		})
	}
}
