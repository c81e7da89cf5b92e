package demo

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"time"
)

// Roles in disaggregated serving. Without one, a server does everything.
const (
	rolePrefill = "prefill"
	roleDecode  = "decode"
	roleRouter  = "router"
)

// options are the flags of `sweeptui simulate`, the simulated server. parseOptions describes each.
type options struct {
	host            string
	port            int
	tp, maxNumSeqs  int
	kvTokensPerGPU  int
	gpuCondition    string
	prefixCaching   bool
	overlap, fused  bool // an overlapping scheduler and a fused all-reduce; set by environment variables, as in real engines
	loadTime        time.Duration
	speed           float64
	seed            uint64
	fault, marker   string
	faultAfter      int
	role            string
	prefill, decode []*url.URL
	workers         []*url.URL
	affinity        string
}

func parseOptions(args []string, help io.Writer) (options, error) {
	o := options{
		overlap: os.Getenv("SIM_OVERLAP_SCHEDULE") == "1",
		fused:   os.Getenv("SIM_ALLREDUCE") == "fused",
	}
	flags := flag.NewFlagSet("simulate", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.host, "host", "127.0.0.1", "address to listen on")
	flags.IntVar(&o.port, "port", 8000, "port to listen on")
	flags.IntVar(&o.tp, "tp", 1, "GPUs that share each step")
	flags.IntVar(&o.maxNumSeqs, "max-num-seqs", 256, "cap on running sequences; the rest wait")
	flags.IntVar(&o.kvTokensPerGPU, "kv-tokens", 1<<24, "tokens of KV cache on each GPU; when it is full, old prefixes are evicted, and then sequences preempted")
	flags.StringVar(&o.gpuCondition, "gpu", "", "hot (throttled) or shared (with another program); either slows every step")
	flags.BoolVar(&o.prefixCaching, "prefix-caching", true, "skip the prefill of prompt prefixes seen before")
	flags.DurationVar(&o.loadTime, "load-time", time.Second, "time until the server is ready")
	flags.Float64Var(&o.speed, "speed", 1, "divide the cost of every step, and the time to start, by this")
	flags.Uint64Var(&o.seed, "seed", 0, "seed of the noise")
	flags.StringVar(&o.fault, "fault", "", "oom (while starting), crash, crash-once or hang")
	flags.IntVar(&o.faultAfter, "fault-after", 0, "requests that are served before a crash or hang")
	flags.StringVar(&o.marker, "marker", "crashed-once", "`file` in which crash-once notes that it has crashed")
	flags.StringVar(&o.role, "role", "", "prefill or decode, for disaggregated serving, or router")
	flags.Func("prefill", "`URL` of a router's prefill worker; repeat for more", appendURL(&o.prefill))
	flags.Func("decode", "`URL` of a router's decode worker; repeat for more", appendURL(&o.decode))
	flags.Func("worker", "`URL` of a router's worker that does both; repeat for more", appendURL(&o.workers))
	flags.StringVar(&o.affinity, "affinity", "", "`header` by which a router keeps a session on one worker")
	if err := flags.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			fmt.Fprintln(help, "A simulated inference server. SIM_OVERLAP_SCHEDULE=1 and SIM_ALLREDUCE=fused make its steps cheaper.")
			flags.SetOutput(help)
			flags.PrintDefaults()
		}
		return o, err
	}
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unrecognized arguments: %s", flags.Arg(0))
	case o.tp < 1 || o.maxNumSeqs < 1 || o.kvTokensPerGPU < 1:
		return o, errors.New("--tp, --max-num-seqs and --kv-tokens must be at least 1")
	case gpuSlowdown[o.gpuCondition] == 0:
		return o, fmt.Errorf("--gpu must be hot or shared, not %q", o.gpuCondition)
	case !(o.speed >= 1e-3 && o.speed <= 1e6):
		return o, errors.New("--speed must be from 0.001 to 1000000")
	case !slices.Contains([]string{"", faultOOM, faultCrash, faultCrashOnce, faultHang}, o.fault):
		return o, fmt.Errorf("--fault must be oom, crash, crash-once or hang, not %q", o.fault)
	case !slices.Contains([]string{"", rolePrefill, roleDecode, roleRouter}, o.role):
		return o, fmt.Errorf("--role must be prefill, decode or router, not %q", o.role)
	case o.role == roleRouter && o.workers == nil && (o.prefill == nil || o.decode == nil):
		return o, errors.New("a router needs --prefill and --decode, or --worker")
	}
	return o, nil
}

func appendURL(list *[]*url.URL) func(string) error {
	return func(text string) error {
		u, err := url.Parse(text)
		if err != nil || u.Host == "" {
			return errors.New("want a URL such as http://node1:8001")
		}
		*list = append(*list, u)
		return nil
	}
}

// realTime turns a simulated duration into real time, by dividing it by --speed.
func (o options) realTime(d time.Duration) time.Duration { return time.Duration(float64(d) / o.speed) }
