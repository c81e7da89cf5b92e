package store

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sweeptui/model"
)

// A Reader reads a run incrementally: its plans, its users' requests, and the journals of its supervisors and attempts. Each
// read costs in proportion to the attempts that are live.
type Reader struct {
	run       *Run
	at        cursor
	fromIndex bool // it began where the index, the run's cache of earlier events, ended
}

// A cursor says how much of a run has been read.
type cursor struct {
	Plans       int                 // how many revisions of the plan
	Requests    map[string]bool     // the files of cancels and retries, by name
	Supervisors []position          // in the journal of each supervisor that the run has had
	Live        map[attemptID]*tail // the attempts whose journals may have more to read
}

type attemptID struct {
	Job    string
	Number int
}

// A tail is how far a live attempt's journal has been read.
type tail struct {
	At             position
	ResourcesFreed bool
	Size           int64 // of the journal when ResourcesFreed was recorded; reading ends there
}

// Load reads the whole run, and returns a reader for what comes later.
func (r *Run) Load() (*model.State, *Reader, error) {
	past, reader, err := r.History()
	if err != nil {
		return nil, nil, err
	}
	state := r.NewState()
	state.Fold(past)
	if !reader.fromIndex && state.Over() {
		reader.renewIndex(past)
	}
	return state, reader, nil
}

// NewState returns an empty state whose trials read their samples from the run.
func (r *Run) NewState() *model.State { return &model.State{Recording: r.Recording} }

// History returns all that has happened in the run, and a reader for what comes later.
func (r *Run) History() (model.Update, *Reader, error) {
	index := r.readIndex()
	reader := &Reader{run: r, at: index.At, fromIndex: len(index.Past.Plans) > 0}
	if reader.at.Requests == nil {
		reader.at.Requests = map[string]bool{}
	}
	if reader.at.Live == nil {
		reader.at.Live = map[attemptID]*tail{}
	}
	recent, err := reader.Read()
	past := model.Update{Plans: append(index.Past.Plans, recent.Plans...), Events: append(index.Past.Events, recent.Events...)}
	if err == nil && len(past.Plans) == 0 {
		err = fmt.Errorf("%s is damaged: it has no plan", r.Dir)
	}
	return past, reader, err
}

// Read returns what has been added since the last read. The caller must apply the update even if there is an error.
func (r *Reader) Read() (u model.Update, err error) {
	// Plans are read after requests, so that a request is never seen without the revision of the plan that preceded it.
	err = errors.Join(r.readRequests(&u), r.readSupervisors(&u), r.readPlans(&u))
	for _, e := range u.Events {
		// An attempt that ended in the queue has no journal to look for.
		if e.Kind == model.Submitting || e.Kind == model.Submitted || e.Kind == model.ResourcesFreed && e.JournalSize > 0 {
			r.Follow(r.run.Attempt(e.Job, e.Attempt))
		}
	}
	for _, e := range u.Events {
		if t := r.at.Live[attemptID{e.Job, e.Attempt}]; t != nil && e.Kind == model.ResourcesFreed {
			t.ResourcesFreed = true
			t.Size = max(t.Size, e.JournalSize)
		}
	}
	for id, t := range r.at.Live {
		readErr := r.run.readJournal(r.run.Attempt(id.Job, id.Number).Path(journalFile), &t.At, &u)
		err = errors.Join(err, readErr)
		if readErr == nil && t.ResourcesFreed && t.At.Offset >= t.Size {
			delete(r.at.Live, id)
		}
	}
	return u, err
}

// Follow adds an attempt's journal to what is read, before any supervisor's journal says that it has one.
func (r *Reader) Follow(a Attempt) {
	if id := (attemptID{a.Job, a.Number}); r.at.Live[id] == nil {
		r.at.Live[id] = &tail{}
	}
}

// JournalSize is how much of a live attempt's journal has been read.
func (r *Reader) JournalSize(job string, attempt int) int64 {
	if t := r.at.Live[attemptID{job, attempt}]; t != nil {
		return t.At.Offset
	}
	return 0
}

func (r *Reader) readPlans(u *model.Update) error {
	newest, err := r.run.highestNumber("plans", r.at.Plans)
	for ; err == nil && r.at.Plans < newest; r.at.Plans++ {
		plan, err := r.run.readPlan(r.run.path("plans", strconv.Itoa(r.at.Plans+1), planFile))
		if err != nil {
			return err
		}
		u.Plans = append(u.Plans, plan)
	}
	return err
}

func (r *Reader) readRequests(u *model.Update) error {
	entries, err := r.run.list("requests")
	for _, entry := range entries {
		if name := entry.Name(); !r.at.Requests[name] && !strings.HasPrefix(name, ".") {
			var at position
			err = errors.Join(err, r.run.readJournal(r.run.path("requests", name), &at, u))
			r.at.Requests[name] = at.Offset > 0
		}
	}
	return err
}

func (r *Reader) readSupervisors(u *model.Update) error {
	newest, err := r.run.highestNumber("supervisors", len(r.at.Supervisors))
	for len(r.at.Supervisors) < newest {
		r.at.Supervisors = append(r.at.Supervisors, position{})
	}
	for i := range r.at.Supervisors {
		err = errors.Join(err, r.run.readJournal(r.run.supervisorPath(i+1, journalFile), &r.at.Supervisors[i], u))
	}
	return err
}
