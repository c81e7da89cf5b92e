package export_test

import (
	"context"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sweeptui/model"
	"sweeptui/results/export"
	"sweeptui/results/rank"
	"sweeptui/runner/testenv"
)

// These tests export two made-up runs of fixture_test.go. In fullRun, plain0 to plain4 get slower in that order, and plain4 misses
// a limit. "short" is the quickest but cuts its replies short, "dead" returns no tokens, and "pending" has no trials.
// runWithText(text) has two configs, named text+"0" and text+"1", and text in every other string too.

func TestEveryFormatMarksSimulatedResultsAndNoOthers(t *testing.T) {
	// By format, the text that marks results as simulated. In the CSV it is the "true" in the row of the best config.
	marks := map[string]string{"audit": `"simulated": true`, "csv": ",best,,true,", "markdown": "are simulated", "html": "are simulated", "svg": "are simulated"}
	for format, mark := range marks {
		o := rank.Options{By: e2e}
		if !strings.Contains(exported(t, format, fullRun(), o), mark) || strings.Contains(exported(t, format, runWithText("real"), o), mark) {
			t.Errorf("%s does not tell simulated results by %q", format, mark)
		}
		// A filter that matches no config must not fail the export, except svg, which refuses an empty plot.
		if format != "svg" {
			exported(t, format, fullRun(), rank.Options{By: e2e, Where: "tp > 100"})
		}
	}
}

func TestABadFormatOrFilterWritesNothing(t *testing.T) {
	// The first format is misspelt. The others are valid, and fail on the unknown name in the filter.
	for format, cause := range map[string]string{"markdwon": `did you mean "markdown"`, "HTML": "unknown name", "csv": "unknown name", "audit": "unknown name"} {
		var out strings.Builder
		f, err := export.Lookup(format)
		if err == nil {
			err = f.Write(&out, fullRun(), export.Options{Options: rank.Options{Where: "nope"}})
		}
		if err == nil || !strings.Contains(err.Error(), cause) || out.Len() > 0 {
			t.Errorf("%s: %v, after %d bytes", format, err, out.Len())
		}
	}
}

