package github

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"sweeptui/model/lazy"
)

const (
	perPage  = 100 // the most that GitHub gives
	maxPages = 500
)

var errTooManyPages = fmt.Errorf("the run is over the limit of %d jobs or artifacts", perPage*maxPages)

// pageLink finds the pages in a Link header. Only their numbers are used, so that no response can direct a request, with
// the user's API token, to another host.
var pageLink = lazy.Regexp(`[?&]page=(\d+)[^>]*>;\s*rel="(?:next|last)"`)

// get sends a GET with the ETag of known, an earlier answer. It returns known if GitHub answers that nothing has changed.
// A WithETag value is a decoded response, with its ETag and the number of its last page.
func get[T any](ctx context.Context, c *Client, path string, known WithETag[T]) (answer WithETag[T], changed bool, err error) {
	answer = known
	err = c.do(ctx, request{method: http.MethodGet, path: path, etag: known.ETag, read: func(response *http.Response) error {
		if response.StatusCode == http.StatusNotModified {
			return nil
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
		if err != nil {
			return err
		}
		answer = WithETag[T]{ETag: response.Header.Get("ETag")}
		changed = true
		for _, link := range pageLink().FindAllStringSubmatch(response.Header.Get("Link"), -1) {
			page, _ := strconv.Atoi(link[1]) // a number that is too large becomes the largest int
			answer.LastPage = max(answer.LastPage, page)
		}
		if err := json.Unmarshal(body, &answer.Value); err != nil {
			return &networkError{fmt.Errorf("what answered is not its API: %w", err)}
		}
		return nil
	}})
	if err == nil && answer.LastPage > maxPages {
		err = errTooManyPages
	}
	return answer, changed, err
}

// Run returns the GitHub Actions run at the client's URL (c.address): its newest attempt, or the one that the URL names.
func (c *Client) Run(ctx context.Context, known WithETag[Run]) (run WithETag[Run], changed bool, err error) {
	path := fmt.Sprintf("runs/%d", c.address.Run)
	if c.address.Attempt > 0 {
		path += fmt.Sprintf("/attempts/%d", c.address.Attempt)
	}
	run, changed, err = get(ctx, c, path, known)
	if err == nil && run.Value.ID == 0 {
		err = errors.New("the API's answer describes no run")
	}
	return run, changed, err
}

// Jobs returns the jobs of every attempt, page by page.
func (c *Client) Jobs(ctx context.Context, known []WithETag[JobPage]) (pages []WithETag[JobPage], changed bool, err error) {
	for number := 1; ; number++ {
		var before WithETag[JobPage]
		if number <= len(known) {
			before = known[number-1]
		}
		path := fmt.Sprintf("runs/%d/jobs?filter=all&per_page=%d&page=%d", c.address.Run, perPage, number)
		page, pageChanged, err := get(ctx, c, path, before)
		if err != nil {
			return nil, false, err
		}
		pages = append(pages, page)
		changed = changed || pageChanged
		if page.LastPage <= number {
			return pages, changed, nil
		}
	}
}

// Artifacts adds the run's new artifacts to the known ones. ETags save nothing here: every page states the total, so one
// upload changes them all. Artifacts therefore stops reading pages once it has found as many new artifacts as the total has
// grown by.
// It does not notice a deleted artifact: for the exact list, pass an empty known.
func (c *Client) Artifacts(ctx context.Context, known WithETag[ArtifactList]) (all WithETag[ArtifactList], changed bool, err error) {
	first, changed, err := get(ctx, c, c.artifactPage(1), known)
	if err != nil || !changed {
		return known, false, err
	}
	all = first
	all.Value.Artifacts = slices.Clone(known.Value.Artifacts)
	seen := map[int64]bool{}
	for _, a := range all.Value.Artifacts {
		seen[a.ID] = true
	}
	add := func(page ArtifactList) {
		for _, a := range page.Artifacts {
			if !seen[a.ID] {
				seen[a.ID] = true
				all.Value.Artifacts = append(all.Value.Artifacts, a)
			}
		}
	}
	// seen may hold artifacts that were deleted since, so it may have to grow beyond the total.
	expected := max(first.Value.Total, len(seen)+first.Value.Total-known.Value.Total)
	add(first.Value)

	// rest lists the pages after the first, in the order to read them.
	var rest []int
	for number := 2; number <= first.LastPage; number++ {
		rest = append(rest, number)
	}
	// GitHub promises no order. If the first page has nothing new, the new ones are likely at the end.
	if len(seen) == len(known.Value.Artifacts) {
		slices.Reverse(rest)
	}
	for i := 0; i < len(rest) && len(seen) < expected; i++ {
		page, _, err := get(ctx, c, c.artifactPage(rest[i]), WithETag[ArtifactList]{})
		if err != nil {
			return known, false, err
		}
		add(page.Value)
		if page.LastPage == len(rest)+2 { // a page beyond those in rest, as when GitHub links only to the next page
			rest = append(rest, page.LastPage)
		}
	}
	return all, true, nil
}

func (c *Client) artifactPage(number int) string {
	return fmt.Sprintf("runs/%d/artifacts?per_page=%d&page=%d", c.address.Run, perPage, number)
}

// DownloadArtifact streams an artifact's zip to save. If the download breaks off, save is called again from the start.
// Past limit bytes, reading fails with ErrTooLarge.
func (c *Client) DownloadArtifact(ctx context.Context, id, limit int64, save func(io.Reader) error) error {
	return c.download(ctx, fmt.Sprintf("artifacts/%d/zip", id), limit, save)
}

// DownloadLog does the same for the log of a job that has ended.
func (c *Client) DownloadLog(ctx context.Context, job, limit int64, save func(io.Reader) error) error {
	return c.download(ctx, fmt.Sprintf("jobs/%d/logs", job), limit, save)
}

func (c *Client) download(ctx context.Context, path string, limit int64, save func(io.Reader) error) error {
	return c.do(ctx, request{method: http.MethodGet, path: path, download: true, read: func(response *http.Response) error {
		err := save(http.MaxBytesReader(nil, response.Body, limit))
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return fmt.Errorf("%w, %d MiB", ErrTooLarge, limit>>20)
		}
		return err
	}})
}

// Cancel asks GitHub to cancel the run. GitHub's force-cancel is not offered, since it skips a workflow's clean-up steps and
// would leave its Slurm jobs running.
func (c *Client) Cancel(ctx context.Context) error {
	return c.post(ctx, fmt.Sprintf("runs/%d/cancel", c.address.Run))
}

// RerunFailed starts an attempt with the jobs that failed or were cancelled, and those that depend on them.
func (c *Client) RerunFailed(ctx context.Context) error {
	return c.post(ctx, fmt.Sprintf("runs/%d/rerun-failed-jobs", c.address.Run))
}

// RerunJob starts an attempt with one job, and those that depend on it.
func (c *Client) RerunJob(ctx context.Context, job int64) error {
	return c.post(ctx, fmt.Sprintf("jobs/%d/rerun", job))
}

func (c *Client) post(ctx context.Context, path string) error {
	return c.do(ctx, request{method: http.MethodPost, path: path})
}
