package formats

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// vllmResult, in these tests, is the JSON that `vllm bench serve` saves, with the given mean TTFT and any fields to override.
func TestANamedFileFailsWithItsCause(t *testing.T) {
	good := vllmResult(10)
	for name, c := range map[string]struct {
		contents, cause string
		notResult       bool // the error is ErrNotResult: some other kind of file, not a broken result
	}{
		"empty.json":     {" \n", "the file is empty", false},
		"cut.json":       {good[:len(good)/2], "line 1: the file is cut short", false},
		"cut early.json": {good[:12], "cut short", false},
		"torn.jsonl":     {good + good[:50], "line 2: the file is cut short", false},
		"typo.json":      {"\n" + strings.Replace(good, ",", ";", 1), "line 2: invalid JSON", false},
		"word.json":      {vllmResult(10, `"completed": "many"`), `completed must be a number from 0 up, not "many"`, false},
		"rate.json":      {vllmResult(10, `"request_rate": "fast"`), "the rate must be a number", false},
		"deep.json":      {`{"mean_ttft_ms": ` + strings.Repeat("[", 20_000), "max depth", false},
		"header.csv":     {"completed,mean_ttft_ms\n", "no rows", false},
		"ambiguous.csv":  {"completed;mean_ttft_ms\n5;1,234\n", `line 2, column "mean_ttft_ms": "1,234" is ambiguous`, false},
		"cut.zip":        {files{"a.json": good}.zip(t)[:60], "cut short or damaged", false},
		"zeros.json":     {"\x00\x00", "invalid JSON", false},
		"client.log":     {"[INFO] mean_ttft_ms: 10\n", "invalid JSON", true},
		"stderr":         {"", "the file is empty", true},
		"other.json":     {`{"name": "package"}`, "known format", true},
		"list.json":      {"[]", "known format", true},
		"notes.txt":      {"mean_ttft_ms was fine\n", "known format", true},
		"logs.zip":       {files{"a.log": "started"}.zip(t), "no benchmark result in it", true},
	} {
		_, err := ReadFile(filepath.Join(files{name: c.contents}.writeToTempDir(t), name))
		if err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), c.cause) || errors.Is(err, ErrNotResult) != c.notResult {
			t.Errorf("%s: got %v, want %q", name, err, c.cause)
		}
	}
}

func TestAFolderLoadsWhatItCan(t *testing.T) {
	dir := files{
		"tp1.json":        vllmResult(10),
		"deep/tp2.result": vllmResult(11),
		"tp4.jsonl":       vllmResult(12) + vllmResult(13)[:90],
		"cut.json":        vllmResult(14)[:150],
		"empty.json":      "",
		"ci.zip":          files{"../../tp8.json": vllmResult(15), "__MACOSX/._tp8.json": "\x00\x05", "inner.zip": "PK"}.zip(t),
		"config.json":     `{"model_id": "org/model"}`,
		"client.log":      "[INFO] mean_ttft_ms: 10\n",
		"stderr":          "",
		".git/tp3.json":   vllmResult(16),
		"server.jsonl":    strings.Repeat(`{"level": "info", "model_id": "org/model"}`+"\n", 2000), "weights.bin": "\xff\xfe\x00",
	}.writeToTempDir(t)
	for _, huge := range []string{"server.jsonl", "weights.bin"} { // sparse, and far past the limit of a result
		if err := os.Truncate(filepath.Join(dir, huge), 5<<30); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.Symlink(dir, filepath.Join(dir, "loop")), syscall.Mkfifo(filepath.Join(dir, "pipe.json"), 0o600)); err != nil {
		t.Fatal(err)
	}
	var last [2]int // the last report of progress: files done, and their total
	progress := func(done, total int) { last = [2]int{done, total} }
	found, err := Read([]string{dir, filepath.Join(dir, "tp1.json"), dir + "/"}, Options{Progress: progress})
	if err != nil {
		t.Fatal(err)
	}
	// Four files hold a whole result, and each gives a config of one trial (x1). Progress also counts files that hold none.
	expect(t, "configs", trialCounts(found.Sets[0].Configs), "tp1 x1, tp2 x1, tp4 x1, tp8 x1")
	expect(t, "files", len(found.Files), 4)
	expect(t, "progress", last[0] == last[1] && last[0] > 4, true)
	expect(t, "problems", strings.ReplaceAll(strings.Join(found.Problems, "\n"), dir+"/", ""), `ci.zip/inner.zip: a zip inside a zip is not opened; unpack the outer one
cut.json: line 1: the file is cut short (truncated JSON)
empty.json: the file is empty
tp4.jsonl: line 2: the file is cut short (truncated JSON)`)
}

func TestAFolderWithoutResultsIsAnError(t *testing.T) {
	_, err := ReadFile(files{"notes.txt": "hello"}.writeToTempDir(t))
	expect(t, "nothing there", errors.Is(err, ErrNotResult), true)
	_, err = ReadFile(files{"cut.json": vllmResult(10)[:150]}.writeToTempDir(t))
	if err == nil || errors.Is(err, ErrNotResult) || !strings.Contains(err.Error(), "cut.json: line 1") {
		t.Errorf("only a broken one: got %v", err)
	}
}

func TestLimits(t *testing.T) {
	var bomb bytes.Buffer // 1 MB that says it unpacks to 240 MB, which is over maxZipRatio
	w := zip.NewWriter(&bomb)
	entry, err := w.CreateRaw(&zip.FileHeader{Name: "a.json", Method: zip.Deflate, CompressedSize64: 1e6, UncompressedSize64: 240e6})
	if err != nil {
		t.Fatal(err)
	}
	_, err = entry.Write(make([]byte, 1e6))
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	dir := files{
		"bomb.zip": bomb.String(), "huge.json": vllmResult(10),
		"array.json": `{"completed": 1, "mean_ttft_ms": 1, "ttfts": [0` + strings.Repeat(",0", maxRequestsInTrial) + "]}",
		"rows.csv":   "completed,mean_ttft_ms\n" + strings.Repeat("1,1\n", 2*maxTrialsInFile),
	}.writeToTempDir(t)
	if err := os.Truncate(filepath.Join(dir, "huge.json"), maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"bomb.zip", "huge.json", "array.json", "rows.csv"} {
		if _, err := ReadFile(filepath.Join(dir, name)); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	long := vllmResult(10.5, `"note": "-Infinity \" NaN"`, `"request_rate": Infinity`, `"p90_ttft_ms": NaN`, `"generated_texts": ["`+strings.Repeat("x", headBytes)+`"]`)
	long = `{"model_id": "org/model", ` + long[1:] // a known key within the first headBytes, by which a large file is recognized
	utf16Text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(long)
	for name, contents := range map[string]string{
		"Python.json": long, "PowerShell.json": utf16Text, "Notepad.json": "\ufeff" + strings.ReplaceAll(long, ", ", ",\r\n"),
		"résumé final.csv": "\ufeffResults, May\r\n;\r\n Completed ;Mean TTFT ms;Note;Output throughput\r\n100;10,5;\"-Infinity \"\" NaN\"\r\n;;\r\n",
	} {
		c := files{name: contents}.readConfigs(t)[0]
		expectFigures(t, c.Pooled, map[string]float64{"ttft.mean": 10.5, "ttft.p90": missing})
		expect(t, name, c.Params.Get("note").String(), `-Infinity " NaN`)
	}
}