func TestMarkdown(t *testing.T) {
	out := exported(t, "markdown", fullRun(), rank.Options{By: e2e})
	for _, want := range []string{
		`### 512 in, 100 out · rate 1.125 \* tp`, `**Config to deploy: plain0**`, `| 1 | plain0 | 1`, `|  | dead |  | excluded | 0 of 3 |`,
		"no output tokens |", "The answer is concurrency 8.", "Limits: tpot.mean &lt;= 30ms", "No server was started twice",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func TestMarkdownKeepsTextAsText(t *testing.T) {
	out := exported(t, "markdown", runWithText("tp1_mns8 a|b <i> ![x](y) *c* _d_ `e` @f #1 http://g\n# h\x1b[2J"), rank.Options{By: e2e})
	// &#8288; is an invisible character, which keeps GitHub from making a mention, a reference or a link.
	want := "| tp1_mns8 a\\|b &lt;i&gt; !\\[x\\](y) \\*c\\* \\_d\\_ \\`e\\` @&#8288;f \\#&#8288;1 http:&#8288;//g \\#&#8288; h0 |"
	outsideCode := regexp.MustCompile("(?s)```sh\n.*\n```\n").ReplaceAllString(out, "")
	if !strings.Contains(out, want) || strings.Contains(outsideCode, "<") || strings.Contains(out, "\x1b") {
		t.Errorf("no %s in\n%s", want, out)
	}
}

// browse opens a page in Chromium, runs a script in it, and returns the strings that the script passed to say(text). The script can
// also call all(selector) for the matching elements.
func browse(t *testing.T, page, script string) []string {
	t.Helper()
	chromium := testenv.Need(t, "chromium")
	dir := t.TempDir()
	path := filepath.Join(dir, "report.html")
	page += `<script>
		const all = selector => [...document.querySelectorAll(selector)];
		const say = text => document.body.append(Object.assign(document.createElement("output"), {textContent: text}));
		` + script + `</script>`
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--disable-crash-reporter",
		"--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+dir, "--dump-dom", "file://"+path)
	cmd.Env = append(os.Environ(), "HOME="+dir)
	dom, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	var said []string
	for _, match := range regexp.MustCompile(`<output>(.*?)</output>`).FindAllStringSubmatch(string(dom), -1) {
		said = append(said, html.UnescapeString(match[1]))
	}
	return said
}

func TestThePageSortsAndDrawsInABrowser(t *testing.T) {
	t.Parallel()
	page := exported(t, "html", fullRun(), rank.Options{By: e2e, Where: `name matches "plain[034]|dead|short"`})
	got := browse(t, page, `
		const order = () => say(all("summary").map(s => s.textContent).join(" "));
		const click = heading => { all("th button").find(b => b.textContent === heading).click(); order(); };
		order(); click("e2e.mean"); click("e2e.mean"); click("Config"); click("user_tps"); click("#");
		say(all("circle").filter(c => c.getBoundingClientRect().width > 0).length + " dots, " + all("circle.hollow").length + " hollow");
		say(new Set(all(".heat .shaded").map(c => getComputedStyle(c).backgroundColor)).size + " shades, " + all(".heat .out").length + " out");
		say(all("[src], [href]").length + performance.getEntriesByType("resource").length + " fetched");`)
	// First come the rows as loaded, and after each click. The three excluded configs are "out" in the heat map. In the plot
	// two of them are hollow dots, and "dead" has no figure to draw.
	want := []string{
		"plain0 plain3 short plain4 dead", "short plain0 plain3 plain4 dead", "plain4 plain3 plain0 short dead", "dead plain0 plain3 plain4 short",
		"plain4 short plain3 plain0 dead", "plain0 plain3 plain4 short dead", "4 dots, 2 hollow", "2 shades, 3 out", "0 fetched",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestThePageKeepsTextAsText(t *testing.T) {
	t.Parallel()
	text := `"'></title></svg><img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	got := browse(t, exported(t, "html", runWithText(text), rank.Options{By: model.OutputTPS}), `
		say(window.ran + " " + all("img").length + " " + all("script").length + " " + all("figure").length); say(all("summary")[0].textContent);`)
	// The text ran nothing and added no image. The two scripts are the page's and browse's, and the figures are its plot and heat map.
	if want := []string{"undefined 0 2 2", text + "0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACommandCannotCloseItsCodeBlock(t *testing.T) {
	out := exported(t, "markdown", runWithText("a\n```\n<b>"), rank.Options{By: e2e})
	if !strings.Contains(out, "\n````sh\na\n```\n<b>\n````\n") {
		t.Error(out)
	}
}

func TestNoColumnIsEmpty(t *testing.T) {
	run := fullRun()
	for i := range run.Configs {
		run.Configs[i].Trials = run.Configs[i].Trials[:min(len(run.Configs[i].Trials), 1)]
	}
	o := rank.Options{By: e2e, Where: `name matches "plain[01]|pending"`}
	if out := exported(t, "markdown", run, o); !strings.Contains(out, "| Config | Verdict | Trials | Notes |") || strings.Count(out, "| Notes |") != 1 {
		t.Error(out)
	}
	// A single trial has no 95% interval.
	if out := exported(t, "html", run, o); strings.Contains(out, ">95%<") || strings.Count(out, "<button>tpot.mean<") != 1 {
		t.Error(out)
	}
}

func TestThePageFitsAWideAndANarrowWindow(t *testing.T) {
	t.Parallel()
	run := fullRun()
	for i := range run.Configs {
		run.Configs[i].Name += "_tp8_mns1024_max-num-batched-tokens16384_cache-true_concurrency256"
	}
	page := exported(t, "html", run, rank.Options{By: model.OutputTPSPerGPU})
	// The page goes in an iframe, which can be narrower than Chromium's smallest window.
	got := browse(t, `<iframe srcdoc="`+html.EscapeString(page)+`"></iframe>`, `
		window.onload = () => {
			const frame = all("iframe")[0], inside = frame.contentDocument;
			for (const width of [1280, 400]) {
				frame.style.width = width + "px";
				frame.getBoundingClientRect();
				const boxes = [inside.documentElement, ...inside.querySelectorAll(".scroll")];
				say(boxes.filter(box => box.scrollWidth > box.clientWidth).length + " of " + boxes.length + " clipped");
			}
		};`)
	// The five boxes are the page itself and its four scrolling areas.
	if want := []string{"0 of 5 clipped", "0 of 5 clipped"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// longNames returns a run of 32 configs, named after five long settings, each chosen by one bit of the config's number.
// The first config is the best, and the last misses a limit.
func longNames() *model.Results {
	results := &model.Results{Name: "long", Rank: e2e}
	for i := range 32 {
		params := model.Params{
			{Name: "tensor-parallel-size", Value: model.ValueOf(1 + i>>4)},
			{Name: "max-num-seqs", Value: model.ValueOf([]int{64, 1024}[i>>3&1])},
			{Name: "max-num-batched-tokens", Value: model.ValueOf([]int{2048, 16384}[i>>2&1])},
			{Name: "kv-cache-dtype", Value: model.ValueOf([]string{"auto", "fp8_e4m3"}[i>>1&1])},
			{Name: "attention-backend", Value: model.ValueOf([]string{"FLASH_ATTN", "FLASHINFER"}[i&1])},
		}
		c := model.Config{Params: params, GPUs: 1, SLO: []model.Limit{must(model.ParseLimit("tpot.mean <= 45ms"))}}
		for _, p := range params {
			c.Name = model.JoinNames(c.Name, model.NameOf(p.Name, p.Value))
		}
		results.Configs = append(results.Configs, withTrials(c, float64(10+2*i), nil))
	}
	return results
}

func TestMarkdownHasAColumnForEachSettingOfLongNames(t *testing.T) {
	out := exported(t, "markdown", longNames(), rank.Options{By: e2e})
	for _, want := range []string{
		"Config to deploy: tensor-parallel-size1_max-num-seqs64_max-num-batched-tokens2048_auto_FLASH_ATTN",
		"| Rank | tensor-parallel-size | max-num-seqs | max-num-batched-tokens | kv-cache-dtype | attention-backend | e2e.mean |",
		"| 2 | 1 | 64 | 2048 | auto | FLASHINFER |", "ahead of tp1_mns64_mnbt2048_auto_FLASHINFER,", "mns is max-num-seqs",
	} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func TestThePageHasAColumnForEachSettingOfLongNames(t *testing.T) {
	t.Parallel()
	page := exported(t, "html", longNames(), rank.Options{By: e2e})
	got := browse(t, `<iframe srcdoc="`+html.EscapeString(page)+`"></iframe>`, `
		window.onload = () => {
			const frame = all("iframe")[0], table = frame.contentDocument.querySelector(".ranking");
			const first = () => table.tBodies[0];
			const settings = () => [...first().querySelectorAll(".setting")].map(cell => cell.innerText).join(" ");
			for (const width of [400, 1280]) {
				frame.style.width = width + "px";
				frame.getBoundingClientRect();
				say(settings() + (table.offsetWidth > table.parentElement.clientWidth ? " is clipped" : " fits"));
			}
			const heading = [...table.querySelectorAll("button")].find(b => b.textContent === "e2e.mean");
			heading.click();
			heading.click();
			say(settings() + (first().innerText.includes("misses tpot.mean") ? " misses" : ""));
			const named = () => first().innerText.includes("max-num-seqs1024");
			say(named());
			first().querySelector("summary").click();
			say(named());
		};`)
	// The top row fits at both widths. Two clicks put the worst config on top, whose full name shows only once its row is opened.
	want := []string{"1 64 2048 auto FLASH_ATTN fits", "1 64 2048 auto FLASH_ATTN fits", "2 1024 16384 fp8_e4m3 FLASHINFER misses", "false", "true"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestAnExportThatFailsLeavesTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	page := must(export.Lookup("html"))
	if err := page.Save(path, fullRun(), export.Options{}); err != nil {
		t.Fatal(err)
	}
	before := must(os.ReadFile(path))
	err := page.Save(path, fullRun(), export.Options{Options: rank.Options{Where: "nope"}})
	if err == nil || !slices.Equal(must(os.ReadFile(path)), before) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Errorf("the file has changed, or another was left, after the error %v", err)
	}
}

func TestTheSVGIsWellFormedWhateverTheText(t *testing.T) {
	decoder := xml.NewDecoder(strings.NewReader(exported(t, "svg", runWithText("</text><script>&\x1b\u202e\uffff\xff"), rank.Options{By: e2e})))
	dots := 0
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		element, _ := token.(xml.StartElement)
		if err != nil || element.Name.Local == "script" {
			t.Fatalf("%v at %v", err, token)
		}
		if element.Name.Local == "circle" {
			dots++
		}
	}
	if dots != 2 { // one for each config
		t.Errorf("%d dots", dots)
	}
}
