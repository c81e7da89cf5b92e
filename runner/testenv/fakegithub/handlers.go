package fakegithub

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// These handlers answer the endpoints of GitHub's Actions API, so a run here is a workflow run. An answer method gives the JSON
// that GitHub has for a run, job or artifact, and sendTagged sends a body with an ETag.

func isID(id int64, text string) bool { return strconv.FormatInt(id, 10) == text }

// onRun makes a handler that passes serve the run whose id is in the path, or answers 404.
func (s *Server) onRun(serve func(http.ResponseWriter, *http.Request, *Run)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, run := range s.runs {
			if isID(run.id, r.PathValue("id")) {
				serve(w, r, run)
				return
			}
		}
		Refuse(w, http.StatusNotFound, "Not Found")
	}
}

func (s *Server) findJob(id string) *Job {
	for _, run := range s.runs {
		for _, job := range run.jobs {
			if isID(job.id, id) {
				return job
			}
		}
	}
	return nil
}

func (s *Server) findArtifact(id string) *Artifact {
	for _, run := range s.runs {
		for _, artifact := range run.artifacts {
			if isID(artifact.id, id) {
				return artifact
			}
		}
	}
	return nil
}

func (s *Server) serveRun(w http.ResponseWriter, r *http.Request, run *Run) {
	number, err := strconv.Atoi(r.PathValue("attempt"))
	if err != nil {
		number = len(run.attempts) // the path names no attempt, so serve the newest
	}
	if number > len(run.attempts) {
		Refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	s.sendTagged(w, r, run.answer(number))
}

func (s *Server) serveJobs(w http.ResponseWriter, r *http.Request, run *Run) {
	jobs := run.jobs
	if r.URL.Query().Get("filter") != "all" {
		jobs = run.newestJobs()
	}
	answers := []jobAnswer{}
	for _, job := range pageOf(w, r, jobs) {
		answers = append(answers, job.answer())
	}
	s.sendTagged(w, r, object{"total_count": len(jobs), "jobs": answers})
}

func (s *Server) serveArtifacts(w http.ResponseWriter, r *http.Request, run *Run) {
	artifacts := slices.Clone(run.artifacts)
	if run.Order != nil { // a test may choose the order of the list
		run.Order(artifacts)
	}
	answers := []artifactAnswer{}
	for _, artifact := range pageOf(w, r, artifacts) {
		answers = append(answers, artifact.answer())
	}
	s.sendTagged(w, r, object{"total_count": len(artifacts), "artifacts": answers})
}

func serveCancel(w http.ResponseWriter, _ *http.Request, run *Run) {
	if run.newest().status == completed {
		Refuse(w, http.StatusConflict, "Cannot cancel a workflow run that is completed.")
		return
	}
	run.newest().cancelled = true
	send(w, http.StatusAccepted, object{})
}

func serveRerunFailed(w http.ResponseWriter, _ *http.Request, run *Run) {
	serveRerun(w, run, func(job *Job) bool { return job.conclusion == "failure" || job.conclusion == "cancelled" })
}

func (s *Server) serveRerunJob(w http.ResponseWriter, r *http.Request) {
	chosen := s.findJob(r.PathValue("id"))
	if chosen == nil || chosen.attempt != len(chosen.run.attempts) {
		Refuse(w, http.StatusForbidden, "Only jobs from the current attempt can be re-run")
		return
	}
	serveRerun(w, chosen.run, func(job *Job) bool { return job == chosen })
}

func serveRerun(w http.ResponseWriter, run *Run, again func(*Job) bool) {
	if run.newest().status != completed {
		Refuse(w, http.StatusForbidden, "This workflow is already running")
		return
	}
	run.rerun(again)
	send(w, http.StatusCreated, object{})
}

func (s *Server) serveLog(w http.ResponseWriter, r *http.Request) {
	if job := s.findJob(r.PathValue("id")); job == nil || job.log == "" {
		Refuse(w, http.StatusNotFound, "Not Found")
		return
	}
	s.redirect(w, "/logs/"+r.PathValue("id"))
}

func (s *Server) serveZip(w http.ResponseWriter, r *http.Request) {
	artifact := s.findArtifact(r.PathValue("id"))
	switch {
	case artifact == nil:
		Refuse(w, http.StatusNotFound, "Not Found")
	case artifact.expired:
		Refuse(w, http.StatusGone, "Artifact has expired")
	default:
		s.redirect(w, "/zips/"+r.PathValue("id"))
	}
}

// redirect sends a download on to a second server, as GitHub sends it to a signed URL of its file storage.
func (s *Server) redirect(w http.ResponseWriter, path string) {
	s.counts.Downloads++
	w.Header().Set("Location", s.store.URL+path+"?sig=signature")
	w.WriteHeader(http.StatusFound)
}

// serveStored serves a log or an artifact's zip at the address that redirect gave.
func (s *Server) serveStored(w http.ResponseWriter, r *http.Request) {
	var data []byte
	if id, ok := strings.CutPrefix(r.URL.Path, "/logs/"); ok {
		data = []byte(s.findJob(id).log)
	} else {
		data = s.findArtifact(strings.TrimPrefix(r.URL.Path, "/zips/")).zip
	}
	_, _ = w.Write(data) // the client may have gone
}
