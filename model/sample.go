package model

import (
	"maps"
	"math"
	"slices"
	"time"
)

// A Sample is one request of a trial. Times are in milliseconds.
type Sample struct {
	Start  float64 `json:"start_ms"`          // when it was sent, from the trial's start
	Late   float64 `json:"late_ms,omitempty"` // how long after its scheduled time it was sent
	Wait   float64 `json:"wait_ms,omitempty"` // how long it waited to be sent because the server was slow, as under a cap on concurrency
	TTFT   float64 `json:"ttft_ms,omitempty"` // from Start, as is E2E
	E2E    float64 `json:"e2e_ms,omitempty"`
	Input  int     `json:"input_tokens"` // as the server counted them, as is Output
	Output int     `json:"output_tokens"`
	Sent   int     `json:"sent_tokens,omitempty"`  // prompt tokens that were sent, if Input disagrees
	Asked  int     `json:"asked_tokens,omitempty"` // output tokens asked for; 0 if unknown
	Early  int     `json:"early_tokens,omitempty"` // output tokens already generated when the first output arrived, if more than one
	Lost   float64 `json:"lost_ms,omitempty"`      // how long the client waited, if it gave the request up as lost
	Error  string  `json:"error,omitempty"`

	Cached Optional[int] `json:"cached_tokens,omitzero"` // input tokens that hit the prefix cache, if the reply says

	Class        string `json:"class,omitempty"`        // of a mix
	Conversation int    `json:"conversation,omitempty"` // from 1; 0 for a request on its own, as is Turn
	Turn         int    `json:"turn,omitempty"`         // from 1
	Seen         int    `json:"seen_tokens,omitempty"`  // the input tokens that the server had already received earlier in this trial
	Opening      bool   `json:"opening,omitempty"`      // the first request of a user who was already active when the trial began
}

// JoinsMidway reports whether the request starts in the middle of a conversation. The server never saw the earlier turns and
// cannot have cached them, so its latency is not that of a real later turn.
func (s Sample) JoinsMidway() bool { return s.Opening && s.Turn > 1 }

// OK reports whether the request succeeded and gave output.
func (s Sample) OK() bool { return s.Error == "" && s.Output > 0 }

// Latency returns one of the request's latencies, if it has it. ITL is not kept per request.
func (s Sample) Latency(l Latency) (float64, bool) {
	if !s.OK() {
		return 0, false
	}
	switch l {
	case TTFT:
		return s.Wait + s.TTFT, true
	case E2E:
		return s.Wait + s.E2E, true
	case FirstTTFT: // of a conversation's first turn
		return s.Wait + s.TTFT, s.Turn == 1
	case LaterTTFT:
		return s.Wait + s.TTFT, s.Turn > 1 && !s.JoinsMidway()
	case TPOT:
		// The time after the first output is divided among the tokens that came after it.
		if later := s.Output - max(s.Early, 1); later > 0 {
			return (s.E2E - s.TTFT) / float64(later), true
		}
	}
	return 0, false
}

// A Recording is all that a client measured in one trial.
type Recording struct {
	Began time.Time `json:"-"` // known only in the process that measured it

	Seconds      float64 `json:"seconds"`
	ClientBound  string  `json:"client_bound,omitempty"` // why the client was itself the bottleneck, if it was
	RequestsHash string  `json:"manifest,omitempty"`     // SHA-256 of the requests sent, if known
	Hung         bool    `json:"hung,omitempty"`         // the trial was ended because the server had fallen silent

	// How the requests were paced, which determines the steady window. If none of these three is set, the trial has no such
	// window.
	Streams  int     `json:"streams,omitempty"`          // the concurrency of a closed loop
	Schedule float64 `json:"schedule_seconds,omitempty"` // the time over which an open loop's requests were scheduled
	// FullLoad is the period in which all users of conversations were active. It sets their window, in place of those two.
	FullLoad *Period `json:"full_load,omitempty"`
	Outgrown int     `json:"outgrown,omitempty"` // conversations that ended early, at the server's maximum context length

	ITL       Histogram            `json:"itl"`
	SteadyITL Histogram            `json:"steady_itl,omitzero"` // without the requests of ramp-up and drain
	ClassITL  map[string]Histogram `json:"class_itl,omitempty"` // of each class of a mix, over the whole trial
	Samples   []Sample             `json:"samples"`             // in order of arrival
}

// A Period is a stretch of a trial, in seconds from its start.
type Period struct {
	From float64 `json:"from_seconds"`
	To   float64 `json:"to_seconds"`
}

// A Histogram counts times in milliseconds. Each time is within 0.1% of the midpoint of its bucket.
type Histogram struct {
	Counts map[int]int64 `json:"counts"` // by bucket
	Sum    float64       `json:"sum_ms"`
}

// A bucket is the exponent and the first 9 mantissa bits of a float64, from 2^-14 ms to 2^26 ms, which is 40 powers of two.
// A float64 has 52 mantissa bits, and its exponent is biased by 1023.
const (
	HistogramBuckets = 40 << 9
	bucketShift      = 52 - 9
	firstBucket      = (1023 - 14) << 9
)

// Bucket returns the bucket of a time, below HistogramBuckets.
func Bucket(ms float64) int {
	return min(max(int(math.Float64bits(max(ms, 0))>>bucketShift)-firstBucket, 0), HistogramBuckets-1)
}

func bucketMiddle(bucket int) float64 {
	if bucket == 0 {
		return 0
	}
	return math.Float64frombits(uint64(bucket+firstBucket)<<bucketShift | 1<<(bucketShift-1))
}

// Add counts one time.
func (h *Histogram) Add(ms float64) {
	if h.Counts == nil {
		h.Counts = map[int]int64{}
	}
	h.Counts[Bucket(ms)]++
	h.Sum += ms
}

// Merge adds other's counts to h.
func (h *Histogram) Merge(other Histogram) {
	if h.Counts == nil {
		h.Counts = map[int]int64{}
	}
	for bucket, n := range other.Counts {
		h.Counts[bucket] += n
	}
	h.Sum += other.Sum
}

// Stat returns a statistic of the times, or NaN if there are none. Percentiles interpolate linearly.
func (h Histogram) Stat(s Stat) float64 {
	var total int64
	for _, n := range h.Counts {
		total += n
	}
	if s == Mean || total == 0 {
		return h.Sum / float64(total)
	}
	buckets := slices.Sorted(maps.Keys(h.Counts))
	nth := func(n int64) float64 {
		for _, bucket := range buckets {
			n -= h.Counts[bucket]
			if n < 0 {
				return bucketMiddle(bucket)
			}
		}
		return bucketMiddle(buckets[len(buckets)-1])
	}
	whole, part := math.Modf(s.Quantile() * float64(total-1))
	return nth(int64(whole))*(1-part) + nth(int64(whole)+1)*part
}
