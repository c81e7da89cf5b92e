package store_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sweeptui/model"
	"sweeptui/results/store"
	_ "sweeptui/runner/testenv/seeded"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// claimedAttempt makes a run with one job, "j", and returns its first attempt, which has been submitted and claimed.
// /bin/sh stands in for the sweeptui binary, of which a run keeps a copy.
func claimedAttempt(t *testing.T) store.Attempt {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	plan := &model.Plan{Name: "r", Jobs: []model.Job{{ID: "j", Name: "j", LoadPoints: []model.LoadPoint{{Key: "p"}}}}}
	run, err := store.Create(t.TempDir(), plan, nil, "/bin/sh", []string{"TOKEN=abcdef"})
	must(t, err)
	supervisor, err := run.TakeLease(store.Lease{Number: 1})
	must(t, err)
	must(t, supervisor.Append(&model.Event{Kind: model.Submitting, Job: "j", Attempt: 1, SubmitTry: 1}))
	attempt := run.Attempt("j", 1)
	if won, err := attempt.Claim(); !won {
		t.Fatal("the first claim was lost: ", err)
	}
	return attempt
}

// trialEvent is the event that records a trial of job "j".
func trialEvent(number int) *model.Event {
	m := &model.Measurement{PointKey: "p", Trial: model.Trial{Number: number, Failed: model.Known(0)}}
	m.Trial.Metrics.Set(model.RPS, float64(number)/3)
	return &model.Event{Kind: model.Measured, Job: "j", Attempt: 1, Measurement: m}
}

func TestAJournalThatGrowsByAnyPiecesIsReadWhole(t *testing.T) {
	attempt := claimedAttempt(t)
	journal, err := attempt.Journal()
	must(t, err)
	must(t, journal.Append(trialEvent(1), trialEvent(2), trialEvent(3)))
	path := attempt.Path("journal.jsonl")
	text, err := os.ReadFile(path)
	must(t, err)
	rapid.Check(t, func(r *rapid.T) {
		must(t, os.Remove(path))
		state, reader, err := attempt.Run.Load()
		must(t, err)
		for size := 0; size < len(text); {
			size = rapid.IntRange(size+1, len(text)).Draw(r, "size")
			must(t, os.WriteFile(path, text[:size], 0o666))
			update, err := reader.Read()
			must(t, err)
			state.Fold(update)
			if done, _ := state.Job("j").Trials(); done != strings.Count(string(text[:size]), "\n") {
				r.Fatalf("%d trials are read from %q", done, text[:size])
			}
		}
	})
}

// A torn line is one that a crash or a full disk cut short.
func TestAJournalGoesOnAfterATornLine(t *testing.T) {
	attempt := claimedAttempt(t)
	must(t, os.WriteFile(attempt.Path("journal.jsonl"), []byte(`{"kind":"trial","job":"j`), 0o666))
	journal, err := attempt.Journal()
	must(t, err)
	must(t, journal.Append(trialEvent(1)))
	state, _, err := attempt.Run.Load()
	must(t, err)
	if done, _ := state.Job("j").Trials(); done != 1 {
		t.Errorf("%d trials are read, want 1", done)
	}
}

// The index is a file with the events read so far. If it is damaged, the journals must give the same results.
func TestTheIndexIsOnlyACache(t *testing.T) {
	attempt := claimedAttempt(t)
	run := attempt.Run
	journal, err := attempt.Journal()
	must(t, err)
	must(t, journal.Append(trialEvent(1), trialEvent(2)))
	past, reader, err := run.History()
	must(t, err)
	must(t, reader.SaveIndex(past))
	must(t, journal.Append(trialEvent(3)))
	read := func() string {
		state, _, err := run.Load()
		must(t, err)
		text, err := json.Marshal(state.Results("r"))
		must(t, err)
		return string(text)
	}
	indexed := read()
	path := filepath.Join(run.Dir, "index.gob")
	whole, err := os.ReadFile(path)
	must(t, err)
	for _, damaged := range [][]byte{nil, whole[:len(whole)-20], []byte("junk")} {
		must(t, os.WriteFile(path, damaged, 0o666))
		if got := read(); got != indexed || !strings.Contains(got, `"number":3`) {
			t.Errorf("from the journals:\n%s\nfrom the index:\n%s", got, indexed)
		}
	}
}

