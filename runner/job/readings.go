package job

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"sweeptui/model"
	"sweeptui/runner/proc"
	"sweeptui/runner/readings"
)

// "Readings" are what is sampled during a trial from the server's metrics pages (queue, KV cache) and from the GPUs (power).

// gpuProcesses lists the processes that are on the job's GPUs before its server starts.
func (s *server) gpuProcesses() (pids []int) {
	allocation := s.shell.env.allocation
	if s.job.Server != nil && len(s.job.Server.Commands) > 0 {
		// ProcessesOn may run a program and wait for it, so the job's reaping of children is paused meanwhile.
		s.shell.reaper.WhilePaused(func() { pids = readings.ProcessesOn(allocation.DeviceVariable, allocation.Devices) })
	}
	return pids
}

// startReadings sets up the sampling of the server's metrics pages and GPUs, once the server is ready.
// earlier lists the processes that were on the GPUs before the server started.
func (s *server) startReadings(earlier []int, offload model.Offload) {
	options := readings.Options{
		Pages:     s.metricsPages(),
		GPUs:      s.ownGPUs(earlier),
		Simulated: s.recorder.state.Plan.Simulated,
		Offload:   offload,
		Start:     s.shell.reaper.Start,
		Note:      s.recorder.logf,
	}
	if s.client != nil {
		options.Fetch = s.client.Page
	}
	s.sampler = readings.NewSampler(options)
}

// metricsPages returns the URLs to scrape: those of server.metrics, or else the ones that engines usually have.
func (s *server) metricsPages() (pages []readings.Page) {
	spec := s.job.Server
	env := s.shell.env
	if spec == nil || spec.NoMetrics {
		return nil
	}
	if len(spec.Metrics) == 0 {
		selfHosts := []string{"localhost", "127.0.0.1", "0.0.0.0", "::1", env.allocation.Hosts[0], env.allocation.Addresses[0]}
		return readings.UsualPages(env.url, s.renderPages(spec.Ready), selfHosts)
	}
	for _, page := range s.renderPages(spec.Metrics) {
		// A Page lists the alternative addresses of one page. Here there is only one.
		pages = append(pages, readings.Page{page})
	}
	return pages
}

func (s *server) renderPages(templates []model.Template) (pages []string) {
	for _, template := range templates {
		page, err := s.shell.env.render(template, nil)
		if err != nil {
			s.recorder.logf("readings: %v", err)
		} else if !slices.Contains(pages, page) {
			pages = append(pages, page)
		}
	}
	return pages
}

// ownGPUs describes the GPUs to sample. It returns nil if the job has none, or if the job did not start its server, which may then
// run elsewhere.
func (s *server) ownGPUs(earlier []int) *readings.GPUs {
	allocation := s.shell.env.allocation
	if len(allocation.Devices) == 0 || s.job.Server != nil && !s.startedByJob() {
		return nil
	}
	return &readings.GPUs{
		Variable:     allocation.DeviceVariable,
		Devices:      allocation.Devices,
		Nodes:        len(allocation.Hosts),
		OnOtherNodes: allocation.OnOtherNodes,
		// These facts tell the job's own GPU processes from another program's. Judged turns that check on. Detached means that
		// the server (or the client) may run outside the process tree of Root, as a server with a stop command may.
		Ownership: readings.Ownership{
			Judged:         s.startedByJob(),
			Root:           os.Getpid(),
			Earlier:        earlier,
			Detached:       len(s.job.Stop) > 0 || mayRunDetached(proc.Descendants()),
			DetachedClient: namesDetachingProgram(s.job.Client.String()),
		},
	}
}

// layersOnCPU searches the server's logs for a notice that model layers were left on the CPU, as llama.cpp and Ollama do when GPU
// memory is short.
func (s *server) layersOnCPU() model.Offload {
	const maxRead = 16 << 20
	var text []byte
	for _, c := range s.commands {
		log, err := os.Open(c.log)
		if err != nil {
			continue
		}
		logged, _ := io.ReadAll(io.NewSectionReader(log, c.logOffset, maxRead)) // what could be read will do
		log.Close()
		text = append(text, logged...)
	}
	return readings.OffloadIn(text, s.job.Resources.GPUs > 0)
}

// A pagePoller is the watcher that scrapes the server's metrics pages while a trial runs. It never marks a trial invalid.
type pagePoller struct{ sampler *readings.Sampler }

func (p pagePoller) watch(ctx context.Context) error {
	p.sampler.Run(ctx)
	return nil
}

func (pagePoller) review(*model.Trial) error { return nil }

// showReadings reports the readings of a trial whose client reports no progress of its own. stop waits for the last report.
func (r *Round) showReadings(ctx context.Context, t Trial) (stop func()) {
	const interval = 2 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = poll(ctx, interval, func() error { // it never fails
			progress := t.progress(model.PhaseTrial)
			progress.Sparkline.Readings = r.server.sampler.LinesByTime()
			if progress.Sparkline.Readings != nil {
				r.recorder.reportProgress(progress)
			}
			return nil
		})
	}()
	return func() {
		cancel()
		<-done
	}
}

// disturbanceCounter counts consecutive rounds with a disturbed trial: one that was suspended, or whose GPUs were shared with another
// program or too hot. Such a trial is run again, once.
type disturbanceCounter struct{ inARow int }

// countRound is called after each round that was not suspended, with its disturbed trial or nil.
// It fails the job at the second such round in a row.
func (d *disturbanceCounter) countRound(disturbed *model.Trial) error {
	if disturbed == nil {
		d.inARow = 0
		return nil
	}
	d.inARow++
	switch {
	case d.inARow < 2:
		return nil
	case disturbed.Readings.Disturbance == model.GPUShared:
		return Fail("another program used its GPU", "in two trials in a row; retry the job once "+cmp.Or(disturbed.FirstError, "it")+" has ended")
	}
	return Fail("its GPU was throttled by heat", "in two trials in a row; cool it, or lower its power limit, and retry the job")
}

// countSuspendedRound is countRound for a round in which the job was suspended.
func (d *disturbanceCounter) countSuspendedRound() error {
	d.inARow++
	if d.inARow < 2 {
		return nil
	}
	return Fail("the job was suspended", "in two trials in a row; retry it, or run it where jobs do not take turns")
}