func TestALargeIndexGivesBackEveryEventInOrder(t *testing.T) {
	attempt := claimedAttempt(t)
	past, reader, err := attempt.Run.History()
	must(t, err)
	for number := range 5000 {
		past.Events = append(past.Events, &model.Event{Kind: model.Waiting, SubmitTry: number})
	}
	must(t, reader.SaveIndex(past))
	read, _, err := attempt.Run.History()
	must(t, err)
	sameEvent := func(a, b *model.Event) bool { return a.Kind == b.Kind && a.SubmitTry == b.SubmitTry }
	if !slices.EqualFunc(read.Events, past.Events, sameEvent) {
		t.Errorf("the %d events that were read are not the %d that were saved", len(read.Events), len(past.Events))
	}
}

// A claim is the right to run an attempt, and a lease the right to supervise a run. claimedAttempt has taken both.
func TestClaimsAndLeasesHaveOneWinner(t *testing.T) {
	attempt := claimedAttempt(t)
	if won, err := attempt.Claim(); won || err != nil {
		t.Errorf("a second claim gives %v, %v", won, err)
	}
	if _, err := attempt.Run.TakeLease(store.Lease{Number: 1}); !os.IsExist(err) {
		t.Errorf("a second lease 1 gives %v", err)
	}
	if err := attempt.Run.AddPlan(&model.Plan{Revision: 1}, nil); err == nil {
		t.Error("revision 1 was written twice")
	}
}

func TestAMovedRunIsReadOnlyAndItsJournalsCannotNameFilesOutsideIt(t *testing.T) {
	attempt := claimedAttempt(t)
	if why := attempt.Run.ReadOnly(); why != "" {
		t.Fatal("a new run is read-only: ", why)
	}
	parent := t.TempDir()
	must(t, os.Rename(attempt.Run.Dir, filepath.Join(parent, "moved")))
	must(t, os.WriteFile(filepath.Join(parent, "outside.json"), []byte("{}"), 0o666))
	run, err := store.Open(filepath.Join(parent, "moved"))
	must(t, err)
	if !strings.Contains(run.ReadOnly(), "moved") {
		t.Errorf("a moved run is read-only because %q", run.ReadOnly())
	}
	if _, err := run.Recording("../outside.json"); err == nil {
		t.Error("a file outside the run was read")
	}
}

func TestANewerFormatIsRefusedWithAdvice(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "run.json"), []byte(`{"sweeptui_format": 2}`), 0o666))
	if _, err := store.Open(dir); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("opening gives %v", err)
	}
}

func TestLinesOfANewerVersionLoadAndDamagedOnesAreReported(t *testing.T) {
	attempt := claimedAttempt(t)
	const head = `{"kind":"trial","job":"j","attempt":1,"measurement":{"point":"p","trial":{"number":`
	// "later" stands for a field, a metric or a kind of event that only a newer version knows.
	lines := []string{
		head + `1,"later":[1],"metrics":{"rps":2,"later":3}}},"later":{}}`,
		`{"kind":"later","job":"j","attempt":1,"time":"2100-01-01T00:00:00Z"}`,
		head + `2,"met`, // torn by a full disk, but not reported, as the next line repeats it in full
		head + `2,"metrics":{"rps":4}}}}`,
		``,
		head + `3,"metrics":{"rps":"fast"}}}}`, // line 6: this and the next two are damaged
		head + `4,"metri`,
		`{}`,
	}
	must(t, os.WriteFile(attempt.Path("journal.jsonl"), []byte(strings.Join(lines, "\n")+"\n"), 0o666))
	for _, from := range []string{"journals", "index"} {
		past, reader, err := attempt.Run.History()
		must(t, err)
		must(t, reader.SaveIndex(past))
		state := attempt.Run.NewState()
		state.Fold(past)
		results := state.Results("r")
		if trials := results.Configs[0].Trials; len(trials) != 2 || string(trials[0].Metrics.AppendJSON(nil)) != `{"rps":2}` {
			t.Errorf("from the %s: %v", from, trials)
		}
		var places []string
		for _, problem := range results.Problems {
			places = append(places, strings.Fields(problem)[0])
		}
		if got := strings.Join(places, " "); got != "r/jobs/j/1/journal.jsonl:6 r/jobs/j/1/journal.jsonl:7 r/jobs/j/1/journal.jsonl:8" {
			t.Errorf("from the %s: %q", from, results.Problems)
		}
	}
}
